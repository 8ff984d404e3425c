"""Replay results files and audit them, with no database."""

import gc
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from harness.audit.auditor import Report, audit
from harness.commands.terminal import print_passed_over, print_refusal, print_report, progress
from harness.results import formats
from harness.results.formats import PassedOver, Refusal
from harness.results.limits import UnreadableError
from harness.results.trajectory import Results


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="+", type=Path, help="a results file, an archive or a folder")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each run")
    parser.add_argument("--domain", help="the domain of files that do not name theirs")
    parser.add_argument("--edition", help="the edition of files that do not hold their tasks")
    parser.epilog = "Exits with 1 if a run is mismatched or doubtful, with 2 if a file is unreadable, else with 0."


def run(args: Namespace) -> int:
    # Parsed databases and trials hold no cycles, and the collector would walk them over and over.
    gc.set_threshold(200_000)
    code = 0
    for path in args.paths:
        passed_over: list[PassedOver] = []
        for found in formats.read(path, domain=args.domain, edition=args.edition, on_passed_over=passed_over.append):
            outcome = found if isinstance(found, Refusal) else _audit(found)
            del found
            if isinstance(outcome, Refusal):
                code = 2
                print_refusal(outcome)
            elif outcome.status in ("mismatched", "doubtful"):
                code = max(code, 1)
            if args.json:
                _print_json(outcome)
            elif isinstance(outcome, Report):
                print_report(outcome)
        print_passed_over(passed_over)
    return code


def _audit(results: Results) -> Report | Refusal:
    try:
        with progress(results.name, len(results.trials)) as advance:
            return audit(results, lambda *_: advance())
    except UnreadableError as error:
        return Refusal(results.name, str(error))


def _print_json(outcome: Report | Refusal) -> None:
    line = (
        {"file": outcome[0], "status": "unreadable", "error": outcome[1]} if isinstance(outcome, Refusal) else outcome
    )
    sys.stdout.buffer.write(msgspec.json.encode(line) + b"\n")
    sys.stdout.flush()
