"""The state at each turn. A version is listed once, with the turns that it lasts for, so a step needs no request."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Generic, NamedTuple, TypeVar

from domains.changes import Change, changes_of
from domains.rules import MAX_STEPS
from domains.state import Edit, Record, RecordKey, State, canonical, same
from harness.explain.field_writers import states_of
from harness.replay.grading import Grade
from harness.replay.transcript import Step
from harness.report.dialogue import SPEAKERS

T = TypeVar("T")
#: For all the versions between records' first and last. Real trials take under a quarter of it.
MAX_VERSION_BYTES = 256 * 1024


class Moment(NamedTuple):
    """The state after a turn that wrote to it. The first is the task's start, and has no steps."""

    state: State
    steps: list[Step]

    @property
    def turn(self) -> int | None:
        return self.steps[0].turn if self.steps else None

    @property
    def actor(self) -> str | None:
        return SPEAKERS[self.steps[0].side] if self.steps else None

    @property
    def tools(self) -> list[str]:
        return [step.call.name for step in self.steps]


@dataclass
class TurnSpan(Generic[T]):
    """A value that holds from its moment until the turn `until`, or else to the end."""

    value: T
    moment: Moment
    until: int | None = None


class RecordVersion(NamedTuple):
    record: Record | None
    #: Since the task's start.
    changes: list[Change]
    #: It stands for versions that are left out, to keep a very long trial's page small.
    omitted: bool = False


class RecordHistory(NamedTuple):
    table: str
    key: str
    versions: list[TurnSpan[RecordVersion]]


def moments_of(grade: Grade) -> list[Moment]:
    """Gives the state at the start, and after each turn that wrote to it.

    No official trial has more writes than `MAX_STEPS`. Of a longer one, those and the last are kept.
    """
    moments = [Moment(grade.expectation.start, [])]
    for _, group in groupby(states_of(grade), lambda written: written[0].turn):
        steps, states = zip(*group, strict=True)
        moments[MAX_STEPS + 1 :] = [Moment(states[-1], list(steps))]
    return moments


def spans(values: Iterable[tuple[Moment, T]]) -> list[TurnSpan[T]]:
    found: list[TurnSpan[T]] = []
    for moment, value in values:
        if found:
            found[-1].until = moment.turn
        found.append(TurnSpan(value, moment))
    return found


def histories(grade: Grade, moments: list[Moment], wrong: list[RecordKey]) -> list[RecordHistory]:
    """Gives the versions of the `wrong` records, and then of the others that the trial wrote to."""
    written = [(edit.table, edit.key) for step in grade.replay.steps for edit in step.outcome.edits]
    found, room = [], MAX_VERSION_BYTES
    for table, key in dict.fromkeys(wrong + written):
        (start, first), *later = _versions(table, key, moments)
        versions = [(start, RecordVersion(first, []))]
        for number, (moment, record) in enumerate(later, 1):
            room -= len(canonical(record)) if room > 0 else 0
            if room > 0 or number == len(later):
                versions.append((moment, RecordVersion(record, changes_of([Edit(table, key, first, record)]))))
            elif not versions[-1][1].omitted:
                versions.append((moment, RecordVersion(None, [], omitted=True)))
        found.append(RecordHistory(table, key, spans(versions)))
    return found


def _versions(table: str, key: str, moments: list[Moment]) -> Iterator[tuple[Moment, Record | None]]:
    # A record that the task's initial data removed is stored empty.
    last = moments[0].state.get(table, key) or None
    yield moments[0], last
    for moment in moments[1:]:
        record = moment.state.get(table, key) or None
        if not same(record, last):
            yield moment, record
        last = record
