"""Put the benchmark's data in the cache, checked against its pinned hashes."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from domains import data
from harness.commands import CommandError

#: The wheel comes first, as every edition needs it.
EDITIONS = (data.WHEEL.edition, "2026", "2024")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--edition", choices=sorted(EDITIONS), help="fail unless this edition can be had")
    parser.add_argument("--from", dest="folder", metavar="DIR", type=Path, help="take files from below this folder")


def run(args: Namespace) -> int:
    if args.folder and not args.folder.is_dir():
        raise CommandError(f"{args.folder} is not a folder.")
    for edition in EDITIONS:
        is_needed = edition in (data.WHEEL.edition, args.edition)
        if args.edition and not is_needed:
            continue
        missing = [each for each in data.SOURCES if each.edition == edition and not _is_at_hand(each, args.folder)]
        if missing and args.folder and args.edition == edition:
            names = ", ".join(f"{edition}/{each.name}" for each in missing)
            raise CommandError(f"No file below {args.folder} has the pinned SHA-256 of {names}.")
        try:
            for source in missing:
                data.load(source)
        except data.DataError as error:
            if is_needed:
                raise
            print(f"Every edition can be verified, but {edition} cannot be run yet. {error}", file=sys.stderr)
    print(f"The benchmark's data is in {data.cache_dir()}.")
    return 0


def _is_at_hand(source: data.Source, folder: Path | None) -> bool:
    return bool(data.cached(source) or (folder and data.copy_from(folder, source)))
