from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from leaderboard.management.base import SiteCommand
from leaderboard.services.site.backups import BackupError, back_up


class Command(SiteCommand):
    help = "Write a SQLite site, running or not, to one file. It holds the secret key, so keep it private."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="a zip to write")

    def handle(self, *, file: Path, **_: Any) -> None:
        try:
            back_up(file)
        except BackupError as error:
            raise CommandError(str(error), returncode=2) from error
        except OSError as error:
            raise CommandError(f"Cannot write {file} ({error.strerror}).", returncode=2) from error
        self.stdout.write(f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB).")
