from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from harness.commands import export_results
from harness.results.limits import UnreadableError
from leaderboard.management.base import SiteCommand, open_site
from leaderboard.models import Run
from leaderboard.queries.runs.transcripts import exported


class Command(SiteCommand):
    help = export_results.__doc__ or ""

    def add_arguments(self, parser: ArgumentParser) -> None:
        export_results.add_arguments(parser)

    def prepare(self, options: dict[str, Any]) -> None:
        if export_results.names_a_run(options["source"]):
            open_site(must_exist=True)

    def handle(self, **options: Any) -> None:
        source, out = options["source"], options["out"]
        if not export_results.names_a_run(source):
            export_results.run(Namespace(**options))
            return
        run = Run.objects.filter(pk=int(source)).first()
        if run is None:
            raise CommandError(f"There is no run {source}. For a file of that name, give ./{source}.", returncode=2)
        try:
            export = exported(run, options["format"], passed=options["passed"])
            export_results.write(export.pieces, out)
        except UnreadableError as error:
            raise CommandError(str(error), returncode=2) from error
        (self.stdout if out.is_file() else self.stderr).write(export_results.summary(export, f"run {run.pk}", out))


def write_run(run: Run, file: Path) -> None:
    export_results.write(exported(run).pieces, file)
