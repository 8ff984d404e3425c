"""Follows a job in a terminal: a bar where there is one to draw on, and otherwise a line now and then."""

import time
from collections.abc import Callable

from django.core.management.base import CommandError
from django.db import InterfaceError, OperationalError, connection
from rich.console import Console
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from harness.wording import counted
from leaderboard.models import Job
from leaderboard.queries.jobs.progress import Progress, progress_of
from leaderboard.templatetags.figures import dollars, percent

SECONDS_BETWEEN_LOOKS = 0.25
SECONDS_BETWEEN_LINES = 10


def watch(job: Job, on_look: Callable[[Job], None]) -> Progress:
    """Returns once the job has stopped running, and no call of its is in flight."""
    console, printed = Console(stderr=True, markup=False, highlight=False), time.monotonic()
    columns = (BarColumn(24), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Bar(*columns, console=console, transient=True, auto_refresh=False, disable=not console.is_terminal) as bar:
        row = bar.add_task("")
        while True:
            try:
                progress = progress_of(Job.objects.get(pk=job.pk))
                if progress.is_settled:
                    return progress
                on_look(job)
            except (OperationalError, InterfaceError):
                # The workers wait for the database, and so does this.
                connection.close()
                time.sleep(1)
                continue
            except Job.DoesNotExist:
                raise CommandError(f"Run {job.run_id} was deleted.") from None
            bar.update(row, total=progress.total, completed=progress.done, description=summary(progress), refresh=True)
            if not console.is_terminal and time.monotonic() - printed > SECONDS_BETWEEN_LINES:
                console.print(summary(progress), soft_wrap=True)
                printed = time.monotonic()
            time.sleep(SECONDS_BETWEEN_LOOKS)


def summary(progress: Progress) -> str:
    parts = [
        f"{progress.done:,}/{progress.total:,} trials",
        progress.score is not None and f"{percent(progress.score)}% passed",
        progress.failed and f"{progress.failed:,} unfinished",
        progress.job.restarts and counted(progress.job.restarts, "restart"),
        spending(progress.job),
    ]
    return " · ".join(part for part in parts if isinstance(part, str))


def spending(job: Job) -> str:
    tokens = f"{job.tokens:,} tokens"
    if job.unpriced_replies:
        return f"{tokens}, at least {dollars(job.spent)}" if job.spent else f"{tokens}, cost unknown"
    return f"{tokens}, {dollars(job.spent)}"
