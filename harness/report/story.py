"""All that is known of one trial, each part worked out when it is first asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from domains.policy_rules import text_with_call
from harness.audit.auditor import TrialReport
from harness.audit.findings import Finding
from harness.explain.expected_calls import Match
from harness.explain.violations import Violation, rulebook, task_defects
from harness.replay.grading import Grade
from harness.replay.transcript import Step
from harness.report.dialogue import Note, ShownTurn, dialogue_of, pin
from harness.report.documents import RequiredDocument, documents_required
from harness.report.faults import FaultHistory, fault_histories
from harness.report.phone import DualControl, dual_control
from harness.report.recorded import Replayed, ShownRun, ShownTask
from harness.report.speech import clock
from harness.report.timeline import Moment, RecordHistory, histories, moments_of
from harness.report.verdict import TrialVerdict, verdict_of
from harness.results.trajectory import Trajectory


class BrokenRule(NamedTuple):
    rule: str
    #: In the words of the policy that the agent was given.
    passage: str
    violations: list[Violation]

    @property
    def is_of_form(self) -> bool:
        return self.rule == text_with_call.name

    @property
    def told(self) -> list[Violation]:
        """Those whose facts the verdict gives. The dialogue gives them all."""
        return self.violations[: 1 if self.is_of_form else 3]

    @property
    def other_turns(self) -> list[int]:
        return list(dict.fromkeys(each.turn for each in self.violations[len(self.told) :]))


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

    @cached_property
    def tools_called(self) -> set[str]:
        return {step.call.name for step in self.grade.replay.steps} if self.grade else set()

    @cached_property
    def known_faults(self) -> list[str]:
        return task_defects(self.grade.expectation) if self.grade else []

    @cached_property
    def broken_rules(self) -> list[BrokenRule]:
        """The rules that the agent broke, with those about what it did before the one about how it writes."""
        found: dict[str, list[Violation]] = {}
        for violation in sorted(self.report.violations, key=lambda each: each.rule == text_with_call.name):
            found.setdefault(violation.rule, []).append(violation)
        passages = rulebook(self.grade.expectation.domain, self.policy).passages if found and self.grade else {}
        return [BrokenRule(rule, passages.get(rule, ""), violations) for rule, violations in found.items()]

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
    def required_documents(self) -> list[RequiredDocument]:
        return documents_required(self.task.definition, self.turns, self.grade) if self.task else []

    @property
    def required_ids(self) -> list[str]:
        return [document.id for document in self.required_documents]

    @property
    def spoken_turns(self) -> list[ShownTurn]:
        return [turn for turn in self.turns if turn.timing] if self.trajectory.voice else []

    @property
    def call_length(self) -> str:
        voice = self.trajectory.voice
        return clock(voice.ticks * voice.tick_seconds) if voice else ""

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
