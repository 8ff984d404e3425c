"""Stores what a bridged domain answered in a trial's replay, and replays the trial from that."""

from msgspec.structs import replace

from domains.bridge.domain import BridgedDomain
from domains.bridge.recording import Recording
from domains.tasks import Task
from harness.replay.expectation import Expectation
from harness.replay.grading import Grade, grade
from harness.results.trajectory import Trajectory


def with_recording(graded: Grade, task: Task) -> Trajectory:
    """The graded trial, with every answer that its page and its task's page need."""
    domain, trajectory = graded.expectation.domain, graded.replay.trajectory
    assert isinstance(domain, BridgedDomain)
    recording = Recording.of(domain.answerer)
    expectation = Expectation(BridgedDomain(domain.name, domain.edition, recording), task)
    grade(trajectory, expectation, solo=graded.replay.environment.solo)
    expectation.idle_passes  # noqa: B018
    return replace(trajectory, recording=recording.encoded())


def recorded_expectation(trajectory: Trajectory, name: str, edition: str, task: Task) -> Expectation:
    """Raises `BridgeError`, as does a grade on it, if the recording is not of this task and trial."""
    return Expectation(BridgedDomain(name, edition, Recording.read(trajectory.recording)), task)
