"""Replay results files and audit them, with no database."""

import gc
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import msgspec

from harness.audit.auditor import Report, audit
from harness.claims import filings
from harness.claims.filings import FiledClaim, FiledRun, Filing
from harness.commands.terminal import claim_line, print_passed_over, print_refusal, print_report, printable, progress
from harness.results import formats
from harness.results.formats import PassedOver, Refusal
from harness.results.limits import UnreadableError
from harness.results.trajectory import Results


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="+", type=Path, help="a results file, an archive or a folder")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each run")
    parser.add_argument("--domain", help="the domain of files that do not name theirs")
    parser.add_argument("--edition", help="the edition of files that do not hold their tasks")
    parser.epilog = (
        "Exits with 1 if a run is mismatched or doubtful, or contradicts a submission.json beside it; "
        "with 2 if a file is unreadable; else with 0."
    )


def run(args: Namespace) -> int:
    # Parsed databases and trials hold no cycles, and the collector would walk them over and over.
    gc.set_threshold(200_000)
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
        if outcome.status in ("mismatched", "doubtful"):
            code = max(code, 1)
        if not args.json:
            print_report(outcome)
        elif not filings.nearest(filed, outcome.file):
            _print_json(outcome)
    for filing in filter(lambda each: each.runs, filed):
        claims = {each.domain: filing.check(each) for each in filing.submission.statements}
        if any(claim.verdict == "contradicted" for claim in claims.values()):
            code = max(code, 1)
        _print_filing(filing, claims, as_json=args.json)
    return code


def _outcomes(paths: Iterable[Path], args: Namespace, filed: list[Filing]) -> Iterator[Report | Refusal]:
    for path in paths:
        passed_over: list[PassedOver] = []
        for found in formats.read(path, domain=args.domain, edition=args.edition, on_passed_over=passed_over.append):
            outcome = found if isinstance(found, Refusal) else _audit(found, filed)
            del found
            yield outcome
        print_passed_over(passed_over)


def _audit(results: Results, filed: list[Filing]) -> Report | Refusal:
    try:
        with progress(results.name, len(results.trials)) as advance:
            report = audit(results, lambda *_: advance())
    except UnreadableError as error:
        return Refusal(results.name, str(error))
    if filing := filings.nearest(filed, results.name):
        filing.runs.append(FiledRun(results.name, report, results.settings))
    return report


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
