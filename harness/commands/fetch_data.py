"""Put the benchmark's data in the cache, checked against its pinned hashes."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from domains import data
from harness.commands import CommandError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--edition", choices=["2024", "2025", "2026"], help="fail unless this edition can be had")
    parser.add_argument("--from", dest="folder", metavar="DIR", type=Path, help="take files from below this folder")


def run(args: Namespace) -> int:
    if args.folder and not args.folder.is_dir():
        raise CommandError(f"{args.folder} is not a folder.")
    wanted = [each for each in data.SOURCES if each is data.WHEEL or args.edition in (None, each.edition)]
    for source in wanted:
        if data.cached(source) or (args.folder and data.copy_from(args.folder, source)) or source.edition == "2024":
            continue
        if args.folder and args.edition == source.edition:
            raise CommandError(f"No file below {args.folder} has the pinned SHA-256 of {source.edition}/{source.name}.")
        try:
            data.load(source)
        except data.DataError as error:
            if source is data.WHEEL or args.edition:
                raise
            print(f"Every edition can be verified, but 2026 cannot be run yet. {error}", file=sys.stderr)
            break
    print(f"The benchmark's data is in {data.cache_dir()}.")
    return 0
