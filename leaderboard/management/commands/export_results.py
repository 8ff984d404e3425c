import gzip
from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from domains.files import replacing
from leaderboard.management.base import SiteCommand
from leaderboard.models import Run
from leaderboard.queries.runs.transcripts import exported


class Command(SiteCommand):
    help = "Write a stored run in the reference's format."
    needs_site = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run_id", metavar="RUN", type=int, help="the run's id, as in the address of its page")
        parser.add_argument("file", metavar="FILE", type=Path, help="gzipped if its name ends in .gz")

    def handle(self, *, run_id: int, file: Path, **_: Any) -> None:
        run = Run.objects.filter(pk=run_id).first()
        if run is None:
            raise CommandError(f"There is no run {run_id}.", returncode=2)
        write_run(run, file)
        self.stdout.write(f"Wrote run {run.pk} to {file}.")


def write_run(run: Run, file: Path) -> None:
    try:
        with (
            replacing(file) as draft,
            gzip.GzipFile(file, "wb", fileobj=draft) if file.suffix == ".gz" else nullcontext(draft) as target,
        ):
            target.writelines(exported(run))
    except OSError as error:
        raise CommandError(f"Cannot write {file} ({error.strerror}).", returncode=2) from error
