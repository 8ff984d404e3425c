"""What is on record of one trial, as plain values. A stored run and a results file both give them."""

from typing import NamedTuple

from domains.changes import Change, changes_of
from domains.tasks import Task
from harness.audit.findings import Finding
from harness.explain.expected_calls import Matching, match_actions
from harness.replay.grading import Grade
from harness.results.trajectory import Trajectory


class ShownRun(NamedTuple):
    """How a trial's page names its run. An edition or a simulator that is unknown is empty."""

    name: str
    domain: str
    edition: str
    mode: str
    status: str
    simulator: str
    #: For a witnessed run, the count in its mark.
    hosted_starts: int = 0


class ShownTask(NamedTuple):
    """A task, with the title and the persona that its domain gives it."""

    definition: Task
    title: str
    persona: str


class Replayed(NamedTuple):
    """A transcript, with its grade and its calls set against the expected ones."""

    trajectory: Trajectory
    #: None when there is no replay: an unchecked run, a damaged trial, or a task that is not on record.
    grade: Grade | None
    matching: Matching | None

    @classmethod
    def of(cls, trajectory: Trajectory, grade: Grade | None) -> "Replayed":
        return cls(trajectory, grade, match_actions(grade) if grade else None)

    @property
    def changes(self) -> list[tuple[int, Change]]:
        """Each change to the database, with the turn whose call made it."""
        steps = self.grade.replay.steps if self.grade else []
        return [(step.turn, change) for step in steps for change in changes_of(step.outcome.edits)]


def policy_of(played: Replayed, findings: list[Finding]) -> str | None:
    """The policy that the agent was given, or None where only the file's header can say.

    The header comes last because it records the with-user policy even when the agent had no user.
    """
    trajectory = played.trajectory
    prompt = next((message.content for message in trajectory.messages[:1] if message.role == "system"), None)
    if own := trajectory.policy or prompt:
        return own
    if played.grade and all(finding.code != "policy_changed" for finding in findings):
        return played.grade.expectation.domain.policy(solo=played.grade.replay.environment.solo)
    return None
