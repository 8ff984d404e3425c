"""Test whether a new run is worse than a base run, task by task, with no database."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from harness.audit.gate import IncomparableError, compare_files
from harness.commands import CommandError
from harness.commands.gate_report import as_markdown, as_text, literal
from harness.commands.terminal import printable
from harness.results.limits import UnreadableError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE", type=Path, help="the results file to test against")
    parser.add_argument("new", metavar="NEW", type=Path, help="the results file to test")
    parser.add_argument("--fail-on-regression", action="store_true", help="exit with 1 on a drop beyond noise")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object")
    form.add_argument("--markdown", action="store_true", help="print a summary for a pull request or a CI job")
    parser.add_argument("--domain", help="the domain of files that do not name theirs")
    parser.add_argument("--edition", help="the edition of files that do not hold their tasks")
    parser.epilog = (
        "Exits with 2 if the files cannot be compared. With --fail-on-regression it also does so if a run is "
        "mismatched or unfinished, NEW lacks tasks of BASE, or much of BASE crashed."
    )


def run(args: Namespace) -> int:
    try:
        report = compare_files(args.base, args.new, domain=args.domain, edition=args.edition)
    except (UnreadableError, IncomparableError) as error:
        if args.json:
            print(msgspec.json.encode({"passed": False, "error": str(error)}).decode())
        elif args.markdown:
            print(f"### ? Not compared\n\n{literal(str(error))}")
        raise CommandError(printable(str(error))) from error
    print(msgspec.json.encode(report).decode() if args.json else (as_markdown if args.markdown else as_text)(report))
    if report.passed or not args.fail_on_regression:
        return 0
    why = "The new run dropped by more than noise." if report.regressed else " ".join(report.obstacles)
    print(printable(f"tauboard compare: {why}"), file=sys.stderr)
    return 1 if report.regressed else 2
