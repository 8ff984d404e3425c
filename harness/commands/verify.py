"""Replay results files and audit them, with no database."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harness.audit.auditor import Report, audit
from harness.claims.verification import AuditedRun, CheckedFiling, json_lines, verify_paths
from harness.commands.terminal import claim_line, print_passed_over, print_refusal, print_report, printable, progress
from harness.results.formats import Refusal
from harness.results.formats.trials import Trials
from harness.results.trajectory import Results

#: The statuses that `--require` takes, the best first.
_REQUIRABLE = ("verified", "nonstandard", "doubtful")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="+", type=Path, help="a results file, an archive or a folder")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each run")
    parser.add_argument("--domain", help="the domain of files that do not name theirs")
    parser.add_argument("--edition", help="the edition of files that do not hold their tasks")
    parser.add_argument("--require", choices=_REQUIRABLE, help="fail a run that lacks this status or a better one")
    parser.add_argument("--min-pass", type=_share, metavar="X", help="fail a run whose pass^1 is below X: 0.7 or 70%%")
    parser.epilog = (
        "Exits with 1 if a run is mismatched or doubtful, falls short of --require or --min-pass, or contradicts a "
        "submission.json beside it; with 2 if a file is unreadable; else with 0."
    )


def run(args: Namespace) -> int:
    code = 0
    for outcome in verify_paths(
        args.paths, domain=args.domain, edition=args.edition, auditor=_audit, on_passed_over=print_passed_over
    ):
        if args.json:
            sys.stdout.buffer.writelines(line + b"\n" for line in json_lines(outcome))
            sys.stdout.flush()
        if isinstance(outcome, Refusal):
            print_refusal(outcome)
            code = 2
        elif isinstance(outcome, CheckedFiling):
            code = max(code, _conclude_filing(outcome, args))
        else:
            code = max(code, _conclude_run(outcome, args))
    return code


def _audit(results: Results) -> Report:
    if isinstance(results.trials, Trials):
        results.trials.use_second_core()
    with progress(results.name, len(results.trials)) as advance:
        return audit(results, lambda *_: advance())


def _conclude_run(audited: AuditedRun, args: Namespace) -> int:
    """Prints what there is to say in words, and gives its exit code."""
    report, unmet = audited.report, list(_unmet(audited, args))
    if not args.json:
        print_report(report)
    for reason in unmet:
        print(printable(f"{report.file}: {reason}"), file=sys.stderr)
    return int(bool(unmet) or (not args.require and report.status in ("mismatched", "doubtful")))


def _conclude_filing(filing: CheckedFiling, args: Namespace) -> int:
    if not args.json:
        for claim in filing.claims.values():
            print(printable(claim_line(claim)))
    return int(any(claim.verdict == "contradicted" for claim in filing.claims.values()))


def _share(text: str) -> float:
    with suppress(ValueError):
        number = float(text.removesuffix("%"))
        if 0 <= number <= 100:
            return number / 100 if number > 1 or text.endswith("%") else number
    raise ArgumentTypeError("give a fraction such as 0.7, or a percentage such as 70%")


def _unmet(audited: AuditedRun, args: Namespace) -> Iterator[str]:
    report = audited.report
    if args.require and report.status not in _REQUIRABLE[: _REQUIRABLE.index(args.require) + 1]:
        yield f"It is {report.status}, and --require asks for {args.require}."
    if args.min_pass is None:
        return
    if 1 not in report.pass_k:
        yield "It has no recomputed score to hold to --min-pass."
    elif audited.shortfall:
        yield f"It is unfinished, so it does not meet --min-pass: {audited.shortfall}."
    elif report.pass_k[1] < args.min_pass - 1e-9:
        yield f"Its pass^1 is {report.pass_k[1]:.2%}, and --min-pass asks for {args.min_pass:.2%}."
