"""The smallest drop in pass^1 that the paired test would catch, given the noise between two runs."""

from collections.abc import Sequence
from math import lcm

import numpy as np

from harness.scoring.pass_k import Tally
from harness.scoring.statistics import Z

POWER = 0.8
#: With fewer tasks that differ, no outcome has a two-sided p-value below 0.05.
FEWEST_DIFFERING = 6
_HALVINGS = 9
_MOST_CELLS = 100_000


def smallest_drop(pairs: Sequence[tuple[Tally, Tally]], families: Sequence[int] = ()) -> float | None:
    """The true drop of the first run that `compare` finds four times in five. None if no drop would do.

    Each task's trials are dealt afresh between the runs, which gives the noise of two runs of one agent. The first run
    then loses each pass by the same chance. The draws are seeded, so the same runs give the same figure.
    """
    passes, trials = np.array(pairs).transpose(2, 1, 0)
    pooled, whole = passes.sum(axis=0), min(lcm(*set(trials.flat)), 10**6)
    shape = min(2000, max(100, _MOST_CELLS // len(pairs))), len(pairs)
    dealt = np.random.default_rng(0).hypergeometric(pooled, trials.sum(axis=0) - pooled, trials[0], shape)
    others = np.rint((pooled - dealt) * whole / trials[1]).astype(int)
    order = np.argsort(families or range(len(pairs)))
    starts = np.unique(np.sort(families or range(len(pairs))), return_index=True)[1]

    def is_caught(chance: float) -> bool:
        kept = np.random.default_rng(1).binomial(dealt, 1 - chance)
        losses = np.add.reduceat((others - np.rint(kept * whole / trials[0]).astype(int))[:, order], starts, axis=1)
        # The sign-flip test in its normal form, corrected for continuity: the exact one is too slow for every draw.
        total = losses.sum(axis=1) - np.gcd.reduce(losses, axis=1)
        found = (total > Z * np.linalg.norm(losses, axis=1)) & ((losses > 0).sum(axis=1) >= FEWEST_DIFFERING)
        return bool(found.mean() >= POWER)

    low, high = 0.0, 1.0
    if not is_caught(high):
        return None
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if is_caught(middle) else (middle, high)
    return high * float((pooled / trials.sum(axis=0)).mean())
