"""How sure a score is, and whether a gap is real. The unit is the task: trials of one task are not independent.

Nor are the variants of one task under several personas. Where `families` gives each task's, the unit is the family.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from math import comb, gcd, hypot, lcm, sqrt
from statistics import NormalDist
from typing import NamedTuple, TypeVar

from harness.scoring.pass_k import MAX_K, Tally

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)
#: Past this many possible sums, the exact distribution is slow, and as good as normal.
_MOST_SUMS = 20_000
_Number = TypeVar("_Number", int, float)


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    #: The standard error over tasks. None with a single task.
    error: float | None

    @property
    def interval(self) -> tuple[float, float]:
        return self.low, self.high


class Gap(NamedTuple):
    """The first score less the second, on different tasks."""

    difference: float
    interval: tuple[float, float]

    @property
    def is_real(self) -> bool:
        return not self.interval[0] <= 0 <= self.interval[1]


class Comparison(NamedTuple):
    """The first score less the second, on the same tasks."""

    difference: float
    interval: tuple[float, float]
    p_value: float
    won: int
    lost: int
    tied: int

    @property
    def tasks(self) -> int:
        return self.won + self.lost + self.tied

    @property
    def is_real(self) -> bool:
        return self.p_value < ALPHA


def estimate(tallies: Collection[Tally], k: int = 1, families: Sequence[int] = ()) -> Estimate:
    """pass^k and its 95% score interval, which keeps its width at 0% and 100%.

    With one trial a task it is Wilson's interval. With more, it follows the variance seen between tasks.
    """
    n = len(tallies)
    scores = [(tally.pass_k(k), count) for tally, count in Counter(tallies).items()]
    mean = sum(score * count for score, count in scores) / n
    variance = sum((score - mean) ** 2 * count for score, count in scores) / n
    if families:
        excesses = _sums((tally.pass_k(k) - mean for tally in tallies), families)
        n, variance = len(excesses), len(excesses) * sum((excess / n) ** 2 for excess in excesses)
    low, high = _lower_end(mean, variance, n), max(mean, 1 - _lower_end(1 - mean, variance, n))
    return Estimate(mean, low, high, sqrt(variance / (n - 1)) if n > 1 else None)


def _sums(values: Iterable[_Number], families: Sequence[int]) -> list[_Number]:
    sums: dict[int, _Number] = {}
    for value, family in zip(values, families, strict=True):
        sums[family] = sums.get(family, 0) + value
    return list(sums.values())


def _lower_end(mean: float, variance: float, n: int) -> float:
    """The lowest true score within Z standard errors of the mean.

    A lower true score is taken to mean tasks like those seen, and some unseen that always fail. Near 100% those few
    tasks hold most of the variance, and a sample easily misses them.
    """
    if mean <= 0:
        return 0.0
    # With those tasks mixed in, the variance at a true score m is m * (spread - m).
    spread = mean + variance / mean
    root = n * mean + Z**2 * spread / 2 - Z * sqrt(n * variance + (Z * spread / 2) ** 2)
    return max(0.0, min(mean, root / (n + Z**2)))


def estimates(tallies: Collection[Tally], families: Sequence[int] = ()) -> dict[int, Estimate]:
    """pass^k and its interval, for each k up to the fewest trials that any task has."""
    most = min(min((tally.trials for tally in tallies), default=0), MAX_K)
    return {k: estimate(tallies, k, families) for k in range(1, most + 1)}


def mean_of(parts: Sequence[Estimate]) -> Estimate:
    """The plain mean of scores on unrelated sets of tasks. Its interval is Newcombe's method, extended to a sum."""
    n = len(parts)
    mean = sum(part.value for part in parts) / n
    below = hypot(*(part.value - part.low for part in parts)) / n
    above = hypot(*(part.high - part.value for part in parts)) / n
    errors = [part.error for part in parts if part.error is not None]
    return Estimate(mean, mean - below, mean + above, hypot(*errors) / n if len(errors) == n else None)


def gap(first: Estimate, second: Estimate) -> Gap:
    """The gap between scores on two unrelated sets of tasks, by Newcombe's method."""
    difference = first.value - second.value
    below = hypot(first.value - first.low, second.high - second.value)
    above = hypot(first.high - first.value, second.value - second.low)
    return Gap(difference, (difference - below, difference + above))


def compare(pairs: Iterable[tuple[Tally, Tally]], k: int = 1, families: Sequence[int] = ()) -> Comparison:
    """Compares two runs' tallies, task by task. There must be at least one pair, and k trials in every tally.

    The p-value is that of the two-sided permutation test, which with one trial a task is McNemar's exact test. The
    interval is Bonett and Price's: the normal one, after adding one task won and one lost by the widest margin seen.
    """
    pairs = list(pairs)
    distinct = Counter(pairs)
    # In whole units, so that equal sums are equal.
    whole = lcm(*{comb(tally.trials, k) for pair in distinct for tally in pair})
    margin_of: dict[tuple[Tally, Tally], int] = {}
    by_task: Counter[int] = Counter()
    for pair, count in distinct.items():
        ahead, behind = (comb(tally.passes, k) * whole // comb(tally.trials, k) for tally in pair)
        margin_of[pair] = ahead - behind
        by_task[ahead - behind] += count
    margins = Counter(_sums((margin_of[pair] for pair in pairs), families)) if families else by_task
    n = margins.total()
    unit = Fraction(whole * len(pairs), n) if families else whole
    total = float(sum(margin * count for margin, count in margins.items()) / unit)
    widest = float(max(map(abs, margins)) / unit) or 1.0
    squares = sum(float(margin / unit) ** 2 * count for margin, count in margins.items()) + 2 * widest**2
    centre, reach = total / (n + 2), Z * sqrt(squares - total**2 / (n + 2)) / (n + 2)
    won = sum(count for margin, count in by_task.items() if margin > 0)
    interval = max(-1.0, centre - reach), min(1.0, centre + reach)
    return Comparison(total / n, interval, _sign_flip_test(margins), won, len(pairs) - won - by_task[0], by_task[0])


def p_value_of_means(domains: Iterable[Collection[tuple[Tally, Tally]]], k: int = 1) -> float:
    """The permutation test of `compare`, for a mean in which each domain weighs the same, whatever its size."""
    margins: Counter[Fraction] = Counter()
    for pairs in domains:
        for pair, count in Counter(pairs).items():
            ahead, behind = (Fraction(comb(tally.passes, k), comb(tally.trials, k)) for tally in pair)
            margins[(ahead - behind) / len(pairs)] += count
    whole = lcm(*(margin.denominator for margin in margins))
    return _sign_flip_test(Counter({int(margin * whole): count for margin, count in margins.items()}))


def _sign_flip_test(margins: Counter[int]) -> float:
    """The chance of a total margin as far from 0, if each task had as likely gone the other way."""
    observed = abs(sum(margin * count for margin, count in margins.items()))
    if not observed:
        return 1.0
    step = gcd(*margins)
    sizes = [abs(margin) // step for margin in margins.elements() if margin]
    observed, most = observed // step, sum(sizes)
    if most > _MOST_SUMS:
        return 2 * NormalDist().cdf(-observed / most / sqrt(sum((size / most) ** 2 for size in sizes)))
    # Loaded late: it would add a tenth of a second to every command.
    import numpy as np

    # chances[s] is the chance that the tasks won add up to s, which makes the total margin 2s - most.
    chances = np.ones(1)
    for size, count in Counter(sizes).items():
        wins = np.zeros(size * count + 1)
        wins[::size] = [comb(count, won) / 2**count for won in range(count + 1)]
        chances = np.convolve(chances, wins).astype(float)
    return min(1.0, 2 * float(chances[(most + observed) // 2 :].sum()))
