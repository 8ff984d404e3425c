"""How the ranked runs have done on one task. Boards are counted apart, as on their own pages."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

from django.db.models import Q

from harness.results.trajectory import is_pass
from leaderboard.models import StoredTask, Trial
from leaderboard.queries.boards.listing import BoardKey, boards_of
from leaderboard.queries.boards.published import Snapshot


@dataclass
class TaskRecord:
    board: BoardKey
    runs: int = 0
    solved_by: int = 0
    played: int = 0
    passed: int = 0
    failures: Counter[str] = field(default_factory=Counter)

    @property
    def causes(self) -> list[tuple[str, int]]:
        return self.failures.most_common()


@lru_cache(maxsize=64)
def records(snapshot: Snapshot, played: Q) -> list[TaskRecord]:
    """A record for each board whose ranked runs have played the task, the fullest board first."""
    trials = defaultdict(list)
    for run, reward, cause in Trial.objects.filter(played).order_by().values_list("run", "reward", "cause"):
        trials[run].append((is_pass(reward), cause))
    found = []
    for board in sorted(boards_of(snapshot), key=lambda board: board.prominence, reverse=True):
        record = TaskRecord(board.key)
        for run in trials.keys() & (run.pk for run in board.ranked):
            passes = sum(passed for passed, _ in trials[run])
            record.runs += 1
            record.solved_by += bool(passes)
            record.played += len(trials[run])
            record.passed += passes
            record.failures.update(cause for _, cause in trials[run] if cause)
        if record.runs:
            found.append(record)
    return found


def board_key_of(task: StoredTask, found: list[TaskRecord]) -> BoardKey | None:
    """The fullest board on which the task is played, or as much of its key as the task gives."""
    if found:
        return found[0].board
    split = task.task_set.slug if task.task_set else ""
    return BoardKey(task.domain, task.edition, split, "") if task.edition else None
