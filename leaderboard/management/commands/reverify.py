from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from harness.commands.terminal import printable
from harness.results.limits import UnreadableError
from harness.wording import counted
from leaderboard.management.base import SiteCommand
from leaderboard.models import Run
from leaderboard.services.runs.reverifying import reverify


class Command(SiteCommand):
    help = "Verify stored runs again with today's grader and domains, and report what moved."
    needs_site = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("ids", metavar="RUN", nargs="*", type=int, help="default: every finished run")
        parser.add_argument("--unchecked", action="store_true", help="only runs that could not be replayed")
        parser.add_argument("--dry-run", action="store_true", help="report, and store nothing")

    def handle(self, *, ids: list[int], unchecked: bool, dry_run: bool, **_: Any) -> None:
        runs = Run.objects.exclude(status=Run.Status.INCOMPLETE).order_by("pk")
        if absent := set(ids) - set(runs.values_list("pk", flat=True)):
            raise CommandError(f"There is no finished run {min(absent)}.", returncode=2)
        runs = runs.filter(pk__in=ids) if ids else runs
        chosen = list((runs.filter(status=Run.Status.UNCHECKED) if unchecked else runs).values_list("pk", flat=True))
        moved = sum(self._moves(run, dry_run) for pk in chosen for run in runs.filter(pk=pk))
        unsaved = " Nothing was stored." if dry_run else ""
        self.stdout.write(f"{counted(len(chosen), 'run')} verified again; {moved} moved.{unsaved}")

    def _moves(self, run: Run, dry_run: bool) -> bool:
        try:
            moves = reverify(run, save=not dry_run)
        except UnreadableError as error:
            self.stderr.write(printable(f"Run {run.pk} is left as it was. {error}"))
            return False
        if moves:
            self.stdout.write(printable(f"Run {run.pk}: {run}"))
        for what, *values in moves:
            before, after = ("none" if value is None else value for value in values)
            self.stdout.write(printable(f"  {what}: {before} → {after}"))
        return bool(moves)
