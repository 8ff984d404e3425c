"""Traces each wrong field of an end state to the call that wrote it, or to the expected action that should have."""

from collections import deque
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from domains.changes import Change, Path, changes_of
from domains.state import Edit, RecordKey, State, same
from harness.explain.expected_calls import Match, Matching
from harness.replay.grading import Grade
from harness.replay.transcript import Step

#: Of the changes to one record, the last this many are looked at. A real trial makes far fewer.
_MAX_WRITERS = 300


class WrongField(NamedTuple):
    """A field of the end state that is not as expected, with the call that answers for it."""

    #: The expected value as `before`, and the actual one as `after`.
    change: Change
    step: Step | None
    #: The expected action that the step stands for, or that no step does.
    match: Match | None


class _Writer(NamedTuple):
    path: Path
    step: Step | None
    match: Match | None
    #: False for what an expected action would have written.
    happened: bool
    value: Any


def states_of(grade: Grade) -> Iterator[tuple[Step, State]]:
    """Each call that wrote, with the state that it left."""
    state = grade.expectation.start.fork()
    for step in grade.replay.steps:
        if step.outcome.edits:
            state.apply(step.outcome.edits)
            yield step, state.fork()


def attribute(grade: Grade, matching: Matching) -> list[WrongField]:
    writers: dict[RecordKey, deque[_Writer]] = {
        (edit.table, edit.key): deque(maxlen=_MAX_WRITERS) for edit in grade.differences
    }

    def note(edits: list[Edit], step: Step | None, match: Match | None, *, happened: bool) -> None:
        for edit in edits:
            if (known := writers.get((edit.table, edit.key))) is not None:
                known += (_Writer(change.path, step, match, happened, change.after) for change in changes_of([edit]))

    matches = matching.by_result_turn
    for step in grade.replay.steps:
        note(step.outcome.edits, step, matches.get(step.result_turn), happened=True)
    for match in matching.matches:
        if match.status != "matched":
            note(grade.expectation.outcomes[match.number].edits, match.step, match, happened=False)
    return [
        _traced(change, writers[edit.table, edit.key]) for edit in grade.differences for change in changes_of([edit])
    ]


def _traced(change: Change, writers: Collection[_Writer]) -> WrongField:
    def likelihood(writer: _Writer) -> tuple[bool, bool, bool, bool, int]:
        # Positions in a list shift, so a write anywhere in the same list is a candidate.
        same_field = overlap(_field(writer.path), _field(change.path))
        astray = writer.match is None or writer.match.status != "matched"
        fits = writer.happened == (change.kind != "removed")
        return same_field, astray, overlap(writer.path, change.path), fits, writer.step.turn if writer.step else 0

    # Of the calls that were made, one that put this very value here rules out the others.
    authors = [
        each for each in writers if each.happened and each.path == change.path and same(each.value, change.after)
    ]
    if authors and change.kind != "removed":
        writers = authors + [each for each in writers if not each.happened]
    writer = max(writers, key=likelihood, default=None)
    return WrongField(change, writer.step, writer.match) if writer else WrongField(change, None, None)


def _field(path: Path) -> Path:
    return path[: next((at for at, part in enumerate(path) if isinstance(part, int)), None)]


def overlap(one: Path, other: Path) -> bool:
    return one[: len(other)] == other[: len(one)]
