"""The answer at the top of a trial's page: whether it passed, why not, and which fields are wrong."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.audit.auditor import TrialReport
from harness.audit.findings import Finding
from harness.explain.causes import CAUSES, Cause, cause_of
from harness.explain.expected_calls import Matching
from harness.explain.field_writers import WrongField, attribute
from harness.explain.flags import FLAGS, facts_in_numbers
from harness.explain.hearing import mishearing
from harness.replay.grading import CheckResult, Grade, Item
from harness.replay.transcript import last_turn
from harness.report.dialogue import Note
from harness.report.recorded import Replayed

CHECKS = {
    "DB": "End state",
    "ENV_ASSERTION": "State assertions",
    "ACTION": "Expected calls",
    "COMMUNICATE": "Facts told",
    "NL_ASSERTION": "Judge",
}
_COMPLAINTS = {"ENV_ASSERTION": "Does not hold", "ACTION": "Not called as expected", "COMMUNICATE": "Never said"}


class ShownCheck(NamedTuple):
    """One of the grader's checks, with the words that the page gives it."""

    name: str
    label: str
    counts: bool
    passed: bool | None
    items: list[Item]

    @property
    def complaint(self) -> str:
        """What stands before an item that is not met."""
        return _COMPLAINTS.get(self.name, "Not met")

    @property
    def met(self) -> int:
        return sum(bool(item.met) for item in self.items)


@dataclass
class TrialVerdict:
    """Why a trial failed, with its notes, its checks and the fields that it left wrong."""

    cause: Cause | None
    notes: list[Note]
    checks: list[ShownCheck] = field(default_factory=list)
    differences: list[WrongField] = field(default_factory=list)
    #: Whether they are a reason that it failed.
    differences_count: bool = False
    #: A trial that is cut off scores 0 whatever its checks say.
    can_score: bool = True

    @property
    def cause_label(self) -> str:
        return CAUSES[self.cause.kind] if self.cause else ""

    @property
    def warnings(self) -> list[Note]:
        return [note for note in self.notes if note.kind in ("finding", "flag") and note not in self.background]

    @property
    def background(self) -> list[Note]:
        """Findings on the task or the policy, which the trial shares with others."""
        return [note for note in self.notes if note.code in ("tasks_changed", "policy_changed")]

    @property
    def grades_state(self) -> bool:
        return any(check.name == "DB" and check.counts for check in self.checks)

    @property
    def failed_checks(self) -> list[ShownCheck]:
        return [check for check in self.checks if check.counts and not check.passed and check.items]


def verdict_of(trial: TrialReport, played: Replayed, findings: Iterable[Finding]) -> TrialVerdict:
    """Sums up a trial from its replay. With no replay, it gives the cause that the audit recorded."""
    grade = played.grade
    recorded = Cause(trial.cause, trial.explanation or "", trial.turn) if trial.cause else None
    cause = cause_of(grade) if grade else recorded
    notes = list(_notes(trial, played, cause, findings))
    if not grade or not played.matching:
        return TrialVerdict(cause, notes)
    checks = [_check(check) for check in grade.checks.values() if check.items or check.name == "DB"]
    return TrialVerdict(
        cause,
        notes,
        sorted(checks, key=lambda check: not check.counts),
        _in_order_of_interest(grade, played.matching, cause),
        differences_count="DB" in grade.failed_checks and grade.can_score,
        can_score=grade.can_score,
    )


def _check(check: CheckResult) -> ShownCheck:
    return ShownCheck(check.name, CHECKS[check.name], check.counts, check.passed, check.items)


def _in_order_of_interest(grade: Grade, matching: Matching, cause: Cause | None) -> list[WrongField]:
    """Lists the wrong fields: the cause's first, then the records most wrong, as seats and balances only follow."""
    differences = attribute(grade, matching)
    counts = Counter(each.change.path[:2] for each in differences)

    def order(each: WrongField) -> tuple[bool, bool, int]:
        by_turn = cause and each.step and each.step.turn == cause.turn
        by_action = cause and each.match and each.match.number == cause.action
        return not (by_turn or by_action), len(each.change.path) > 2, -counts[each.change.path[:2]]

    return sorted(differences, key=order)


def _notes(trial: TrialReport, played: Replayed, cause: Cause | None, findings: Iterable[Finding]) -> Iterator[Note]:
    if cause:
        yield Note("cause", cause.kind, cause.sentence, cause.turn)
    # Two trials of a faulty file may share a task and number, so the replay's own findings are the surer ones.
    own = played.grade.replay.discrepancies if played.grade else []
    yield from (Note("finding", each.code, each.message, each.turn) for each in own)
    for each in findings:
        of_replay = played.grade and each.code in ("output_differs", "bad_transcript")
        of_twin = each.code == "reward_differs" and trial.reward == trial.claimed_reward
        if not of_replay and not of_twin:
            yield Note("finding", each.code, each.message, each.turn)
    embedded = facts_in_numbers(played.grade) if played.grade else []
    turns = {"equivalent_state": cause and cause.turn, "fact_in_number": embedded[0].turn if embedded else None}
    sentences = dict(FLAGS)
    if "misheard" in trial.flags and played.grade and (slip := mishearing(played.grade)):
        turns["misheard"] = slip.turn
        sentences["misheard"] = (
            f"The agent tried “{slip.heard}” where the user’s scenario has “{slip.meant}”, and never put it right. "
            "It was probably misheard."
        )
    for flag in trial.flags:
        turn = turns.get(flag)
        yield Note("flag", flag, sentences[flag], last_turn(played.trajectory) if turn is None else turn)
    yield from (Note("violation", each.rule, each.message, each.turn) for each in trial.violations)
    if played.grade:
        told = (item for item in played.grade.checks["COMMUNICATE"].items if item.met and item not in embedded)
        yield from (Note("fact", "fact_told", f"Tells the required “{item.label}”.", item.turn) for item in told)
