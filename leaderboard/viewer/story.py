"""All that is known of one trial, each part worked out when it is first asked for."""

from functools import cached_property

from domains.tasks import Task
from harness.explain.expected_calls import Match
from harness.replay.transcript import Step
from leaderboard.models import Finding, Trial
from leaderboard.queries.runs.transcripts import replayed
from leaderboard.viewer.dialogue import Note, Turn, dialogue_of, pin
from leaderboard.viewer.faults import FaultHistory, fault_histories
from leaderboard.viewer.phone import DualControl, dual_control
from leaderboard.viewer.timeline import History, Moment, histories, moments_of
from leaderboard.viewer.verdict import verdict_of


class Story:
    def __init__(self, trial: Trial, findings: list[Finding]) -> None:
        self.trial, self.findings = trial, findings
        self.address = trial.get_absolute_url()
        self.played = replayed(trial)
        self.trajectory, self.grade = self.played.trajectory, self.played.grade
        self.verdict = verdict_of(trial, self.played, findings)

    @property
    def task(self) -> Task | None:
        return self.trial.task.definition if self.trial.task else None

    @property
    def is_replayed(self) -> bool:
        return self.grade is not None

    @property
    def solo(self) -> bool:
        return not self.trial.run.has_user

    @property
    def matches(self) -> list[Match]:
        return self.played.matching.matches if self.played.matching else []

    @property
    def extra_writes(self) -> list[Step]:
        return self.played.matching.extra_writes if self.played.matching else []

    @property
    def known_faults(self) -> list[str]:
        return self.grade.expectation.domain.known_faults(self.grade.expectation.task) if self.grade else []

    @cached_property
    def turns(self) -> list[Turn]:
        turns = dialogue_of(self.played)
        repairs = [
            Note(span.value, span.value, history.fault.label, span.moment.turn)
            for history in self.faults
            for span in history.states[1:]
        ]
        pin(self.verdict.notes + repairs, turns)
        return turns

    @cached_property
    def faults(self) -> list[FaultHistory]:
        return fault_histories(self.grade, self._moments) if self.grade else []

    @cached_property
    def records(self) -> list[History]:
        wrong = [(str(change.path[0]), str(change.path[1])) for change, _, _ in self.verdict.differences]
        return histories(self.grade, self._moments, wrong) if self.grade else []

    @cached_property
    def dual_control(self) -> DualControl | None:
        return dual_control(self.grade, self._moments) if self.grade else None

    @cached_property
    def _moments(self) -> list[Moment]:
        return moments_of(self.grade) if self.grade else []
