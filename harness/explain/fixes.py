"""What to fix first: a run's failures, grouped by rule, tool and argument, and ranked by the points that they cost."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct

from harness.explain.causes import CAUSES, Cause
from harness.explain.expected_calls import match_actions
from harness.explain.violations import Breach, defects_of
from harness.replay.grading import Grade
from harness.wording import clipped

Blame = Literal["agent", "user", "task", "run"]
#: In the order in which they are shown.
BLAMES: dict[Blame, str] = {
    "agent": "the agent",
    "user": "the simulated user",
    "task": "known defects of tasks",
    "run": "faults of the run itself",
}
MAX_GROUP_LENGTH = 200


class FailureGroup(NamedTuple):
    blame: Blame
    name: str


class Fix(Struct, frozen=True):
    group: str
    blame: Blame
    trials: int
    #: Of pass^1, out of 100. A run's points add up to all that it lost.
    points: float


class Shift(Struct, frozen=True):
    """The points that one group costs each of two runs."""

    group: str
    blame: Blame
    base: float
    new: float

    @property
    def growth(self) -> float:
        return round(self.new - self.base, 4)


def group_of(cause: Cause, ending: str, grade: Grade | None, flags: list[str], broken: list[Breach]) -> FailureGroup:
    """A failed trial's one group. It is the agent's unless the evidence says otherwise."""
    if cause.kind in ("infrastructure", "bad_transcript", "not_judged"):
        return FailureGroup("run", CAUSES[cause.kind].lower())
    if ending == "user_error":
        return FailureGroup("user", "an invalid reply from the user")
    if grade and grade.can_score and grade.failed_checks == ["DB"]:
        if "equivalent_state" in flags:
            return FailureGroup("task", "an equivalent end state, which the grader fails")
        if rule := _demanded_breach(grade, broken):
            return FailureGroup("task", f"the task expects a call {_against(rule)}")
    if "early_stop" in flags:
        return FailureGroup("user", "the user left while accepting an offer")
    of_cause = (each for each in broken if each.step is cause.step and each.rule.tools and not each.rule.needs_step)
    name = cause.group or CAUSES[cause.kind].lower()
    if (breach := next(of_cause, None)) and grade and not breach.is_among(defects_of(grade.expectation)):
        name = f"{breach.step.call.name} {_against(breach.rule.name)}"
    return FailureGroup("agent", clipped(name, MAX_GROUP_LENGTH))


def _against(rule: str) -> str:
    return f"against the {rule.replace('_', ' ')} rule"


def _demanded_breach(grade: Grade, broken: list[Breach]) -> str | None:
    """The rule that the task asks to be broken, if keeping it is all that this trial did otherwise than expected."""
    if not (defects := {each.step.turn: each.rule for each in defects_of(grade.expectation)}):
        return None
    matching = match_actions(grade)
    unmet = [match for match in matching.matches if match.writes and match.status != "matched"]
    kept = []
    for match in unmet:
        arguments = {change.path[0] for change in match.differences}
        went_wrong = match.step and (
            match.step.outcome.error or any(each.step is match.step for each in broken if each.rule.tools)
        )
        if match.number not in defects or went_wrong or len(arguments) > 1:
            return None
        if not (rule := defects[match.number]).argument or arguments == {rule.argument}:
            kept.append(rule.name)
    return kept[0] if kept and not matching.extra_writes else None


def fixes_of(trials: Iterable[tuple[str, FailureGroup | None]]) -> list[Fix]:
    """Ranks the groups of a run's trials, each given with its task's id. The agent's come first."""
    played = [(task_id, group) for task_id, group in trials if task_id]
    totals = Counter(task_id for task_id, _ in played)
    counts = Counter(group for _, group in played if group)
    points = dict.fromkeys(counts, 0.0)
    for task_id, group in played:
        if group:
            points[group] += 100 / len(totals) / totals[task_id]
    fixes = [Fix(group.name, group.blame, count, round(points[group], 6)) for group, count in counts.items()]
    return sorted(fixes, key=lambda fix: (list(BLAMES).index(fix.blame), -fix.points, fix.group))


def shifts(base: Iterable[Fix], new: Iterable[Fix]) -> list[Shift]:
    """The groups that cost two runs different points, from the one that grew most to the one that shrank most."""
    before, after = ({FailureGroup(fix.blame, fix.group): fix.points for fix in fixes} for fixes in (base, new))
    found = [Shift(each.name, each.blame, before.get(each, 0.0), after.get(each, 0.0)) for each in before | after]
    return sorted((each for each in found if each.growth), key=lambda each: (-each.growth, each.group))
