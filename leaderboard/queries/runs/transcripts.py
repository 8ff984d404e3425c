"""Reads stored transcripts. A trial's diffs are not stored, but replayed when they are asked for."""

from collections.abc import Sequence
from typing import NamedTuple, overload

from domains import registry
from domains.changes import Change, changes_of
from domains.environment import SetupError
from harness.explain.expected_calls import Matching, match_actions
from harness.replay.expectation import Expectation, expect
from harness.replay.grading import Grade, grade
from harness.results.formats.stored import Header, unpack
from harness.results.trajectory import Results, Trajectory
from leaderboard.models import Run, StoredTask, Transcript, Trial


class Replayed(NamedTuple):
    trajectory: Trajectory
    #: None when there is no replay: an unchecked run, a damaged trial, or a task that is not on record.
    grade: Grade | None
    matching: Matching | None = None

    @property
    def changes(self) -> list[tuple[int, Change]]:
        """Each change to the database, with the turn whose call made it."""
        steps = self.grade.replay.steps if self.grade else []
        return [(step.turn, change) for step in steps for change in changes_of(step.outcome.edits)]


def replayed(trial: Trial) -> Replayed:
    """Select `run`, `task` and `transcript` with the trial, and this makes no query."""
    trajectory = trial.transcript.trajectory
    expectation = expectation_of(trial.task) if trial.task and not trajectory.damage else None
    if expectation is None:
        return Replayed(trajectory, None)
    graded = grade(trajectory, expectation, solo=not trial.run.has_user)
    return Replayed(trajectory, graded, match_actions(graded))


def expectation_of(task: StoredTask) -> Expectation | None:
    try:
        return expect(registry.get(task.domain, task.edition), task.definition) if task.edition else None
    except (SetupError, registry.UnknownDomainError):
        return None


def header_of(run: Run) -> Header:
    return unpack(run.header.packed, Header)


def results_of(run: Run) -> Results:
    header = header_of(run)
    packed = Transcript.objects.filter(trial__run=run).order_by("trial__position").values_list("packed", flat=True)
    return Results(name=run.file_name, settings=header.settings, tasks=header.tasks, trials=_Packed(list(packed)))


class _Packed(Sequence[Trajectory]):
    def __init__(self, packed: list[bytes | memoryview]) -> None:
        self._packed = packed

    def __len__(self) -> int:
        return len(self._packed)

    @overload
    def __getitem__(self, index: int) -> Trajectory: ...
    @overload
    def __getitem__(self, index: slice) -> "_Packed": ...
    def __getitem__(self, index: int | slice) -> "Trajectory | _Packed":
        return _Packed(self._packed[index]) if isinstance(index, slice) else unpack(self._packed[index], Trajectory)
