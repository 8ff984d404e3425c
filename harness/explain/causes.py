"""Why a trial failed, in one sentence, computed from the checks that count."""

from collections import Counter
from contextlib import suppress

from domains.changes import changes_of
from domains.environment import SetupError
from domains.rules import TRANSFER_TOOL
from harness.explain.call_sentences import Cause as Cause
from harness.explain.call_sentences import (
    extra_write,
    missing_write,
    named,
    transfer_made,
    unexpected_transfer,
    unmet_action,
    who,
    wrong_argument,
)
from harness.explain.early_stops import left_while_accepting
from harness.explain.expected_calls import Match, Matching, match_actions, records_of
from harness.explain.field_writers import states_of
from harness.explain.violations import defects_of
from harness.replay.grading import Grade
from harness.replay.transcript import Step, last_turn
from harness.results.trajectory import FORFEITED, FUNCTION_FAILED, INFRASTRUCTURE_ENDINGS, SCORING_ENDINGS, Trajectory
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
    "forfeited": "Forfeited",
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
#: Repairs are tried out only on a trial with this many writes at most, as each replays them all.
_MAX_WRITES_TO_RETRY = 30


def cause_of(grade: Grade) -> Cause | None:
    if grade.reward:
        return None
    if not grade.replay.is_sound:
        finding = next(each for each in grade.replay.discrepancies if each.code == "bad_transcript")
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
    elif (trajectory.error or "").startswith(FORFEITED):
        kind, sentence = "forfeited", clipped(trajectory.error or "", 200)
    elif (trajectory.error or "").startswith(FUNCTION_FAILED):
        sentence = clipped(trajectory.error or "", 200)
    elif trajectory.refused:
        kind, sentence = "infrastructure", "The agent's provider kept refusing or filtering its reply."
    elif kind == "limit_reached":
        sentence = f"{sentence.removesuffix('.')}{_going_in_circles(trajectory)}."
    elif kind == "invalid_reply" and trajectory.messages:
        last = trajectory.messages[-1]
        if last.role in ("assistant", "user") and not last.calls and not (last.content or "").strip():
            sentence = f"{who(last.role)} sent an empty reply, with no text and no call, which ends a trial."
    return Cause(kind, sentence, last_turn(trajectory))


def _going_in_circles(trajectory: Trajectory) -> str:
    failed: Counter[str] = Counter()
    said: Counter[str] = Counter()
    names: dict[str, str] = {}
    for message in trajectory.messages:
        names.update((call.id, call.name) for call in message.calls)
        if message.error:
            failed[names.get(message.call_id, "a call")] += 1
        elif message.role == "assistant" and message.content:
            said[message.content] += 1
    for counts, sentence in ((failed, "; {} failed {} times"), (said, "; the agent said “{}” {} times")):
        for what, times in counts.most_common(1):
            if times >= 3:
                return sentence.format(clipped(what, 60), times)
    return ""


def _state(grade: Grade) -> Cause:
    """Explains a wrong end state. Only writes to a record that ends up wrong can be the cause."""
    wrong = records_of(grade.differences)
    matching = match_actions(grade)
    outcomes = grade.expectation.outcomes
    unmet = [
        match
        for match in matching.matches
        if match.writes and match.status != "matched" and records_of(outcomes[match.number].edits) & wrong
    ]
    causes = [wrong_argument(match, match.step) for match in unmet if match.step and match.differences]
    for step in matching.extra_writes:
        if records_of(step.outcome.edits) & wrong:
            causes.append(extra_write(step, [match for match in unmet if match.status == "missing"], grade, matching))
    if causes:
        return min(causes, key=lambda cause: cause.turn or 0)
    if not unmet:
        return _wrong_order(grade, matching)
    # A write that the policy forbids is the last that an agent should be told it left out.
    forbidden = {each.step.turn for each in defects_of(grade.expectation) if not each.rule.argument}
    return missing_write(grade, min(unmet, key=lambda match: match.number in forbidden), others=len(unmet) - 1)


def _wrong_order(grade: Grade, matching: Matching) -> Cause:
    change = changes_of(grade.differences)[0]
    writers = [step.turn for step in grade.replay.steps if change.path[:2] in records_of(step.outcome.edits)]
    detail = contrast(change, "in the expected state", "at the end")
    turn = writers[-1] if writers else None
    made = [match.step.result_turn for match in matching.matches if match.writes and match.step]
    if made != sorted(made):
        sentence = f"The expected writes were made in another order, which leaves another state: {detail}."
        return Cause("wrong_argument", sentence, turn, group="writes in another order")
    return Cause("wrong_argument", f"The end state differs: {detail}.", turn, group="another end state")


def _faults(grade: Grade) -> Cause:
    faults = grade.expectation.domain.faults(grade.expectation.task)
    left = [f"“{fault.label}”" for fault in faults if fault.fixable and not fault.is_fixed(grade.replay.state)]
    # With a fault that cannot be fixed, the assertions ask for the trouble to remain.
    if left and all(fault.fixable for fault in faults):
        return _unfixed(grade, left, len(faults))
    for fault in (fault for fault in faults if not fault.fixable and fault.is_fixed(grade.replay.state)):
        if step := next((step for step, state in states_of(grade) if fault.is_fixed(state)), None):
            called = named(step.call.name, step.call.arguments)
            sentence = f"{who(step.side)} called {called}, and cleared a fault that is for a human: “{fault.label}”."
            group = f"{step.call.name} on a fault that is for a human"
            return Cause("extra_write", sentence, step.turn, group=group, step=step)
    if repair := _one_repair(grade):
        return repair
    unmet = [item.label for item in grade.checks["ENV_ASSERTION"].items if not item.met]
    group = f"{unmet[0].partition('(')[0]} not met"
    return Cause("assertion_not_met", f"The end state fails {listed(unmet, 2)}.", group=group)


def _unfixed(grade: Grade, left: list[str], total: int) -> Cause:
    """Names the faults left, and a repair that the agent got wrong, such as one made on another line."""
    transfer = unexpected_transfer(grade)
    share = "The fault" if total == 1 else f"{len(left)} of {total} faults"
    when = "when the agent transferred the user" if transfer else "at the end"
    sentence = f"{share} {'was' if len(left) == 1 else 'were'} still there {when}: {listed(left, 3)}."
    cause = Cause("fault_not_fixed", sentence, transfer.turn if transfer else None, group=f"{left[0]} left unfixed")
    # Matching is the dearest part of an explanation, and most trials have no such slip.
    expected = [(action.name, action.arguments) for action in grade.expectation.task.actions]
    made = (step.call for step in grade.replay.steps if step.side == "assistant" and step.outcome.edits)
    may_have_slip = any(call.name in dict(expected) and (call.name, call.arguments) not in expected for call in made)
    for match in match_actions(grade).matches if may_have_slip else []:
        if match.step and match.differences and match.action.requestor == "assistant":
            slip = wrong_argument(match, match.step)
            sentence += f" At turn {slip.turn}, the {slip.sentence.removeprefix('The ')}"
            return cause._replace(sentence=sentence, group=slip.group, step=slip.step)
    return cause


def _one_repair(grade: Grade) -> Cause | None:
    """Finds a write that, if it were corrected, added or left out, would make every assertion hold."""
    writes = [step for step in grade.replay.steps if step.outcome.edits]
    matching = match_actions(grade)
    unmet = [match for match in matching.matches if match.writes and match.status != "matched"]
    if len(writes) + len(unmet) > _MAX_WRITES_TO_RETRY:
        return None

    def holds(without: Step | None, added: Match | None) -> bool:
        environment = grade.expectation.environment(solo=grade.replay.environment.solo)
        for step in writes:
            if step is not without:
                environment.call(step.side, step.call.name, step.call.arguments)
        if added:
            environment.solo = False
            environment.call(added.action.requestor, added.action.name, added.action.arguments)
        with suppress(SetupError):
            return all(map(environment.holds, grade.expectation.task.criteria.env_assertions or []))
        return False

    for match in unmet:
        if holds(match.step, match):
            return unmet_action(grade, match)
    return next((extra_write(step, [], grade, matching) for step in matching.extra_writes if holds(step, None)), None)


def _action(grade: Grade) -> Cause:
    number = next(index for index, item in enumerate(grade.checks["ACTION"].items) if not item.met)
    action = grade.expectation.task.actions[number]
    if action.name == TRANSFER_TOOL and not transfer_made(grade):
        trajectory, turn, what = grade.replay.trajectory, None, ", and the agent made none."
        if left_while_accepting(trajectory, action):
            turn = len(trajectory.messages) - 2
            what = ". The agent offered one, and the user ended the trial while accepting, before it could be made."
        return Cause("wrong_transfer", f"The task needs a transfer to a human{what}", turn, number, "no transfer")
    return unmet_action(grade, match_actions(grade).matches[number])


def _fact(grade: Grade) -> Cause:
    untold = [shown(item.label) for item in grade.checks["COMMUNICATE"].items if not item.met]
    return Cause("fact_not_told", f"The agent had to tell the user {listed(untold)}, and never did.")


def _judge(grade: Grade) -> Cause:
    if grade.awaits_judge:
        return Cause("not_judged", "It passes every other check, but lacks a judge's verdict on each assertion.")
    unmet = next(item.label for item in grade.checks["NL_ASSERTION"].items if not item.met)
    return Cause("assertion_not_met", f"The judge found this not met: {clipped(unmet, 240)}")
