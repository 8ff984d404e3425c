"""Checks of claimed figures that need no transcripts. Each gives a neutral sentence, or None.

They read a figure at its widest, so that no rounding of an honest run trips them.
"""

from collections.abc import Iterator
from itertools import pairwise
from math import ceil, comb, floor, sqrt

from harness.claims.figures import Figures, Span, at_widest, brief, decimals, in_order, share, telling_digits
from harness.wording import counted

#: Past this order of difference, rounding hides everything.
_MAX_ORDER = 6
#: Four figures of two decimals have 16.
_MANY_DIGITS = 14
#: Nearer than this to 0% or 100% there are few possible series, and models often share one.
_CROWDED = 0.03


def unattainable(figures: Figures, *, tasks: int, trials: int) -> str | None:
    """pass^1 is a whole number of passes over all trials."""
    if "1" not in figures:
        return None
    total, span = tasks * trials, at_widest(figures["1"])
    if ceil(span.low * total) <= floor(span.high * total):
        return None
    below = floor(share(figures["1"]) * total)
    digits = max(1, min(decimals(figures["1"]), 4))
    nearest = " and ".join(f"{passes / total:.{digits}%}" for passes in (below, below + 1))
    return (
        f"No number of passes gives a pass^1 of {figures['1']}% on {counted(tasks, 'task')} with "
        f"{counted(trials, 'trial')} each. The nearest are {nearest}."
    )


def rising(figures: Figures) -> str | None:
    """Whatever passes k + 1 trials has passed k, and rounding a series keeps its order."""
    for (j, earlier), (k, later) in pairwise(in_order(figures)):
        if share(later) > share(earlier) + 1e-6:
            return (
                f"pass^{k} ({brief(later)}%) is above pass^{j} ({brief(earlier)}%), and pass^k "
                "cannot rise with k. pass@k, which is another measure, does."
            )
    return None


def impossible(figures: Figures, *, trials: int | None = None) -> str | None:
    """A series that falls in a way that no set of trials gives."""
    spans = _spans(figures)
    if trials and max(spans) > trials:
        return f"pass^{max(spans)} needs at least {max(spans)} trials a task, and the source states {trials}."
    if rising(figures):
        return None
    for weights in _chances(list(spans)):
        if sum(weight * (spans[k].high if weight > 0 else spans[k].low) for k, weight in weights.items()) < 0:
            shown = ", ".join(f"pass^{k} {brief(figures[str(k)])}%" for k in weights if k)
            return f"No set of trials gives {shown} together: pass^k falls from 100% by steps that level off."
    return None


def identical(figures: Figures, other: Figures) -> bool:
    """Whether two series agree to so many digits that chance is a poor explanation."""
    shared = [k for k in figures if k in other]
    if len(shared) < 2 or any(abs(share(figures[k]) - share(other[k])) > 1e-11 for k in shared):
        return False
    digits = sum(
        min(len(telling_digits(each[k]).replace(".", "").strip("0")) for each in (figures, other)) for k in shared
    )
    return digits >= _MANY_DIGITS and _CROWDED < share(figures[shared[0]]) < 1 - _CROWDED


def first_at_odds(figures: Figures, other: Figures, *, sample: int | None = None) -> str | None:
    """The first k at which two accounts of one run cannot both be right.

    For two separate runs, `sample` is the number of tasks, and differences that chance explains are let pass.
    """
    for k in (k for k in figures if k in other):
        mine, mean = at_widest(figures[k]), (share(figures[k]) + share(other[k])) / 2
        noise = 3 * sqrt(2 * mean * (1 - mean) / sample) if sample else 0
        if not Span(mine.low - noise, mine.high + noise).meets(at_widest(other[k])):
            return k
    return None


def _spans(figures: Figures) -> dict[int, Span]:
    return {0: Span(1, 1)} | {k: at_widest(figures[str(k)]) for k in sorted(map(int, figures))}


def _chances(ks: list[int]) -> Iterator[dict[int, int]]:
    """Weighted sums of pass^k that are chances, or multiples of one, and so are never negative.

    The chance that k trials pass and the next j fail is the j-th difference of the series at k.
    """
    for i, j, k in zip(ks, ks[1:], ks[2:], strict=False):
        yield {i: k - j, j: i - k, k: j - i}
    for order in range(3, _MAX_ORDER + 1):
        for start in ks:
            if all(start + step in ks for step in range(order + 1)):
                yield {start + step: (-1) ** step * comb(order, step) for step in range(order + 1)}
