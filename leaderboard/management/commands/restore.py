from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from leaderboard.management.base import SiteCommand
from leaderboard.services.site.backups import BackupError, restore


class Command(SiteCommand):
    help = "Replace a SQLite site, running or not, with a backup. What it held is backed up first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="a zip that `backup` wrote")

    def handle(self, *, file: Path, **_: Any) -> None:
        try:
            restored = restore(file)
        except BackupError as error:
            raise CommandError(str(error), returncode=2) from error
        except OSError as error:
            raise CommandError(f"Cannot restore {file} ({error.strerror}).", returncode=2) from error
        self.stdout.write(f"Restored {file}. What the site held before is in {restored.replaced}.")
        if restored.has_new_key:
            self.stdout.write("The backup has another secret key: if the site is running, restart it.")
