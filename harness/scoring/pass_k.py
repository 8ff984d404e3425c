"""pass^k: the chance that all of k trials of a task pass."""

from collections import Counter
from collections.abc import Collection
from math import comb
from typing import NamedTuple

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
