from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from domains.files import write_whole
from harness.commands.terminal import printable
from harness.report.from_file import report_and_stories
from harness.results.formats.single import read_one
from harness.results.limits import UnreadableError
from harness.wording import counted, listed
from leaderboard.management.base import SiteCommand
from leaderboard.report_file import report_of_run


class Command(SiteCommand):
    help = "Write a results file as one HTML page: its summary, and each trial with its verdict, stepping and diffs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="a results file, or a folder of one run")
        parser.add_argument("-o", "--output", metavar="OUT.html", type=Path, required=True)
        parser.add_argument("--task", metavar="ID", action="append", help="only this task's trials; may be repeated")
        parser.add_argument("--domain", help="the domain of a file that does not name its own")
        parser.add_argument("--edition", help="the edition of a file that does not hold its tasks")

    def prepare(self, options: dict[str, Any]) -> None:
        """It opens no site."""

    def handle(self, *, file: Path, output: Path, task: list[str] | None, **options: Any) -> None:
        if output.exists() and file.exists() and output.samefile(file):
            raise CommandError("The report would replace the results file. Give it another name.", returncode=2)
        try:
            results = read_one(file, domain=options["domain"], edition=options["edition"], keep=True)
            report, stories = report_and_stories(results)
        except UnreadableError as error:
            raise CommandError(printable(str(error)), returncode=2) from error
        played = list(dict.fromkeys(trial.task_id for trial in report.trials))
        if absent := [each for each in task or () if each not in played]:
            message = f"{file} has no trial of task {listed(absent, 3)}. Its tasks are {listed(played, 5)}."
            raise CommandError(printable(message), returncode=2)
        chosen = set(task or played)
        page = report_of_run(report, (each for each in enumerate(stories) if each[1].report.task_id in chosen)).encode()
        try:
            write_whole(output, [page])
        except OSError as error:
            raise CommandError(f"Cannot write {output} ({error.strerror}).", returncode=2) from error
        trials = counted(sum(trial.task_id in chosen for trial in report.trials), "trial")
        self.stderr.write(f"Wrote {trials} to {output} ({len(page) // 1000:,} KB).", style_func=str)
