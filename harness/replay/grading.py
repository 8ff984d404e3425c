"""The five checks, and the reward that is their product."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from domains.environment import SetupError, WorkLimitError
from domains.state import Edit
from domains.tasks import Action, Check
from harness.replay.expectation import Expectation, expect, tells
from harness.replay.transcript import Replay, replay
from harness.replay.unwrapping import unwrapped_replay
from harness.results.limits import LimitError
from harness.results.trajectory import SCORING_ENDINGS, JudgeVerdict, ToolCall, Trajectory
from harness.wording import shown


class Item(NamedTuple):
    """One assertion, action or fact of a check. `met` is None where nobody gave a verdict."""

    label: str
    met: bool | None
    turn: int | None = None
    note: str | None = None


class CheckResult(NamedTuple):
    name: Check
    #: Whether it is in the task's reward basis. Other checks are only shown.
    counts: bool
    passed: bool | None
    items: list[Item]


@dataclass
class Grade:
    expectation: Expectation
    replay: Replay
    checks: dict[Check, CheckResult]
    #: Records whose end state is not the expected one: expected as `before`, actual as `after`.
    differences: list[Edit]

    @property
    def can_score(self) -> bool:
        return self.replay.trajectory.ending in SCORING_ENDINGS and self.replay.is_sound

    @property
    def failed_checks(self) -> list[Check]:
        return [check.name for check in self.checks.values() if check.counts and not check.passed]

    @property
    def reward(self) -> float:
        return float(self.can_score and not self.failed_checks)

    @property
    def awaits_judge(self) -> bool:
        """Whether only missing verdicts stand between this trial and a pass."""
        return self.can_score and self.failed_checks == ["NL_ASSERTION"] and self.checks["NL_ASSERTION"].passed is None


def grade(trajectory: Trajectory, expectation: Expectation, *, solo: bool = False) -> Grade:
    if trajectory.task:
        expectation = expect(expectation.domain, trajectory.task)
    remote = expectation.domain.remote
    try:
        played = replay(trajectory, expectation.environment(solo=solo))
    except WorkLimitError as error:
        trial = f"Trial {trajectory.trial} of task {shown(trajectory.task_id)}"
        raise LimitError(f"{trial} is too long to replay: {error}.") from None
    graded = grade_played(played, expectation)
    if graded.reward and trajectory.claimed_reward == 0:
        variant = expectation.domain.unseen_variant({step.call.name for step in played.steps})
        if variant:
            variant(played.state)
            played.state.commit()
            return grade_played(played, expectation)
    return replace(graded, replay=unwrapped_replay(played), expectation=expectation.unwrapped) if remote else graded


def grade_played(played: Replay, expectation: Expectation) -> Grade:
    """Grades calls that have been run, whether by a replay or by the live dialogue itself."""
    trajectory = played.trajectory
    differences = expectation.end.compare(played.state)
    basis = expectation.task.basis
    itemised: dict[Check, list[Item]] = {
        "ENV_ASSERTION": _assertions(expectation, played),
        "ACTION": _actions(expectation, played),
        "COMMUNICATE": _facts(expectation, trajectory),
        "NL_ASSERTION": _judged(expectation.task.criteria.nl_assertions or [], trajectory.verdicts),
    }
    state_matches = not (differences and expectation.checks_state)
    checks: dict[Check, CheckResult] = {"DB": CheckResult("DB", "DB" in basis, state_matches, [])}
    for name, items in itemised.items():
        unknown = any(item.met is None for item in items)
        checks[name] = CheckResult(name, name in basis, None if unknown else all(item.met for item in items), items)
    return Grade(expectation, played, checks, differences)


def _assertions(expectation: Expectation, played: Replay) -> list[Item]:
    items = []
    environment = played.environment.fork()
    for assertion in expectation.task.criteria.env_assertions or []:
        arguments = ", ".join(f"{name}={shown(value)}" for name, value in assertion.arguments.items())
        label = f"{'' if assertion.assert_value else 'not '}{assertion.func_name}({arguments})"
        try:
            items.append(Item(label, environment.holds(assertion), note=assertion.message))
        except SetupError as error:
            items.append(Item(label, False, note=f"It cannot be checked: {error}."))
    return items


def is_call_of(action: Action, call: ToolCall) -> bool:
    if call.name != action.name:
        return False
    compared = call.arguments if action.compare_args is None else action.compare_args
    given, wanted = call.arguments, action.arguments
    return all((key in given) == (key in wanted) and given.get(key) == wanted.get(key) for key in compared)


def _actions(expectation: Expectation, played: Replay) -> list[Item]:
    turns = (
        (action, next((step.turn for step in played.steps if is_call_of(action, step.call)), None))
        for action in expectation.task.actions
    )
    return [Item(action.name, turn is not None, turn) for action, turn in turns]


def _facts(expectation: Expectation, trajectory: Trajectory) -> list[Item]:
    facts = expectation.task.criteria.communicate_info or []
    only_received = not expectation.domain.rules.text_beside_calls_counts
    said = [
        (turn, message.content)
        for turn, message in enumerate(trajectory.messages if facts else [])
        if message.role == "assistant" and message.content and not (only_received and message.calls)
    ]
    turns = ((fact, next((turn for turn, content in said if tells(content, fact)), None)) for fact in facts)
    return [Item(fact, turn is not None, turn) for fact, turn in turns]


def _judged(assertions: list[str], verdicts: list[JudgeVerdict]) -> list[Item]:
    """Each assertion with its verdict: matched by text where it can be, and else by order, as judges reword them."""
    by_text = {verdict.nl_assertion.strip(): verdict for verdict in verdicts}
    if len(verdicts) != len(assertions) or len(by_text) < len({assertion.strip() for assertion in assertions}):
        return [Item(assertion, None) for assertion in assertions]
    if len(by_text) == len(verdicts) and all(assertion.strip() in by_text for assertion in assertions):
        verdicts = [by_text[assertion.strip()] for assertion in assertions]
    return [
        Item(assertion, verdict.met, note=verdict.justification)
        for assertion, verdict in zip(assertions, verdicts, strict=True)
    ]
