"""A claimed figure is a percentage kept as text, since its digits say how it was rounded."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

from harness.scoring.pass_k import MAX_K
from harness.wording import clipped

#: pass^k in percent, by k as text: `{"1": "98.2"}`.
Figures = dict[str, str]
#: Digits past this are the noise of floating point.
_NOISE = 1e-9
_PERCENTAGE = re.compile(r"[0-9]{1,3}(\.[0-9]{1,30})?")


class Span(NamedTuple):
    """Scores, as shares of 1, that a figure can stand for."""

    low: float
    high: float

    def holds(self, score: float) -> bool:
        return self.low <= score <= self.high

    def meets(self, other: "Span") -> bool:
        return self.low <= other.high and other.low <= self.high


def percentage(value: object) -> str:
    """Text keeps its zeros. A number cannot say whether 74.0 was 74 or 74.00, so it gets the coarser reading."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    text = f"{Decimal(str(value)).normalize():f}" if is_number else str(value).strip().removesuffix("%").rstrip()
    if not _PERCENTAGE.fullmatch(text) or Decimal(text) > 100:
        raise ValueError(f"“{clipped(str(value), 40)}” is not a percentage from 0 to 100.")
    return f"{Decimal(text):f}"


def figures_of(values: Mapping[str, object] | Mapping[int, object]) -> Figures:
    """Checked, and in order of k. Empty values are left out. Raises `ValueError`."""
    found = {}
    for k, value in values.items():
        if str(k) not in map(str, range(1, MAX_K + 1)):
            raise ValueError(f"k must be a whole number from 1 to {MAX_K}.")
        if value not in (None, ""):
            found[str(k)] = percentage(value)
    return dict(in_order(found))


def in_order(figures: Figures) -> list[tuple[str, str]]:
    return sorted(figures.items(), key=lambda pair: int(pair[0]))


def share(figure: str) -> float:
    return float(f"{figure}e-2")


def decimals(figure: str) -> int:
    return len(figure.partition(".")[2])


def telling_digits(figure: str) -> str:
    """The figure without the zeros or noise after its last real digit: 56.99999999999999 is 0.57 times 100."""
    return f"{float(figure):.10f}".rstrip("0").removesuffix(".")


def brief(figure: str) -> str:
    """For showing: as written, unless that is more than two decimals."""
    return figure if decimals(figure) <= 2 else f"{float(figure):.2f}"


def padded(figure: str) -> str:
    """For showing a figure that has been through JSON or a spreadsheet, which drop the zero of 98.0."""
    return figure if decimals(figure) else f"{figure}.0"


def as_rounded(figure: str) -> Span:
    """The scores that give this figure when rounded to the nearest, or cut off, at its last digit."""
    unit = 10.0 ** -decimals(figure if decimals(figure) <= 10 else telling_digits(figure)) / 100
    return Span(share(figure) - unit / 2 - _NOISE, share(figure) + unit + (_NOISE if unit < _NOISE else -1e-13))


def at_widest(figure: str) -> Span:
    """The scores that give this figure by any rounding, up, down or twice over, with zeros added after it."""
    unit = 10.0 ** -decimals(telling_digits(figure)) / 100
    # Some tools average in single precision.
    slack = max(unit - 1e-13, 1e-6)
    return Span(share(figure) - slack, share(figure) + slack)
