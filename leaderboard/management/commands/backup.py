import sqlite3
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from harness.commands.terminal import printable
from leaderboard.management.base import SiteCommand
from leaderboard.services.site.backups import back_up
from leaderboard.services.site.home import whereabouts


class Command(SiteCommand):
    help = "Write a SQLite site, running or not, to one file. It holds the secret key, so keep it private."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="a zip to write")

    def prepare(self, options: dict[str, Any]) -> None:
        """Migrates nothing, so that a backup made before an upgrade holds the site as it was."""

    def handle(self, *, file: Path, **_: Any) -> None:
        try:
            left_out = back_up(file)
        except (OSError, sqlite3.Error) as error:
            raise CommandError(f"Cannot write {file} ({getattr(error, 'strerror', error)}).", returncode=2) from error
        for name in left_out:
            self.stderr.write(printable(f"The waiting upload {name} could not be scrubbed, so the backup lacks it."))
        self.stdout.write(f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB), from {whereabouts()}.")
