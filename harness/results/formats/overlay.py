"""Splits a JSON value into what the writer would reproduce and the rest, and puts the two together again."""

from itertools import zip_longest
from typing import Any, NamedTuple


class StandIn(NamedTuple):
    """What the writer puts where it does not know the value. The file's own wins, if it is of the same type."""

    value: Any


def leftover(theirs: Any, ours: Any) -> Any:
    """The parts of a file's value that ours does not speak for, in the same shape. None if there are none."""
    if isinstance(ours, StandIn):
        return theirs if ours.value is None or type(theirs) is type(ours.value) else None
    if type(theirs) is dict:
        if type(ours) is not dict:
            return theirs if ours is None else None
        rest = {}
        for name, value in theirs.items():
            if name not in ours:
                rest[name] = value
            elif (part := leftover(value, ours[name])) is not None:
                rest[name] = part
        return rest or None
    if type(theirs) is list:
        if type(ours) is not list:
            return theirs if ours is None else None
        parts = [*map(leftover, theirs, ours), *theirs[len(ours) :]]
        return parts if any(part is not None for part in parts) else None
    return None


def overlaid(ours: Any, rest: Any) -> Any:
    if isinstance(ours, StandIn):
        return ours.value if rest is None else rest
    if type(ours) is dict:
        rest = rest if type(rest) is dict else {}
        own = {name: overlaid(value, rest.get(name)) for name, value in ours.items()}
        return own | {name: value for name, value in rest.items() if name not in own}
    if type(ours) is list:
        return [overlaid(*pair) for pair in zip_longest(ours, rest if type(rest) is list else [])]
    return rest if ours is None else ours
