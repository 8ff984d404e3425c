"""Stores what a bridged domain answered in a trial's replay, and replays the trial from that."""

from contextlib import suppress

from msgspec.structs import replace

from domains.bridge.banking import required_documents
from domains.bridge.domain import BridgedDomain
from domains.bridge.recording import Recording
from domains.environment import SetupError
from domains.tasks import Task
from harness.replay.expectation import Expectation
from harness.replay.grading import Grade, grade
from harness.results.trajectory import Trajectory


def with_recording(trajectory: Trajectory, graded: Grade | None) -> Trajectory:
    """The trial as it is stored. In a bridged domain it gains every answer that its page and its task's page need."""
    if not graded or not isinstance(domain := graded.expectation.domain, BridgedDomain):
        return trajectory
    recording, task = Recording.of(domain.answerer), graded.expectation.graded_task
    recorder = BridgedDomain(domain.name, domain.edition, recording)
    expectation = Expectation(recorder, task)
    grade(replace(trajectory, task=None), expectation, solo=graded.replay.environment.solo)
    with suppress(SetupError):
        expectation.idle_passes  # noqa: B018
    recorder.remote.documents(required_documents(task))
    return replace(trajectory, recording=recording.encoded())


def recorded_expectation(trajectory: Trajectory, name: str, edition: str, task: Task) -> Expectation:
    """A task's expected state, from the answers stored with a bridged trial.

    Raises `BridgeError`, as does a grade on it, if the recording is not of this task and trial.
    """
    return Expectation(BridgedDomain(name, edition, Recording.read(trajectory.recording)), trajectory.task or task)
