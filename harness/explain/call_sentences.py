"""A cause of failure, and the sentences for those that lie in one call: made wrongly, never made, or made unasked.

One call may stand for one expected action only. So before a sentence says "does not expect" or "never called", it
looks at every action and every call of that tool on that record.
"""

from typing import NamedTuple

from domains.rules import TRANSFER_TOOL
from harness.explain.arguments import hallmark, mistake_in
from harness.explain.expected_calls import OWNER_KEYS, Match, Matching, distance, records_of, same_target, target_key
from harness.replay.grading import Grade
from harness.replay.transcript import Step
from harness.wording import clipped, counted, listed

_ORDINALS = ("first", "second", "third", "fourth", "fifth")


class Cause(NamedTuple):
    kind: str
    sentence: str
    turn: int | None = None
    #: The expected action that it concerns, by its index in the task.
    action: int | None = None
    #: What it has in common with other trials' causes, by tool and argument. Empty where its kind says all.
    group: str = ""
    #: The call that was made wrongly, or should not have been.
    step: Step | None = None


def who(side: str) -> str:
    return "The user" if side == "user" else "The agent"


def named(name: str, arguments: dict[str, object]) -> str:
    key = target_key(arguments)
    if key is None or not isinstance(target := arguments[key], str):
        return name
    return f"{name} {'for' if key in OWNER_KEYS else 'on'} {clipped(target, 40)}"


def transfer_made(grade: Grade) -> Step | None:
    made = (step for step in grade.replay.steps if step.call.name == TRANSFER_TOOL and not step.outcome.error)
    return next(made, None)


def unexpected_transfer(grade: Grade) -> Step | None:
    expected = any(action.name == TRANSFER_TOOL for action in grade.expectation.task.actions)
    return None if expected else transfer_made(grade)


def unmet_action(grade: Grade, match: Match) -> Cause:
    return wrong_argument(match, match.step) if match.step and match.differences else missing_write(grade, match)


def extra_write(step: Step, missing: list[Match], grade: Grade, matching: Matching) -> Cause:
    """Words a write that stands for no expected action.

    A missing write to the same record is what should have been done instead. Any other is a second mistake.
    """
    name = step.call.name
    called = f"{who(step.side)} called {named(name, step.call.arguments)}"
    written, outcomes = records_of(step.outcome.edits), grade.expectation.outcomes
    rival = next((match for match in missing if records_of(outcomes[match.number].edits) & written), None)
    absent = rival or next(iter(missing), None)
    group = f"{name} when none is expected"
    if twins := [each for each in matching.matches if each.action.name == name and same_target(each.action, step)]:
        if writing := [each for each in twins if each.writes]:
            how, group = _one_too_many(step, writing, grade, matching)
        else:
            how = _in_place_of_no_change(step, twins, grade)
        also = f" {who(absent.action.requestor)} also {_omission(grade, absent)}." if absent else ""
        sentence = f"{called} {how}.{also}"
    elif rival:
        sentence = f"{called}, where the task expects {named(rival.action.name, rival.action.arguments)}."
    elif absent and absent.action.requestor == step.side:
        sentence = f"{called}, which the task does not expect, and {_omission(grade, absent)}."
    else:
        sentence = f"{called}, which the task does not expect."
    return Cause("extra_write", sentence, step.turn, absent.number if absent else None, group, step)


def _in_place_of_no_change(step: Step, twins: list[Match], grade: Grade) -> str:
    """Words for a write that the task lists only in a form that has no effect."""
    twin = min(twins, key=lambda each: distance(each.action, step))
    mistake = mistake_in(step.call.arguments, twin.action.arguments)
    fate = "is refused by the tool" if grade.expectation.outcomes[twin.number].error else "changes nothing"
    made = mistake.words if mistake else "and it took effect"
    return f"{made}. The expected call {fate}, so the task expects no such change"


def _one_too_many(step: Step, twins: list[Match], grade: Grade, matching: Matching) -> tuple[str, str]:
    """Words and a group for a write of a kind that the task does expect, though not so often."""
    name, twin = step.call.name, min(twins, key=lambda each: distance(each.action, step))
    repeated = f"{name} more often than expected"
    if len(twins) > 1 or twin.status != "matched" or not twin.step:
        made = [each for each in _calls_like(grade, twin) if not each.outcome.error]
        return f"{_times(len(made))}, at {_turns(made)}, and the task expects it {_times(len(twins))}", repeated
    mistake, right = mistake_in(step.call.arguments, twin.action.arguments), twin.step
    if right.result_turn < step.result_turn:
        again = f"again, {mistake.words.partition(', where ')[0]}" if mistake else "again"
        return f"{again}. The task expects only the call at turn {right.turn}", repeated
    redone = f"The expected call followed at turn {right.turn}"
    if mistake:
        return f"{mistake.words}. {redone}", f"{name} with the wrong {mistake.argument}"
    for first in matching.matches[: twin.number]:
        if (
            (due := first.step)
            and step.result_turn < due.result_turn < right.result_turn
            and _share_a_record(due, step)
        ):
            before = f"before {named(due.call.name, due.call.arguments)} at turn {due.turn}"
            return f"too early, {before}, and then again. The task expects it once, after that", f"{name} too early"
    return f"and did so again at turn {right.turn}. The task expects it once", repeated


def _share_a_record(one: Step, other: Step) -> bool:
    return bool(records_of(one.outcome.edits) & records_of(other.outcome.edits))


def wrong_argument(match: Match, step: Step) -> Cause:
    name, expected, given = step.call.name, match.action.arguments, step.call.arguments
    argument, what = mistake_in(given, expected) or ("argument", "with other arguments than expected")
    called = named(name, given) if named(name, given) == named(name, expected) else name
    refusal = f", and the call failed: {_refusal(step)}" if step.outcome.error else ""
    sentence = f"{who(step.side)} called {called} {what}{refusal}."
    return Cause("wrong_argument", sentence, step.turn, match.number, f"{name} with the wrong {argument}", step)


def _refusal(step: Step) -> str:
    return clipped(step.outcome.output.removeprefix("Error: ").rstrip("."), 120)


def missing_write(grade: Grade, match: Match, others: int = 0) -> Cause:
    name, side = match.action.name, match.action.requestor
    more = f" ({counted(others, 'more write')} missing)" if others else ""
    if match.step:
        why = f"failed: {_refusal(match.step)}" if match.step.outcome.error else "did not have the expected effect"
        sentence = f"The call to {named(name, match.action.arguments)} {why}{more}."
        return Cause("missing_write", sentence, match.step.turn, match.number, f"{name} that did not take effect")
    omission = f"{_omission(grade, match)}{more}."
    if transfer := unexpected_transfer(grade):
        sentence = f"The agent transferred the user, {'who' if side == 'user' else 'and'} {omission}"
        return Cause("wrong_transfer", sentence, transfer.turn, match.number, f"a transfer in place of {name}")
    return Cause("missing_write", f"{who(side)} {omission}", None, match.number, f"{name} left out")


def _omission(grade: Grade, match: Match) -> str:
    """What its side did not do, for an action that no call stands for."""
    action, calls = match.action, _calls_like(grade, match)
    called = named(action.name, action.arguments)
    if not calls:
        return f"never called {called}"
    lacking = hallmark(action.arguments, [each.call.arguments for each in calls])
    alike = [at for at, each in enumerate(grade.expectation.task.actions) if named(each.name, each.arguments) == called]
    made = f"called {called} at {_turns(calls)}"
    if 1 < len(alike) <= len(_ORDINALS):
        which = f"the {_ORDINALS[alike.index(match.number)]} of the {len(alike)} such calls that the task expects"
        return f"{made}, but skipped {which}{f', {lacking}' if lacking else ''}"
    return f"{made}, but never {lacking or 'as the task expects'}"


def _calls_like(grade: Grade, match: Match) -> list[Step]:
    action = match.action
    return [step for step in grade.replay.steps if step.call.name == action.name and same_target(action, step)]


def _times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")


def _turns(steps: list[Step]) -> str:
    turns = [str(turn) for turn in dict.fromkeys(step.turn for step in steps)]
    return f"turn{'s' if turns[1:] else ''} {listed(turns)}"
