from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from harness.claims.filings import FiledClaim
from harness.commands import label_flags
from harness.commands.terminal import claim_line, printable, progress, unread_line
from harness.results.formats import PassedOver, Refusal
from harness.results.labels import RunLabels
from harness.wording import counted
from leaderboard.management.base import SiteCommand
from leaderboard.services.runs.imports import Labels, import_sources


class Command(SiteCommand):
    help = "Verify results files, store them and publish them as the operator."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("sources", metavar="PATH", nargs="+", help="a file, archive, folder or URL")
        parser.add_argument("--model", default="", help="the agent's model, in place of the name in the file")
        parser.add_argument("--organisation", default="")
        parser.add_argument("--user-model", default="", help="the user simulator's model, if the file names none")
        parser.add_argument("--domain", default="", help="the domain of files that do not name theirs")
        parser.add_argument("--edition", default="", help="the edition of files that do not hold their tasks")
        label_flags.add_arguments(parser)

    def handle(self, *, sources: list[str], **options: Any) -> None:
        said = {name: options[name][:200] for name in Labels._fields if name != "of_run"}
        labels = Labels(**said, of_run=RunLabels.from_keywords(options))
        refused = 0
        for outcome in import_sources(sources, labels, progress):
            if isinstance(outcome, Refusal | PassedOver):
                refused += isinstance(outcome, Refusal)
                self.stderr.write(unread_line(outcome))
            else:
                line = claim_line(outcome) if isinstance(outcome, FiledClaim) else str(outcome)
                self.stdout.write(printable(line))
        if refused:
            raise CommandError(f"{counted(refused, 'file')} could not be imported.", returncode=2)
