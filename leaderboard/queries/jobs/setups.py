"""What the trials of a run that is being played share."""

from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from domains import registry
from domains.tasks import Task
from harness.replay.expectation import Expectation, expect
from harness.results.trajectory import Settings
from leaderboard.models import Run, TaskSet
from leaderboard.queries.runs.transcripts import header_of


class RunSetup(NamedTuple):
    settings: Settings
    tasks: dict[str, Task]
    task_set: TaskSet | None

    def expectation(self, task_key: str) -> Expectation:
        return expect(registry.get(self.settings.domain, self.settings.edition), self.tasks[task_key])


@lru_cache(maxsize=16)
def setup_of(run_id: int, created: datetime) -> RunSetup:
    """Read once in each process. The `created` of the run or its job tells it from an earlier one that had its id."""
    run = Run.objects.select_related("header", "task_set").get(pk=run_id)
    header = header_of(run)
    return RunSetup(header.settings, {task.id: task for task in header.tasks}, run.task_set)
