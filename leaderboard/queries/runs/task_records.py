"""How the ranked runs have done on one task. Boards are counted apart, as on their own pages."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from django.db.models import Q

from harness.results.trajectory import is_pass
from leaderboard.models import StoredTask, Trial
from leaderboard.queries.boards.listing import BoardKey, boards_of
from leaderboard.queries.boards.published import Snapshot


@dataclass
class TaskRecord:
    board: BoardKey
    runs: int
    solved_by: int
    played: int
    passed: int
    failures: Counter[str]

    @property
    def causes(self) -> list[tuple[str, int]]:
        return self.failures.most_common()


@lru_cache(maxsize=64)
def records(snapshot: Snapshot, played: Q) -> list[TaskRecord]:
    """A record for each board whose ranked runs have played the task, the fullest board first."""
    trials = list(Trial.objects.filter(played).order_by().values_list("run", "reward", "cause"))
    players, found = {run for run, _, _ in trials}, []
    for board in boards_of(snapshot):
        if runs := players.intersection(run.id for run in board.ranked):
            own = [trial for trial in trials if trial[0] in runs]
            passes = [run for run, reward, _ in own if is_pass(reward)]
            failures = Counter(cause for _, _, cause in own if cause)
            found.append((board, TaskRecord(board.key, len(runs), len(set(passes)), len(own), len(passes), failures)))
    return [record for _, record in sorted(found, key=lambda each: each[0].prominence, reverse=True)]


def board_key_of(task: StoredTask, found: list[TaskRecord]) -> BoardKey | None:
    """The fullest board on which the task is played, or as much of its key as the task gives."""
    if found:
        return found[0].board
    split = task.task_set.slug if task.task_set else ""
    return BoardKey(task.domain, task.edition, split, "") if task.edition else None
