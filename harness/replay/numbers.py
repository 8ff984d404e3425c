"""Whole numbers that may have been written with a point. jq and JavaScript save 2.0 as 2, and tools tell them apart."""

from collections.abc import Iterator
from itertools import count
from typing import Any

#: With more whole numbers than this in a call, only each alone and all together are tried.
_EVERY_WAY = 4
_MOST = 16


def with_points(arguments: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The arguments as they may have been, with some of their integers as floats."""
    counter = count()
    _respelt(arguments, 0, counter)
    if not 0 < (total := next(counter)) <= _MOST:
        return
    every = 2**total - 1
    for chosen in range(every, 0, -1) if total <= _EVERY_WAY else [every, *(1 << at for at in range(total))]:
        yield _respelt(arguments, chosen, count())


def _respelt(value: Any, chosen: int, counter: Iterator[int]) -> Any:
    """`chosen` has a bit for each integer, in the order in which they are met."""
    if type(value) is dict:
        return {key: _respelt(item, chosen, counter) for key, item in value.items()}
    if type(value) is list:
        return [_respelt(item, chosen, counter) for item in value]
    return float(value) if type(value) is int and abs(value) < 2**53 and chosen >> next(counter) & 1 else value
