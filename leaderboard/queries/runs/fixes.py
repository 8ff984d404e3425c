"""What a run should fix first, and how that list differs between two runs."""

from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from harness.explain.fixes import BLAMES, Blame, Fix, fixes_of, shifts
from leaderboard.models import Run
from leaderboard.queries.boards.breakdowns import trials_address
from leaderboard.queries.boards.listing import Board, BoardKey, boards_of
from leaderboard.queries.boards.published import Snapshot

#: With fewer other runs than this, "most of them" says nothing.
MIN_OTHER_RUNS = 2


class RankedFix(NamedTuple):
    group: str
    blame: Blame
    trials: int
    points: float
    #: Of its trials, those on tasks that most other ranked runs pass. None where there are too few such runs.
    others_pass: int | None
    page: str


class Loss(NamedTuple):
    """The groups that one party answers for."""

    blame: Blame
    fixes: list[RankedFix]

    @property
    def party(self) -> str:
        return BLAMES[self.blame]

    @property
    def trials(self) -> int:
        return sum(fix.trials for fix in self.fixes)

    @property
    def points(self) -> float:
        return sum(fix.points for fix in self.fixes)


class RuleCount(NamedTuple):
    rule: str
    trials: int
    page: str


class GroupChange(NamedTuple):
    group: str
    blame: Blame
    #: The points of pass^1 that each run loses to it, on the tasks that they share.
    a: float
    b: float
    change: float
    a_page: str
    b_page: str


def ranked_fixes(run: Run, snapshot: Snapshot) -> list[RankedFix]:
    if not run.breakdowns.fixes:
        return []
    easy = _passed_by_most_others(run, snapshot)
    failed = run.trials.filter(task__is_official=True).exclude(group="").values_list("group", "task_key")
    counts = Counter(group for group, key in failed if key in (easy or ()))
    return [
        RankedFix(
            fix.group,
            fix.blame,
            fix.trials,
            fix.points,
            None if easy is None else counts[fix.group],
            trials_address(run, group=fix.group),
        )
        for fix in run.breakdowns.fixes
    ]


def losses(fixes: list[RankedFix]) -> list[Loss]:
    found = [Loss(blame, [fix for fix in fixes if fix.blame == blame]) for blame in BLAMES]
    return [loss for loss in found if loss.fixes]


def rules_broken(run: Run) -> list[RuleCount]:
    return [RuleCount(rule, count, trials_address(run, rule=rule)) for rule, count in run.breakdowns.rules.items()]


def _passed_by_most_others(run: Run, snapshot: Snapshot) -> set[str] | None:
    """By the run's own board or, for a run on part of the tasks, by the fullest of its domain, edition and mode."""
    key = BoardKey.of(run)
    boards = [
        board
        for board in boards_of(snapshot)
        if board.key == key or (not key.split and not board.task_set and board.key._replace(split="") == key)
    ]
    board = max(boards, key=lambda board: len(board.ranked), default=None)
    if not board or not board.ranked:
        return None
    passing, own = dict(_runs_passing(board)), next((each for each in board.ranked if each.pk == run.pk), None)
    if (others := len(board.ranked) - bool(own)) < MIN_OTHER_RUNS:
        return None
    for task, rate in zip(passing, own.scores.rates, strict=False) if own else ():
        passing[task] -= int(rate > 0.5)
    return {task for task, runs in passing.items() if runs > others / 2}


@lru_cache(maxsize=32)
def _runs_passing(board: Board) -> dict[str, int]:
    """For each task, in the order of `Scores`, the ranked runs that pass most of their trials of it."""
    first = board.ranked[0]
    keys = sorted(first.task_scores.values_list("task_key", flat=True))
    rates = np.array([run.scores.rates for run in board.ranked if run.scores.task_list == first.scores.task_list])
    return dict(zip(keys, (rates > 0.5).sum(axis=0).tolist(), strict=False))


def group_changes(a: Run, a_tasks: Collection[str], b: Run, b_tasks: Collection[str]) -> list[GroupChange]:
    """The groups that cost the two runs different points on these tasks: from a's worst, to b's worst."""
    return [
        GroupChange(
            each.group,
            each.blame,
            each.new,
            each.base,
            each.growth,
            trials_address(a, group=each.group),
            trials_address(b, group=each.group),
        )
        for each in shifts(_fixes_on(b, b_tasks), _fixes_on(a, a_tasks))
    ]


def _fixes_on(run: Run, tasks: Collection[str]) -> list[Fix]:
    if len(tasks) == run.task_count:
        return run.breakdowns.fixes
    trials = run.trials.only("run", "task_key", "blame", "group")
    return fixes_of((trial.task_key, trial.failure_group) for trial in trials if trial.task_key in tasks)
