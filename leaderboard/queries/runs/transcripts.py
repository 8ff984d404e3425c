"""Reads a stored run back into the harness's types: its header, its transcripts, and what its tasks expect."""

from collections.abc import Sequence
from typing import overload

from domains import registry
from domains.environment import SetupError
from harness.exports import Export, export_as
from harness.replay.expectation import Expectation, expect
from harness.results.formats.stored import Header, unpack
from harness.results.trajectory import Results, Trajectory
from leaderboard.models import Run, StoredTask, Transcript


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
