import sqlite3
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from harness.commands.terminal import printable
from leaderboard.management.base import SiteCommand
from leaderboard.services.site.home import whereabouts
from leaderboard.services.site.restoring import restore


class Command(SiteCommand):
    help = "Replace a SQLite site, running, damaged or gone, with a backup. What it held is kept."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="a zip that `backup` wrote")

    def prepare(self, options: dict[str, Any]) -> None:
        """Opens nothing, since the database may be damaged."""

    def handle(self, *, file: Path, **_: Any) -> None:
        try:
            restored = restore(file)
        except (OSError, sqlite3.Error) as error:
            raise CommandError(f"Cannot restore {file} ({getattr(error, 'strerror', error)}).", returncode=2) from error
        self.stdout.write(f"Restored {file} to {whereabouts()}.")
        if restored.replaced:
            self.stdout.write(f"What the site held before is in {restored.replaced}.")
        for name in restored.left_out:
            self.stderr.write(printable(f"It lacks the waiting upload {name}, which could not be scrubbed."))
        for run_id in restored.paused_run_ids:
            self.stdout.write(f"The job of run {run_id} was running, and is now paused. Its page can resume it.")
        if restored.needs_restart:
            self.stdout.write("If the site is running, restart it.")
