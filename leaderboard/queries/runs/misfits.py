"""Tells whether trials that two runs share are out of place in one of them.

Each run is judged by its own version of the trials, which the other's sender cannot touch. Which came first says
little, since a copy can be sent before its original.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise
from math import hypot
from statistics import median
from typing import NamedTuple

from harness.results.formats.stored import unpack
from harness.results.trajectory import GREETING, Trajectory

_LEAST_MARGIN = timedelta(hours=1)
#: Timestamps name no time zone.
_ZONES = timedelta(days=1)
_PREFIX = re.compile(r"^[a-z]{4,}[_-]")
_WITH_DIGIT = re.compile(r"(?<!\S)[^\s\d]*\d\S*")
_TOKEN = re.compile(r"[a-z]+|[^\w\s]+|\n+")
#: A manner of writing shows in this many trials, each with this many pairs of words.
_LEAST_TRIALS, _LEAST_PAIRS = 5, 30
#: Wording is foreign under this share of a run's usual familiarity, if it is this many times closer to the other run's.
_FAMILIAR, _CLOSER = 0.9, 1.15


class _Traits(NamedTuple):
    task_id: str
    id_styles: set[tuple[str, int]]
    time: datetime | None
    #: The pairs of neighbouring words and marks in what the agent says.
    wording: set[tuple[str, str]]


class Holding:
    """The trials that a run shares with another, beside its own."""

    def __init__(self, shared: Collection[int], transcripts: Iterable[tuple[int, bytes | memoryview]]) -> None:
        """Both go by the trials' positions in the run."""
        self._shared: list[_Traits] = []
        self._own: list[_Traits] = []
        for position, packed in transcripts:
            (self._shared if position in shared else self._own).append(_traits(unpack(packed, Trajectory)))

    def misfit(self) -> str:
        """How most of the shared trials differ from the run's own. Empty if they do not."""
        styles = {style for each in self._own for style in each.id_styles}
        times = [each.time for each in self._own if each.time]
        shared_times = [each.time for each in self._shared if each.time]
        if styles and self._are_most(styles.isdisjoint(each.id_styles) for each in self._shared if each.id_styles):
            return "have call ids of another style than this run's own"
        if times:
            first, last = min(times), max(times)
            if self._are_most(max(first - at, at - last) > max(last - first, _LEAST_MARGIN) for at in shared_times):
                return "were played at another time than this run's own"
        return ""

    def postdates(self, moment: datetime) -> bool:
        return self._are_most(each.time - moment.replace(tzinfo=None) > _ZONES for each in self._shared if each.time)

    def is_worded_like(self, other: "Holding") -> bool:
        """Whether the agent writes in the shared trials as in the other run, and not as in the rest of this one."""
        tasks = {each.task_id for each in self._shared}
        shared = [each for each in self._shared if each.wording]
        ours, theirs = ([t for t in run._own if t.wording and t.task_id not in tasks] for run in (self, other))
        if min(map(len, (shared, ours, theirs))) < _LEAST_TRIALS:
            return False
        users = defaultdict(set)
        for trial in ours:
            for pair in trial.wording:
                users[pair].add(trial.task_id)

        def familiarity(trial: _Traits) -> float:
            """The share of its wording that the run uses in other tasks."""
            return sum(len(users[pair]) > (trial.task_id in users[pair]) for pair in trial.wording) / len(trial.wording)

        is_foreign = median(map(familiarity, shared)) < _FAMILIAR * median(map(familiarity, ours))
        return is_foreign and _closeness(shared, theirs) > _CLOSER * _closeness(shared, ours)

    def _are_most(self, found: Iterable[bool]) -> bool:
        return sum(found) > len(self._shared) / 2


def _closeness(some: list[_Traits], others: list[_Traits]) -> float:
    """The cosine between their counts of each pair of words."""
    one, other = (Counter(pair for trial in trials for pair in trial.wording) for trials in (some, others))
    return sum(count * other[pair] for pair, count in one.items()) / hypot(*one.values()) / hypot(*other.values())


def _traits(trajectory: Trajectory) -> _Traits:
    agents = [message for message in trajectory.messages if message.role == "assistant"]
    styles = {("".join(_PREFIX.findall(call.id)), len(call.id)) for message in agents for call in message.calls}
    said = "\n".join(message.content for message in agents if message.content and message.content != GREETING)
    tokens = _TOKEN.findall(_WITH_DIGIT.sub("", said).lower())
    pairs = set(pairwise(tokens))
    return _Traits(trajectory.task_id, styles, _time_of(trajectory), pairs if len(pairs) > _LEAST_PAIRS else set())


def _time_of(trajectory: Trajectory) -> datetime | None:
    written = next((each.timestamp for each in reversed(trajectory.messages) if each.timestamp), trajectory.started)
    with suppress(ValueError):
        return datetime.fromisoformat(written or "").replace(tzinfo=None)
    return None
