"""The answer at the top of a trial's page: whether it passed, why not, and which fields are wrong."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.explain.causes import CAUSES, Cause, cause_of
from harness.explain.expected_calls import Matching
from harness.explain.field_writers import Difference, attribute
from harness.explain.flags import FLAGS
from harness.replay.grading import CheckResult, Grade, Item
from harness.replay.transcript import last_turn
from leaderboard.models import Finding, Trial
from leaderboard.queries.runs.transcripts import Replayed
from leaderboard.viewer.dialogue import Note

CHECKS = {
    "DB": "End state",
    "ENV_ASSERTION": "State assertions",
    "ACTION": "Expected calls",
    "COMMUNICATE": "Facts told",
    "NL_ASSERTION": "Judge",
}
_COMPLAINTS = {"ENV_ASSERTION": "Does not hold", "ACTION": "Never called", "COMMUNICATE": "Never said"}


class Check(NamedTuple):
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
class Verdict:
    cause: Cause | None
    notes: list[Note]
    checks: list[Check] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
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
    def failed_checks(self) -> list[Check]:
        return [check for check in self.checks if check.counts and not check.passed and check.items]


def verdict_of(trial: Trial, played: Replayed, findings: Iterable[Finding]) -> Verdict:
    grade, stored = played.grade, Cause(trial.cause, trial.explanation, trial.cause_turn) if trial.cause else None
    cause = cause_of(grade) if grade else stored
    notes = list(_notes(trial, played, cause, findings))
    if not grade or not played.matching:
        return Verdict(cause, notes)
    checks = [_check(check) for check in grade.checks.values() if check.items or check.name == "DB"]
    return Verdict(
        cause,
        notes,
        sorted(checks, key=lambda check: not check.counts),
        _in_order_of_interest(grade, played.matching, cause),
        differences_count="DB" in grade.failed_checks and grade.can_score,
        can_score=grade.can_score,
    )


def _check(check: CheckResult) -> Check:
    return Check(check.name, CHECKS[check.name], check.counts, check.passed, check.items)


def _in_order_of_interest(grade: Grade, matching: Matching, cause: Cause | None) -> list[Difference]:
    """First what the cause left wrong. Then the records most wrong, as seat counts and balances only follow."""
    differences = attribute(grade, matching)
    counts = Counter(each.change.path[:2] for each in differences)

    def order(each: Difference) -> tuple[bool, bool, int]:
        by_turn = cause and each.step and each.step.turn == cause.turn
        by_action = cause and each.match and each.match.number == cause.action
        return not (by_turn or by_action), len(each.change.path) > 2, -counts[each.change.path[:2]]

    return sorted(differences, key=order)


def _notes(trial: Trial, played: Replayed, cause: Cause | None, findings: Iterable[Finding]) -> Iterator[Note]:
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
    for flag in trial.flag_list:
        at_cause = flag == "equivalent_state" and cause and cause.turn is not None
        yield Note("flag", flag, FLAGS[flag], cause.turn if cause and at_cause else last_turn(played.trajectory))
    if played.grade:
        told = (item for item in played.grade.checks["COMMUNICATE"].items if item.met)
        yield from (Note("fact", "fact_told", f"Tells the required “{item.label}”.", item.turn) for item in told)
