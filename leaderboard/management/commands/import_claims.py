from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from harness.commands.terminal import printable, unread_line
from harness.results.formats import PassedOver, Refusal
from harness.wording import counted
from leaderboard.management.base import SiteCommand
from leaderboard.services.claims.imports import ImportedFile, import_path


class Command(SiteCommand):
    help = "Publish the figures in the official leaderboard's submission.json files as claims."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", metavar="PATH", nargs="+", type=Path, help="a submission.json, or a folder")

    def handle(self, *, paths: list[Path], **_: Any) -> None:
        imported: list[ImportedFile] = []
        refused = 0
        for path in paths:
            for outcome in import_path(path):
                if isinstance(outcome, Refusal | PassedOver):
                    refused += isinstance(outcome, Refusal)
                    self.stderr.write(unread_line(outcome))
                else:
                    imported.append(outcome)
                    self.stdout.write(printable(f"{outcome.name}: {_summary([outcome])}"))
        self.stdout.write(f"Imported {counted(len(imported), 'submission')}: {_summary(imported)}.")
        if refused:
            raise CommandError(f"{counted(refused, 'file')} could not be imported.", returncode=2)


def _summary(files: list[ImportedFile]) -> str:
    return f"{counted(sum(file.stated for file in files), 'claim')}, {sum(file.new for file in files):,} new"
