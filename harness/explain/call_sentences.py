"""A cause of failure, and the sentences for those that lie in one call: made wrongly, never made, or made unasked."""

from typing import Any, NamedTuple

from domains.changes import Change
from domains.rules import TRANSFER_TOOL
from domains.state import canonical
from harness.explain.expected_calls import OWNER_KEYS, Match, records_of, target_key
from harness.replay.grading import Grade
from harness.replay.transcript import Step
from harness.wording import clipped, counted, listed, shown


class Cause(NamedTuple):
    kind: str
    sentence: str
    turn: int | None = None
    #: The expected action that it concerns, by its index in the task.
    action: int | None = None


def who(side: str) -> str:
    return "The user" if side == "user" else "The agent"


def named(name: str, arguments: dict[str, object]) -> str:
    key = target_key(arguments)
    if key is None or not isinstance(target := arguments[key], str):
        return name
    return f"{name} {'for' if key in OWNER_KEYS else 'on'} {clipped(target, 40)}"


def unexpected_transfer(grade: Grade) -> Step | None:
    if any(action.name == TRANSFER_TOOL for action in grade.expectation.task.actions):
        return None
    return next((step for step in grade.replay.steps if step.call.name == TRANSFER_TOOL), None)


def unmet_action(grade: Grade, match: Match) -> Cause:
    return wrong_argument(match, match.step) if match.step and match.differences else missing_write(grade, match)


def extra_write(step: Step, missing: list[Match], grade: Grade) -> Cause:
    """Words a write that the task does not expect.

    A missing write to the same record is what should have been done instead. Any other is a second mistake.
    """
    written, outcomes = records_of(step.outcome.edits), grade.expectation.outcomes
    rival = next((match for match in missing if records_of(outcomes[match.number].edits) & written), None)
    absent = rival or next(iter(missing), None)
    rest = "which the task does not expect"
    if absent:
        expected = named(absent.action.name, absent.action.arguments)
        rest = f"where the task expects {expected}" if rival else f"{rest}, and never called {expected}"
    sentence = f"{who(step.side)} called {named(step.call.name, step.call.arguments)}, {rest}."
    return Cause("extra_write", sentence, step.turn, absent.number if absent else None)


def wrong_argument(match: Match, step: Step) -> Cause:
    expected, given = match.action.arguments, step.call.arguments
    reordered = {name for name in expected if _is_reordered(expected[name], given.get(name))}
    # Tools often ignore order, a key of no use to them, and how a number is written.
    real = [change for change in match.differences if change.path[0] not in reordered and not _is_cosmetic(change)]
    if real or not reordered:
        first, *others = real or match.differences
        more = f" ({counted(len(others), 'more difference')})" if others else ""
        what = _mistake(first) + more
    else:
        what = f"with {listed(sorted(reordered))} in another order than expected"
    called = named(step.call.name, given)
    called = called if called == named(step.call.name, expected) else step.call.name
    refusal = f", and the call failed: {_refusal(step)}" if step.outcome.error else ""
    return Cause("wrong_argument", f"{who(step.side)} called {called} {what}{refusal}.", step.turn, match.number)


def _is_reordered(expected: Any, given: Any) -> bool:
    are_lists = isinstance(expected, list) and isinstance(given, list)
    return are_lists and expected != given and sorted(map(canonical, expected)) == sorted(map(canonical, given))


def _is_cosmetic(change: Change) -> bool:
    if change.kind == "changed":
        return bool(change.before == change.after)
    return len(change.path) > 1 and isinstance(change.path[-1], str)


def _mistake(change: Change) -> str:
    label, holder = clipped(change.label), clipped(change._replace(path=change.path[:-1]).label)
    in_list = isinstance(change.path[-1], int)
    if change.kind == "added":
        return f"with an extra {shown(change.after)} in {holder}" if in_list else f"with an unexpected {label}"
    if change.kind == "removed":
        return f"without {shown(change.before)} in {holder}" if in_list else f"without {label} = {shown(change.before)}"
    return f"with {label} = {shown(change.after)}, where {shown(change.before)} is expected"


def _refusal(step: Step) -> str:
    return clipped(step.outcome.output.removeprefix("Error: ").rstrip("."), 120)


def missing_write(grade: Grade, match: Match, others: int = 0) -> Cause:
    called = named(match.action.name, match.action.arguments)
    more = f" ({counted(others, 'more write')} missing)" if others else ""
    if match.step:
        why = f"failed: {_refusal(match.step)}" if match.step.outcome.error else "did not have the expected effect"
        return Cause("missing_write", f"The call to {called} {why}{more}.", match.step.turn, match.number)
    if transfer := unexpected_transfer(grade):
        sentence = f"The agent transferred the user, and never called {called}{more}."
        return Cause("wrong_transfer", sentence, transfer.turn, match.number)
    return Cause("missing_write", f"{who(match.action.requestor)} never called {called}{more}.", None, match.number)
