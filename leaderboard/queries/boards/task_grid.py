"""Every task of a board against every run on it, hardest task first."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from harness.scoring.pass_k import Tally
from leaderboard.models import Run, StoredTask
from leaderboard.queries.boards.breakdowns import attempt_address
from leaderboard.queries.boards.choices import Choice
from leaderboard.queries.boards.listing import Board
from leaderboard.queries.boards.ranking import entries_of, fits, ranking


class TaskRow(NamedTuple):
    #: Unsaved, if the site knows only its id.
    task: StoredTask
    #: Its place in each run's counts.
    position: int
    #: The mean of the runs' pass^1 on it. None while there is no run.
    rate: float | None
    solved_by: int

    def tally(self, run: Run) -> Tally:
        return Tally(run.scores.passes[self.position], run.scores.trials[self.position])

    def cells(self, named: Iterable[tuple[str, Run]]) -> list[tuple[str, Tally]]:
        """For each run, the address of its attempt, and its counts."""
        pk, key = self.task.pk, self.task.key
        return [(attempt_address(run, pk, key), self.tally(run)) for _, run in named]


class Grid(NamedTuple):
    #: The runs that count, best first. Baselines never do.
    runs: list[Run]
    baselines: list[Run]
    rows: list[TaskRow]
    #: How many tasks no run solves, whatever rows are shown.
    unsolved: int


def grid_of(board: Board, choice: Choice) -> Grid:
    runs = [entry.run for entry in entries_of(ranking(board, choice))]
    if choice.nonstandard or choice.run:
        runs += [run for run in board.nonstandard if run.split and fits(run, choice)]
    reference = board.reference or next(iter(runs), None)
    if reference is None:
        return Grid([], [], [], 0)
    runs, baselines = (
        [run for run in group if run.scores.task_list == reference.scores.task_list]
        for group in (runs, board.baselines)
    )
    tasks = _tasks_of(reference, reference.revision)
    if not runs:
        return Grid([], baselines, [TaskRow(task, position, None, 0) for position, task in enumerate(tasks)], 0)
    rates = np.stack([run.scores.rates for run in runs])
    means, solvers = rates.mean(axis=0).tolist(), np.count_nonzero(rates, axis=0).tolist()
    rows = [TaskRow(task, position, means[position], solvers[position]) for position, task in enumerate(tasks)]
    rows.sort(key=lambda row: (row.rate, len(row.task.key), row.task.key))
    unsolved = [row for row in rows if not row.solved_by]
    return Grid(runs, baselines, unsolved if choice.unsolved else rows, len(unsolved))


@lru_cache(maxsize=32)
def _tasks_of(run: Run, revision: int) -> list[StoredTask]:
    """A run's tasks, in the order of its counts. Python sorts them, as a database's order depends on its locale.

    A 2024 file says nothing of a task whose trials all crashed, so that one is known only by its id.
    """
    stored = StoredTask.objects.filter(scores__run=run).defer("packed", "fixable_faults")
    known = {task.key: task for task in stored}
    keys = known if len(known) == len(run.scores.trials) else run.task_scores.values_list("task_key", flat=True)
    return [known.get(key) or StoredTask(key=key, title="Not on record: its trials crashed") for key in sorted(keys)]
