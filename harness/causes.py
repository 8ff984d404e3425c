"""Why a trial failed, in one sentence, computed from the checks that count."""

from typing import NamedTuple

from domains.changes import changes_of
from harness.grading import Grade
from harness.matching import Match, match_actions, records_of
from harness.replay import Step, last_turn
from harness.trajectory import INFRASTRUCTURE_ENDINGS, SCORING_ENDINGS, TRANSFER_TOOL, Trajectory
from harness.wording import clipped, contrast, listed, shown

CAUSES = {
    "wrong_argument": "Wrong argument",
    "missing_write": "Missing write",
    "extra_write": "Extra write",
    "fact_not_told": "Fact not told",
    "fault_not_fixed": "Fault not fixed",
    "wrong_transfer": "Wrong transfer",
    "limit_reached": "Limit reached",
    "infrastructure": "Infrastructure",
    "invalid_reply": "Invalid reply",
    "assertion_not_met": "Assertion not met",
    "not_judged": "Not judged",
    "bad_transcript": "Bad transcript",
}
_ENDINGS = {
    "max_steps": ("limit_reached", "The dialogue reached the limit on steps before anyone ended it."),
    "too_many_errors": ("limit_reached", "The trial reached the limit on tool errors."),
    "context_window_exceeded": ("limit_reached", "The dialogue outgrew a model's context window."),
    "timeout": ("limit_reached", "The trial reached its time limit."),
    "agent_error": ("invalid_reply", "The agent sent a reply that the dialogue does not allow."),
    "user_error": ("invalid_reply", "The simulated user sent a reply that the dialogue does not allow."),
}


class Cause(NamedTuple):
    kind: str
    sentence: str
    turn: int | None = None
    #: The expected action that it concerns, by its index in the task.
    action: int | None = None


def cause_of(grade: Grade) -> Cause | None:
    if grade.reward:
        return None
    if not grade.replay.is_sound:
        finding = next(each for each in grade.replay.findings if each.code == "bad_transcript")
        return Cause("bad_transcript", finding.message, finding.turn)
    if not grade.can_score:
        return cause_of_ending(grade.replay.trajectory)
    explain = {"DB": _state, "ENV_ASSERTION": _faults, "ACTION": _action, "COMMUNICATE": _fact, "NL_ASSERTION": _judge}
    return explain[grade.failed_checks[0]](grade)


def cause_of_ending(trajectory: Trajectory) -> Cause:
    assert trajectory.ending not in SCORING_ENDINGS
    kind, sentence = _ENDINGS.get(trajectory.ending, ("limit_reached", f"It was cut off ({trajectory.ending})."))
    if trajectory.ending in INFRASTRUCTURE_ENDINGS:
        error = (trajectory.error or "").strip().partition("\n")[0]
        kind, sentence = "infrastructure", f"The run itself failed{f': {clipped(error, 200)}' if error else '.'}"
    return Cause(kind, sentence, last_turn(trajectory))


def _who(side: str) -> str:
    return "The user" if side == "user" else "The agent"


def _named(name: str, arguments: dict[str, object]) -> str:
    ids = [value for key, value in arguments.items() if key.endswith("_id") and not key.startswith("payment")]
    return f"{name} on {clipped(ids[0], 40)}" if ids and isinstance(ids[0], str) else name


def _unexpected_transfer(grade: Grade) -> Step | None:
    if any(action.name == TRANSFER_TOOL for action in grade.expectation.task.actions):
        return None
    return next((step for step in grade.replay.steps if step.call.name == TRANSFER_TOOL), None)


def _state(grade: Grade) -> Cause:
    """Only writes to a record that ends up wrong can be the cause."""
    wrong = records_of(grade.differences)
    matching = match_actions(grade)
    outcomes = grade.expectation.outcomes
    unmet = [
        match
        for match in matching.matches
        if match.writes and match.status != "matched" and records_of(outcomes[match.number].edits) & wrong
    ]
    causes = [_wrong_argument(match, match.step) for match in unmet if match.step and match.differences]
    for step in matching.extra_writes:
        if records_of(step.outcome.edits) & wrong:
            named = _named(step.call.name, step.call.arguments)
            instead = next((match for match in unmet if match.status == "missing"), None)
            rest = f"where the task expects {_named(instead.action.name, instead.action.arguments)}" if instead else ""
            sentence = f"{_who(step.side)} called {named}, {rest or 'which the task does not expect'}."
            causes.append(Cause("extra_write", sentence, step.turn, instead.number if instead else None))
    if causes:
        return min(causes, key=lambda cause: cause.turn or 0)
    return _missing_write(grade, unmet[0]) if unmet else _wrong_order(grade)


def _wrong_argument(match: Match, step: Step) -> Cause:
    first, *others = match.differences
    given = "without" if first.kind == "removed" else "with"
    value = shown(first.before if first.kind == "removed" else first.after)
    expected = {"added": "which is not expected", "removed": "which is expected"}.get(first.kind)
    more = f" ({len(others)} more {'differs' if len(others) == 1 else 'differ'})" if others else ""
    sentence = (
        f"{_who(step.side)} called {step.call.name} {given} {clipped(first.label)} = {value}, "
        f"{expected or f'where {shown(first.before)} is expected'}{more}"
    )
    refusal = f", and the call failed: {clipped(step.outcome.output, 120)}" if step.outcome.error else ""
    return Cause("wrong_argument", f"{sentence}{refusal}.", step.turn, match.number)


def _missing_write(grade: Grade, match: Match) -> Cause:
    named = _named(match.action.name, match.action.arguments)
    if match.step:
        why = clipped(match.step.outcome.output, 120) if match.step.outcome.error else "it had another effect"
        return Cause("missing_write", f"The call to {named} did not do its work: {why}.", match.step.turn, match.number)
    if transfer := _unexpected_transfer(grade):
        sentence = f"The agent transferred the user, and never called {named}."
        return Cause("wrong_transfer", sentence, transfer.turn, match.number)
    return Cause("missing_write", f"{_who(match.action.requestor)} never called {named}.", None, match.number)


def _wrong_order(grade: Grade) -> Cause:
    change = changes_of(grade.differences)[0]
    writers = [step.turn for step in grade.replay.steps if change.path[:2] in records_of(step.outcome.edits)]
    detail = contrast(change, "in the expected state", "at the end")
    sentence = f"The expected calls were made, but their order leaves another state: {detail}."
    return Cause("wrong_argument", sentence, writers[-1] if writers else None)


def _faults(grade: Grade) -> Cause:
    expectation = grade.expectation
    faults = expectation.domain.faults(expectation.task)
    left = [fault.label for fault in faults if fault.fixable and not fault.is_fixed(grade.replay.state)]
    unmet = [item.label for item in grade.checks["ENV_ASSERTION"].items if not item.met]
    transfer = _unexpected_transfer(grade)
    if not faults:
        return Cause("assertion_not_met", f"The end state fails {listed(unmet, 2)}.")
    if not left or not all(fault.fixable for fault in faults):
        sentence = f"The end state fails {listed(unmet, 2)}{'' if left else ', though each fixable fault was fixed'}."
    else:
        ending = "when the agent transferred the user" if transfer else "at the end"
        sentence = f"{len(left)} of {len(faults)} faults still there {ending}: {listed(left, 4)}."
        sentence = sentence.replace("1 of 1 faults", "The fault was")
    return Cause("fault_not_fixed", sentence, transfer.turn if transfer else None)


def _action(grade: Grade) -> Cause:
    number = next(index for index, item in enumerate(grade.checks["ACTION"].items) if not item.met)
    action = grade.expectation.task.actions[number]
    if action.name == TRANSFER_TOOL:
        return Cause("wrong_transfer", "The task needs a transfer to a human, and the agent made none.", None, number)
    match = match_actions(grade).matches[number]
    return _wrong_argument(match, match.step) if match.step and match.differences else _missing_write(grade, match)


def _fact(grade: Grade) -> Cause:
    untold = [shown(item.label) for item in grade.checks["COMMUNICATE"].items if not item.met]
    return Cause("fact_not_told", f"The agent never told the user {listed(untold)}.")


def _judge(grade: Grade) -> Cause:
    if grade.awaits_judge:
        return Cause("not_judged", "It passes every other check, but lacks a judge's verdict on each assertion.")
    unmet = next(item.label for item in grade.checks["NL_ASSERTION"].items if not item.met)
    return Cause("assertion_not_met", f"The judge found this not met: {clipped(unmet, 240)}")
