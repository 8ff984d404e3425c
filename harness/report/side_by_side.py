"""Two trials of one task, aligned on their calls, with their end states compared."""

from collections import deque
from typing import NamedTuple

from domains.changes import Change, changes_of, diff
from domains.state import Edit, Record, RecordKey, same
from harness.audit.fingerprints import essence
from harness.explain.field_writers import overlap
from harness.explain.paired_trials import align, essentials
from harness.replay.grading import Grade
from harness.report.dialogue import ShownCall, ShownTurn
from harness.report.story import TrialStory


class AlignedSide(NamedTuple):
    """One trial's half of a row."""

    story: TrialStory
    #: What was said since the last call.
    lead_in: list[ShownTurn]
    call: ShownCall | None


class AlignedRow(NamedTuple):
    """A call of one trial, beside its counterpart in the other if it has one."""

    left: AlignedSide
    right: AlignedSide
    #: `same`, `arguments` or `alone`; and `end` for what was said after the last calls.
    status: str
    #: Between the two calls' arguments: the left's as `before`, and the right's as `after`.
    differences: list[Change]

    @property
    def cells(self) -> tuple[AlignedSide, AlignedSide]:
        return self.left, self.right

    @property
    def writes(self) -> bool:
        return any(cell.call and cell.call.changes for cell in self.cells)


class EndDifference(NamedTuple):
    #: The left's value as `before`, and the right's as `after`.
    change: Change
    #: Whether each has what its task expects.
    left_as_expected: bool
    right_as_expected: bool


class SideBySide:
    def __init__(self, left: TrialStory, right: TrialStory) -> None:
        self.left, self.right = self.stories = left, right
        self.rows = _rows(left, right)
        parted = [at for at, row in enumerate(self.rows) if row.status in ("arguments", "alone")]
        #: Indexes in `rows`.
        self.divergence = next(iter(parted), None)
        self.write_divergence = next((at for at in parted if self.rows[at].writes), None)
        #: None when either has no replay.
        self.end_differences = _end_differences(left.grade, right.grade) if left.grade and right.grade else None

    @property
    def tasks_differ(self) -> bool:
        left, right = (story.task for story in self.stories)
        return bool(left and right and essence(left.definition) != essence(right.definition))


def _cells(story: TrialStory) -> list[AlignedSide]:
    """Splits a dialogue at its calls. The last part has no call, only what was said after them."""
    cells: list[AlignedSide] = []
    said: list[ShownTurn] = []
    for turn in story.turns:
        if turn.speaker != "system" and (turn.message.content or turn.message.reasoning or not turn.calls):
            said.append(turn)
        for call in turn.calls:
            cells.append(AlignedSide(story, said, call))
            said = []
    return [*cells, AlignedSide(story, said, None)]


def _rows(left: TrialStory, right: TrialStory) -> list[AlignedRow]:
    sides = deque(_cells(left)), deque(_cells(right))
    rows = []
    for *places, status in align(*([cell.call.call for cell in side if cell.call] for side in sides)):
        calling = [place is not None for place in places]
        talks = any(side[0].lead_in for side, calls in zip(sides, calling, strict=True) if calls)
        cells = [_take(side, call=calls, talk=calls or talks) for side, calls in zip(sides, calling, strict=True)]
        given = [essentials(cell.call.call) for cell in cells if cell.call]
        rows.append(
            AlignedRow(cells[0], cells[1], status, list(diff(given[0], given[1])) if status == "arguments" else [])
        )
    return [*rows, AlignedRow(sides[0][0], sides[1][0], "end", [])]


def _take(side: deque[AlignedSide], *, call: bool, talk: bool) -> AlignedSide:
    """Takes a side's part of the next row. With no call there it may still give its talk, to stand beside talk."""
    cell = side.popleft()
    if not call:
        side.appendleft(cell._replace(lead_in=[]) if talk else cell)
    return AlignedSide(cell.story, cell.lead_in if talk else [], cell.call if call else None)


def _end_differences(left: Grade, right: Grade) -> list[EndDifference]:
    """Compares the records that either trial wrote to. Two editions differ in others, by no doing of the trials."""
    edits = [edit for grade in (left, right) for step in grade.replay.steps for edit in step.outcome.edits]
    written = dict.fromkeys((edit.table, edit.key) for edit in edits)
    ends = [Edit(*key, _record(left, key), _record(right, key)) for key in written]
    wrong = [changes_of(grade.differences) for grade in (left, right)]
    return [
        EndDifference(change, *(not any(overlap(change.path, each.path) for each in side) for side in wrong))
        for change in changes_of(edit for edit in ends if not same(edit.before, edit.after))
    ]


def _record(grade: Grade, key: RecordKey) -> Record | None:
    return grade.replay.state.get(*key) if key[0] in grade.replay.state.tables() else None
