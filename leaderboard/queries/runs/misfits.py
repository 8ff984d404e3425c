"""Tells which of two runs that share trials took them: the one in which they are out of place."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from harness.results.formats.stored import unpack
from harness.results.trajectory import Trajectory

_LEAST_MARGIN = timedelta(hours=1)
_PREFIX = re.compile(r"^[a-z]{4,}[_-]")


def are_out_of_place(shared: Collection[int], transcripts: Iterable[tuple[int, bytes | memoryview]]) -> bool:
    """Whether most of a run's trials at these positions have other call ids than its rest, or another time of play."""
    own_styles: set[tuple[str, int]] = set()
    own_times, suspects = [], []
    for position, packed in transcripts:
        trajectory = unpack(packed, Trajectory)
        styles, time = _id_styles(trajectory), _time_of(trajectory)
        if position in shared:
            suspects.append((styles, time))
        else:
            own_styles |= styles
            own_times += [time] if time else []
    first, last = min(own_times, default=None), max(own_times, default=None)

    def is_odd(styles: set[tuple[str, int]], time: datetime | None) -> bool:
        if time and first and last and max(first - time, time - last) > max(last - first, _LEAST_MARGIN):
            return True
        return bool(styles and own_styles) and styles.isdisjoint(own_styles)

    return sum(is_odd(*each) for each in suspects) > len(suspects) / 2


def _id_styles(trajectory: Trajectory) -> set[tuple[str, int]]:
    ids = (call.id for message in trajectory.messages if message.role == "assistant" for call in message.calls)
    return {("".join(_PREFIX.findall(each)), len(each)) for each in ids}


def _time_of(trajectory: Trajectory) -> datetime | None:
    written = next((each.timestamp for each in reversed(trajectory.messages) if each.timestamp), trajectory.started)
    with suppress(ValueError):
        return datetime.fromisoformat(written or "").replace(tzinfo=None)
    return None
