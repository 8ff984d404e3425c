"""Reads a stored run back into the harness's types: its header, its transcripts, and what its tasks expect."""

from collections.abc import Sequence
from typing import overload

from domains import registry
from domains.bridge import BridgeError
from domains.environment import SetupError
from harness.exports import Export, export_as
from harness.replay.expectation import Expectation, expect
from harness.replay.recordings import recorded_expectation
from harness.results.formats.stored import Header, unpack
from harness.results.trajectory import Results, Trajectory
from leaderboard.models import Run, StoredTask, Transcript


def expectation_of(task: StoredTask, trajectory: Trajectory | None = None) -> Expectation | None:
    """A bridged domain's is made from a trial's recording, so give the trial that is to be graded on it."""
    if not task.edition:
        return None
    if not trajectory and task.domain not in registry.BUILT_IN:
        graded = Transcript.objects.filter(trial__task=task).exclude(trial__cause="bad_transcript")
        trajectory = next((each.trajectory for each in graded.order_by("-pk")[:1]), None)
    try:
        if trajectory and trajectory.recording:
            return recorded_expectation(trajectory, task.domain, task.edition, task.definition)
        return expect(registry.get(task.domain, task.edition), task.definition)
    except (SetupError, BridgeError, registry.UnknownDomainError):
        return None


def header_of(run: Run) -> Header:
    return unpack(run.header.packed, Header)


def results_of(run: Run) -> Results:
    header = header_of(run)
    packed = Transcript.objects.filter(trial__run=run).order_by("trial__position").values_list("packed", flat=True)
    trials = _Packed(list(packed))
    return Results(name=run.file_name, settings=header.settings, tasks=header.tasks, trials=trials, kept=header.kept)


def exported(run: Run, form: str = "tau2", *, passed: bool = False) -> Export:
    """The run as `harness.exports.export_as` gives it. Raises `UnreadableError` if it has no such form."""
    return export_as(results_of(run), form, passed=passed, task_set=run.task_set.for_audit() if run.task_set else None)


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
