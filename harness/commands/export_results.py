"""Write a stored run or a results file in the reference's format, as chats for fine-tuning, or as a sheet."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

from domains.files import write_whole
from harness.commands import CommandError
from harness.commands.terminal import printable
from harness.exports import FORMATS, Export, export_as
from harness.results.formats.single import read_one
from harness.results.limits import UnreadableError
from harness.wording import counted


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="RUN-OR-FILE", help="a run's id, as in its page's address, or a file, which needs no site")
    add("out", metavar="OUT", type=Path, help="gzipped if its name ends in .gz")
    add("--format", choices=FORMATS, default="tau2", help="tau2 (the default), chat (JSONL) or csv (a row a trial)")
    add("--passed", action="store_true", help="only passes, less those that doing nothing would get")
    add("--domain", help="the domain of a file that does not name its own")
    add("--edition", help="the edition of a file that does not hold its tasks")


def names_a_run(source: str) -> bool:
    return source.isdecimal()


def run(args: Namespace) -> int:
    source = Path(args.source)
    if source.exists() and args.out.exists() and source.samefile(args.out):
        raise CommandError(printable(f"That would write over {source}. Give another OUT."))
    try:
        results = read_one(source, domain=args.domain, edition=args.edition, keep=args.format == "tau2")
        export = export_as(results, args.format, passed=args.passed)
        write(export.pieces, args.out)
    except UnreadableError as error:
        raise CommandError(printable(str(error))) from error
    # OUT may be the standard output.
    print(summary(export, str(source), args.out), file=sys.stdout if args.out.is_file() else sys.stderr)
    return 0


def write(pieces: Iterable[bytes], file: Path) -> None:
    try:
        write_whole(file, pieces)
    except OSError as error:
        raise CommandError(f"Cannot write {file} ({error.strerror}).") from error


def summary(export: Export, source: str, file: Path) -> str:
    return printable(" ".join([f"Wrote {source} to {file}: {counted(export.trials, 'trial')}.", *export.notes]))
