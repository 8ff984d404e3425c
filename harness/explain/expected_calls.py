"""Sets a task's expected actions against the calls that a trial made."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from domains.changes import Change, diff
from domains.state import Edit, RecordKey, same
from domains.tasks import Action
from harness.replay.grading import Grade
from harness.replay.transcript import Step

OWNER_KEYS = ("user_id", "customer_id")


class Match(NamedTuple):
    number: int
    action: Action
    #: Whether the action changes the state.
    writes: bool
    #: `different`: that tool was called with other arguments. `refused`: the right call was made, and failed.
    status: Literal["matched", "different", "refused", "missing"]
    step: Step | None = None
    #: For `different`: expected arguments as `before`, and given ones as `after`.
    differences: tuple[Change, ...] = ()


class Matching(NamedTuple):
    matches: list[Match]
    #: Calls that changed the state and stand for no expected action.
    extra_writes: list[Step]

    @property
    def by_result_turn(self) -> dict[int, Match]:
        return {match.step.result_turn: match for match in self.matches if match.step}


def records_of(edits: list[Edit]) -> set[RecordKey]:
    return {(edit.table, edit.key) for edit in edits}


def match_actions(grade: Grade) -> Matching:
    """Finds the call that stands for each expected action, and the writes that stand for none.

    Each call stands for one action at most. Exact calls are taken first, so that a near miss cannot claim one.
    """
    actions, outcomes = grade.expectation.task.actions, grade.expectation.outcomes
    free = {step.result_turn: step for step in grade.replay.steps}
    found: dict[int, Match] = {}

    def settle(number: int, status: Literal["matched", "different", "refused"], step: Step) -> None:
        action = actions[number]
        differences = tuple(diff(action.arguments, step.call.arguments)) if status == "different" else ()
        if status == "different" and not differences and step.outcome.error:
            # A call can fail and still write, as to a log.
            status = "refused"
        found[number] = Match(number, action, _writes(grade, number), status, step, differences)
        del free[step.result_turn]

    def candidates(number: int) -> list[Step]:
        return [] if number in found else [step for step in free.values() if step.call.name == actions[number].name]

    for number, (action, outcome) in enumerate(zip(actions, outcomes, strict=True)):
        exact = []
        for step in candidates(number):
            # Only the comparison of end states tells 2 from 2.0.
            equal = "DB" not in grade.expectation.task.basis and action.arguments == step.call.arguments
            is_same_call = (equal or _is_exact(action, step)) and step.outcome.error <= outcome.error
            if is_same_call or (outcome.edits and _same_edits(step.outcome.edits, outcome.edits)):
                exact.append(step)
        if len(exact) == 1:
            settle(number, "matched", exact[0])
        elif exact:
            # Of equal calls, the one that comes after what is expected before it on its record is the expected one.
            written = records_of(outcome.edits)
            prior = [each.step for each in found.values() if records_of(outcomes[each.number].edits) & written]
            due = max((step.result_turn for step in prior if step), default=0)
            settle(number, "matched", next((step for step in exact if step.result_turn > due), exact[0]))
    # A write to the same record is the likelier attempt, so those are paired before writes to other records.
    unmatched_writes = [number for number, outcome in enumerate(outcomes) if outcome.edits and number not in found]
    for same_record in (True, False):
        for number in unmatched_writes:
            attempts = [step for step in candidates(number) if step.outcome.edits]
            if same_record:
                attempts = [step for step in attempts if same_target(actions[number], step)]
            else:
                # A second call on a record that the task does expect it on is no attempt at another record.
                alike = [action for action in actions if action.name == actions[number].name] if attempts else []
                attempts = [step for step in attempts if not any(same_target(action, step) for action in alike)]
            if attempts:
                settle(number, "different", min(attempts, key=lambda step: distance(actions[number], step)))
    for number in unmatched_writes:
        if in_vain := [step for step in candidates(number) if _is_vain_attempt(step, actions[number], actions)]:
            step = min(reversed(in_vain), key=lambda step: distance(actions[number], step))
            settle(number, "refused" if _is_exact(actions[number], step) else "different", step)

    matches = [
        found.get(number) or Match(number, action, _writes(grade, number), "missing")
        for number, action in enumerate(actions)
    ]
    return Matching(matches, [step for step in free.values() if step.outcome.edits])


def _is_vain_attempt(step: Step, action: Action, actions: list[Action]) -> bool:
    """Whether a call on the action's record failed, or set what was there already without repeating an action."""
    if not same_target(action, step):
        return False
    is_repeat = any(each.name == step.call.name and _is_exact(each, step) for each in actions)
    return step.outcome.error or not (step.outcome.edits or is_repeat)


def _writes(grade: Grade, number: int) -> bool:
    """Whether an expected action changes the state.

    The reference runs expected actions unsynchronised, so a user's write that waits on the carrier shows no edit.
    """
    expectation = grade.expectation
    action, user_tools = expectation.task.actions[number], expectation.domain.user_tools
    tool = user_tools.tools.get(action.name) if user_tools else None
    return bool(expectation.outcomes[number].edits or (tool and tool.kind == "write"))


def _is_exact(action: Action, step: Step) -> bool:
    keys = action.arguments | step.call.arguments if action.compare_args is None else action.compare_args
    # A summary is free text, and no part of the state.
    return all(same(action.arguments.get(key), step.call.arguments.get(key)) for key in keys if key != "summary")


def _same_edits(ours: list[Edit], theirs: list[Edit]) -> bool:
    return len(ours) == len(theirs) and all(same(a.after, b.after) for a, b in zip(ours, theirs, strict=True))


def target_key(arguments: Iterable[str]) -> str | None:
    """The argument that holds the id of what a call acts on. A record's own id says more than its owner's."""
    ids = [key for key in arguments if key.endswith("_id") and not key.startswith("payment")]
    return min(ids, key=lambda key: key in OWNER_KEYS, default=None)


def same_target(action: Action, step: Step) -> bool:
    target = target_key(action.arguments)
    return target is None or action.arguments[target] == step.call.arguments.get(target)


def distance(action: Action, step: Step) -> int:
    return sum(1 for _ in diff(action.arguments, step.call.arguments))
