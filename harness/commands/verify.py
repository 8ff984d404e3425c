"""Replay results files and audit them, with no database."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec

from harness.audit.auditor import Report, audit
from harness.audit.completeness import shortfall
from harness.claims import filings
from harness.claims.filings import FiledClaim, FiledRun, Filing
from harness.commands.terminal import claim_line, print_passed_over, print_refusal, print_report, printable, progress
from harness.results import formats
from harness.results.formats import PassedOver, Refusal
from harness.results.limits import UnreadableError
from harness.results.trajectory import Results

#: The statuses that `--require` takes, the best first.
_REQUIRABLE = ("verified", "nonstandard", "doubtful")


class _Audited(NamedTuple):
    report: Report
    shortfall: str | None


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
    paths = {str(path): path for path in args.paths}
    filed, refusals = filings.find(paths)
    code = 0
    for outcome in chain(refusals, _outcomes(filings.with_runs(paths).values(), args, filed)):
        if isinstance(outcome, Refusal):
            code = 2
            print_refusal(outcome)
            if args.json:
                _print_json({"file": outcome.name, "status": "unreadable", "error": outcome.reason})
            continue
        report, unmet = outcome.report, list(_unmet(outcome, args))
        if unmet or (not args.require and report.status in ("mismatched", "doubtful")):
            code = max(code, 1)
        if not args.json:
            print_report(report)
        elif not filings.nearest(filed, report.file):
            _print_json(report)
        for reason in unmet:
            print(printable(f"{report.file}: {reason}"), file=sys.stderr)
    for filing in filter(lambda each: each.runs, filed):
        claims = {each.domain: filing.check(each) for each in filing.submission.statements}
        if any(claim.verdict == "contradicted" for claim in claims.values()):
            code = max(code, 1)
        _print_filing(filing, claims, as_json=args.json)
    return code


def _share(text: str) -> float:
    with suppress(ValueError):
        number = float(text.removesuffix("%"))
        if 0 <= number <= 100:
            return number / 100 if number > 1 or text.endswith("%") else number
    raise ArgumentTypeError("give a fraction such as 0.7, or a percentage such as 70%")


def _unmet(audited: _Audited, args: Namespace) -> Iterator[str]:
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


def _outcomes(paths: Iterable[Path], args: Namespace, filed: list[Filing]) -> Iterator[_Audited | Refusal]:
    for path in paths:
        passed_over: list[PassedOver] = []
        for found in formats.read(path, domain=args.domain, edition=args.edition, on_passed_over=passed_over.append):
            outcome = found if isinstance(found, Refusal) else _audit(found, filed)
            del found
            yield outcome
        print_passed_over(passed_over)


def _audit(results: Results, filed: list[Filing]) -> _Audited | Refusal:
    try:
        with progress(results.name, len(results.trials)) as advance:
            report = audit(results, lambda *_: advance())
    except UnreadableError as error:
        return Refusal(results.name, str(error))
    if filing := filings.nearest(filed, results.name):
        filing.runs.append(FiledRun(results.name, report, results.settings))
    return _Audited(report, shortfall(results, report))


def _print_filing(filing: Filing, claims: dict[str, FiledClaim], *, as_json: bool) -> None:
    """A run's JSON waits until here, since its claim's verdict rests on all the runs beside it."""
    if as_json:
        for _, report, _ in filing.runs:
            _print_json(msgspec.structs.asdict(report) | {"claim": claims.get(report.domain)})
    else:
        for claim in claims.values():
            print(printable(claim_line(claim)))


def _print_json(line: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(line) + b"\n")
    sys.stdout.flush()
