"""Lines up the calls of two trials, so that the place where they part can be seen."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal, NamedTuple

from domains.rules import MAX_STEPS
from domains.state import canonical
from harness.results.trajectory import ToolCall

#: Arguments that are free prose. No two trials word them alike, and they change nothing.
PROSE = ("summary", "thought")
#: Aligning takes more than linear time, so calls beyond this many are paired in order.
MAX_ALIGNED = MAX_STEPS


class CallPair(NamedTuple):
    """Indexes into the two lists of calls. None is a call that only the other trial made."""

    left: int | None
    right: int | None
    status: Literal["same", "arguments", "alone"]


def essentials(call: ToolCall) -> dict[str, object]:
    return {name: _whole(value) for name, value in call.arguments.items() if name not in PROSE}


def _whole(value: object) -> object:
    """Turns 2.0 into 2, as models write either at random. Where that matters, the end states show it."""
    if isinstance(value, dict):
        return {key: _whole(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def align(left: Sequence[ToolCall], right: Sequence[ToolCall]) -> list[CallPair]:
    """Pairs two trials' calls: equal ones first and, between those, calls of one tool. Each side keeps its order."""
    ours, theirs = ([(call.name, canonical(essentials(call))) for call in calls] for calls in (left, right))
    names = [call.name for call in left], [call.name for call in right]
    pairs: list[CallPair] = []
    for equal, old, new in _blocks(ours, theirs, range(len(left)), range(len(right))):
        for paired, one, other in [(True, old, new)] if equal else _blocks(*names, old, new):
            if paired:
                both = zip(one, other, strict=True)
                pairs += (CallPair(a, b, "same" if ours[a] == theirs[b] else "arguments") for a, b in both)
            else:
                pairs += (CallPair(a, b, "alone") for a, b in zip_longest(one, other))
    return pairs


def _blocks(
    left: Sequence[Hashable], right: Sequence[Hashable], old: range, new: range
) -> Iterator[tuple[bool, range, range]]:
    """Splits the two ranges into stretches that are equal or not. A common start is never given up for a longer run."""
    start = 0
    while start < min(len(old), len(new)) and left[old[start]] == right[new[start]]:
        start += 1
    yield True, old[:start], new[:start]
    old, new = old[start:], new[start:]
    heads = [left[at] for at in old[:MAX_ALIGNED]], [right[at] for at in new[:MAX_ALIGNED]]
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, *heads, autojunk=False).get_opcodes():
        yield tag == "equal", old[old_start:old_end], new[new_start:new_end]
    for a, b in zip_longest(range(MAX_ALIGNED, len(old)), range(MAX_ALIGNED, len(new))):
        one, other = (range(0) if at is None else side[at : at + 1] for at, side in ((a, old), (b, new)))
        yield bool(one and other and left[one[0]] == right[other[0]]), one, other
