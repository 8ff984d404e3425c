"""Whether a sign touches more passes than an honest run of that size would show."""

from collections.abc import Sequence
from functools import cache
from math import exp, lgamma, log

from harness.audit.findings import Finding
from harness.audit.signs.kinds import KINDS, MANNER, Sign

#: The chance, for one sign, that an honest run is called doubtful.
TAIL = 0.001
#: An odd task or two is a note in a run of any size.
LEAST_TASKS = 3


def binomial_tail(least: int, draws: int, rate: float) -> float:
    """The chance of `least` or more hits."""
    if least <= 0 or rate >= 1:
        return 1.0
    if rate <= 0:
        return 0.0
    ways = lgamma(draws + 1)
    return sum(
        exp(ways - lgamma(hits + 1) - lgamma(draws - hits + 1) + hits * log(rate) + (draws - hits) * log(1 - rate))
        for hits in range(least, draws + 1)
    )


@cache
def honest_rate(kind: str) -> float:
    """The upper 95% limit (Clopper and Pearson's) of a sign's rate in real files, or its allowance if that is more."""
    real, among, allowance, *_ = KINDS[kind]
    low, high = 0.0, 1.0
    while high - low > 1e-6:
        rate = (low + high) / 2
        low, high = (low, rate) if binomial_tail(among - real, among, 1 - rate) < 0.05 else (rate, high)
    return max(high, allowance)


def is_beyond_bound(signs: Sequence[Sign], chances: int, allowance: float = 0.0) -> bool:
    """Whether these signs of one kind are too many, among the passes that could have shown it."""
    rate, tasks = max(honest_rate(signs[0].kind), allowance), len({sign.task_id for sign in signs})
    if tasks < LEAST_TASKS:
        return False
    # An honest oddity recurs in each trial of its task, so a rare sign counts once for a task.
    hits = tasks if rate < MANNER else len(signs)
    return binomial_tail(hits, chances, rate) < TAIL


def findings_of(signs: Sequence[Sign], *, beyond_bound: bool) -> list[Finding]:
    code = "implausible_play" if beyond_bound else "unusual_trials"
    return [Finding(code, sign.message, sign.task_id, sign.trial, sign.turn, sign.kind) for sign in signs]
