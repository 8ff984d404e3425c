"""pass^k: how likely an agent is to pass a task k times out of k."""

from collections import Counter
from collections.abc import Collection, Iterable
from math import comb
from typing import NamedTuple

from harness.results.trajectory import is_pass

#: Runs have a handful of trials a task. The bound keeps a file with thousands from costing their square.
MAX_K = 100


class Tally(NamedTuple):
    """One task's result in one run."""

    passes: int
    trials: int

    def pass_k(self, k: int) -> float:
        return comb(self.passes, k) / comb(self.trials, k)


def pass_k(tallies: Collection[Tally]) -> dict[int, float]:
    """pass^k as the mean over tasks, for each k up to the fewest trials that any task has."""
    most = min(min((tally.trials for tally in tallies), default=0), MAX_K)
    distinct = Counter(tallies).items()
    return {k: sum(tally.pass_k(k) * n for tally, n in distinct) / len(tallies) for k in range(1, most + 1)}


def claimed_pass_k(rewards: Iterable[tuple[str, float | None]]) -> dict[int, float]:
    """pass^k by a file's own rewards, each given with its task's id. It is empty if the file gives none."""
    given = [(task, reward) for task, reward in rewards if task]
    if all(reward is None for _, reward in given):
        return {}
    passes = Counter(task for task, reward in given if is_pass(reward))
    return pass_k([Tally(passes[task], trials) for task, trials in Counter(task for task, _ in given).items()])
