"""All that is known of one trial, each part worked out when it is first asked for."""

from dataclasses import dataclass
from functools import cached_property

from harness.audit.auditor import TrialReport
from harness.audit.findings import Finding
from harness.explain.expected_calls import Match
from harness.replay.grading import Grade
from harness.replay.transcript import Step
from harness.report.dialogue import Note, ShownTurn, dialogue_of, pin
from harness.report.faults import FaultHistory, fault_histories
from harness.report.phone import DualControl, dual_control
from harness.report.recorded import Replayed, ShownRun, ShownTask
from harness.report.timeline import Moment, RecordHistory, histories, moments_of
from harness.report.verdict import TrialVerdict, verdict_of
from harness.results.trajectory import Trajectory


@dataclass
class TrialStory:
    """Everything that a trial's page and its JSON say."""

    run: ShownRun
    #: None when the file does not hold the task.
    task: ShownTask | None
    report: TrialReport
    played: Replayed
    #: The audit's findings on this trial, on its task and on its policy.
    findings: list[Finding]
    policy: str
    #: The address of the trial's own page, if it has one.
    address: str = ""

    @property
    def trajectory(self) -> Trajectory:
        return self.played.trajectory

    @property
    def grade(self) -> Grade | None:
        return self.played.grade

    @property
    def is_replayed(self) -> bool:
        return self.grade is not None

    @property
    def solo(self) -> bool:
        return self.run.mode.startswith("no-user")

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
    def verdict(self) -> TrialVerdict:
        return verdict_of(self.report, self.played, self.findings)

    @cached_property
    def turns(self) -> list[ShownTurn]:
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
    def records(self) -> list[RecordHistory]:
        wrong = [(str(change.path[0]), str(change.path[1])) for change, _, _ in self.verdict.differences]
        return histories(self.grade, self._moments, wrong) if self.grade else []

    @cached_property
    def dual_control(self) -> DualControl | None:
        return dual_control(self.grade, self._moments) if self.grade else None

    @cached_property
    def _moments(self) -> list[Moment]:
        return moments_of(self.grade) if self.grade else []
