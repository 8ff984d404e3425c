"""Runs every call of a transcript again, and compares every output."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from domains.changes import Change, diff
from domains.domain import Domain
from domains.environment import Environment, Outcome
from domains.rules import STOP, TRANSFER_TOOL
from domains.state import State
from domains.tasks import Side
from harness.replay.numbers import with_points
from harness.replay.python_errors import could_be_pythons
from harness.results.trajectory import SCORING_ENDINGS, Message, ToolCall, Trajectory
from harness.wording import clipped, contrast

#: After one output differs, later ones often do too, and add nothing.
MAX_DISCREPANCIES_OF_A_KIND = 5


class Step(msgspec.Struct, frozen=True):
    """One call that ran. `turn` is the message that made it, and `result_turn` the one that answered it."""

    turn: int
    result_turn: int
    side: Side
    call: ToolCall
    outcome: Outcome


class Discrepancy(NamedTuple):
    """A place where a transcript and its replay disagree. `code` is that of the finding which it gives."""

    code: str
    message: str
    turn: int | None


@dataclass
class Replay:
    trajectory: Trajectory
    environment: Environment
    steps: list[Step] = field(default_factory=list)
    discrepancies: list[Discrepancy] = field(default_factory=list)

    @property
    def state(self) -> State:
        return self.environment.state

    @property
    def is_sound(self) -> bool:
        """Whether the transcript is a dialogue that could have taken place."""
        return all(each.code != "bad_transcript" for each in self.discrepancies)

    def has_room_for(self, code: str) -> bool:
        return sum(each.code == code for each in self.discrepancies) < MAX_DISCREPANCIES_OF_A_KIND

    def report(self, code: str, message: str, turn: int | None) -> None:
        if self.has_room_for(code):
            self.discrepancies.append(Discrepancy(code, message, turn))


def replay(trajectory: Trajectory, environment: Environment) -> Replay:
    result = Replay(trajectory, environment)
    messages = trajectory.messages
    for turn, result_turn, call in _answered_calls(result):
        side: Side = "user" if messages[turn].role == "user" else "assistant"
        recorded = messages[result_turn]
        outcome = _run(result, side, call, recorded, result_turn)
        if recorded.error != outcome.error and outcome.output == recorded.content:
            how = "as an error, and the call succeeds" if recorded.error else "as a success, and the call fails"
            result.report("output_differs", f"The output of {clipped(call.name)} is marked {how}.", result_turn)
        result.steps.append(Step(turn, result_turn, side, call, outcome))
    _check_ending(result)
    return result


def _answered_calls(result: Replay) -> Iterator[tuple[int, int, ToolCall]]:
    """Pairs each call with its result, among those that directly follow its message."""
    messages = result.trajectory.messages
    turn = 0
    while turn < len(messages):
        if not messages[turn].calls and messages[turn].role != "tool":
            turn += 1
            continue
        calls = messages[turn].calls if messages[turn].role in ("assistant", "user") else []
        end = turn if messages[turn].role == "tool" else turn + 1
        answers: dict[str, deque[int]] = {}
        while end < len(messages) and messages[end].role == "tool":
            answers.setdefault(messages[end].call_id, deque()).append(end)
            end += 1
        for call in calls:
            if waiting := answers.get(call.id):
                yield turn, waiting.popleft(), call
            elif end < len(messages) or result.trajectory.ending in SCORING_ENDINGS:
                result.report("bad_transcript", f"The call to {clipped(call.name)} has no result.", turn)
        for waiting in answers.values():
            for stray in waiting:
                result.report("bad_transcript", "This tool result answers no call.", stray)
        turn = end


def _run(result: Replay, side: Side, call: ToolCall, answer: Message, turn: int) -> Outcome:
    domain, state, recorded = result.environment.domain, result.environment.state.fork(), answer.content or ""
    as_recorded = Outcome(recorded, [], answer.error) if domain.remote else None
    outcome = result.environment.call(side, call.name, call.arguments, recorded=as_recorded, likely=recorded)
    if outcome.output == recorded:
        return outcome
    before = result.environment.fork(state)
    # An output is text, so it keeps the 2.0 that a rewritten file's arguments have lost.
    for arguments in with_points(call.arguments):
        retry = before.fork()
        variant = retry.call(side, call.name, arguments)
        if variant.output == recorded:
            result.environment = retry
            return variant
    if _agrees(domain, call, outcome, recorded):
        return outcome
    for hints in domain.replay_variants(call.name, recorded):
        retry = before.fork()
        variant = retry.call(side, call.name, call.arguments, hints=hints)
        if _agrees(domain, call, variant, recorded):
            result.environment = retry
            return variant
    if result.has_room_for("output_differs"):
        change = _first_difference(_parsed(outcome.output), _parsed(recorded))
        detail = contrast(change or Change((), outcome.output, recorded), "in the replay", "in the file")
        result.report("output_differs", f"The output of {clipped(call.name)} differs: {detail}.", turn)
    return outcome


def _agrees(domain: Domain, call: ToolCall, outcome: Outcome, recorded: str) -> bool:
    if outcome.output == recorded:
        return True
    if not outcome.exact:
        kits = [kit for kit in (domain.agent_tools, domain.user_tools) if kit]
        return could_be_pythons(recorded, outcome.output, call, kits)
    ours, theirs = _parsed(outcome.output), _parsed(recorded)
    return (ours == theirs and _same_booleans(ours, theirs)) or domain.same_output(call.name, ours, theirs)


def _parsed(output: str) -> Any:
    try:
        return msgspec.json.decode(output)
    except (msgspec.DecodeError, RecursionError):
        return output


def _same_booleans(ours: Any, theirs: Any) -> bool:
    """Whether two equal values have their booleans in the same places. To Python, true equals 1."""
    if type(ours) is dict:
        return all(_same_booleans(value, theirs[key]) for key, value in ours.items() if type(value) is not str)
    if type(ours) is list:
        return all(map(_same_booleans, ours, theirs))
    return (type(ours) is bool) == (type(theirs) is bool)


def _first_difference(ours: Any, theirs: Any) -> Change | None:
    def matters(change: Change) -> bool:
        return change.kind != "changed" or change.before != change.after or bool in map(type, change[1:3])

    return next(filter(matters, diff(ours, theirs)), None)


def _check_ending(result: Replay) -> None:
    trajectory, environment = result.trajectory, result.environment
    messages = trajectory.messages
    if environment.solo and (spoken := [turn for turn, each in enumerate(messages) if each.role == "user"]):
        result.report("bad_transcript", "The user speaks in a run that has no user.", spoken[0])
    stops = _stops(result)
    if trajectory.voice:
        _check_hanging_up(result, stops)
        return
    if environment.domain.rules.files_state_conditions and trajectory.ending in SCORING_ENDINGS:
        _check_last_message(result, stops)
    if stops and stops[0] < len(messages) - 1:
        result.report("bad_transcript", f"The dialogue goes on after it was ended at turn {stops[0]}.", stops[0] + 1)


def _check_hanging_up(result: Replay, stops: list[int]) -> None:
    """In a voice trial both sides act at once, so the one that ends it need not have the last message."""
    trajectory = result.trajectory
    timed = [(turn, each, each.spoken) for turn, each in enumerate(trajectory.messages) if each.spoken]
    if trajectory.ending == "agent_stop":
        own = [
            turn
            for turn, each, _ in timed
            if each.role == "assistant"
            and (STOP in (each.content or "") or any(call.name == TRANSFER_TOOL for call in each.calls))
        ]
    else:
        own = stops
    if trajectory.ending in SCORING_ENDINGS and not own:
        sentence = f"It is said to end by {trajectory.ending}, but it has no such stop."
        result.report("bad_transcript", sentence, last_turn(trajectory))
    elif endings := [(when.end, turn) for turn, _, when in timed if turn in stops[:1] + own[-1:]]:
        end, stop = min(endings)
        if later := [turn for turn, _, when in timed if when.start >= end]:
            result.report("bad_transcript", f"The dialogue goes on after it was ended at turn {stop}.", later[0])


def _stops(result: Replay) -> list[int]:
    """The turns that end a dialogue under its edition's rules, in order."""
    rules, solo = result.environment.domain.rules, result.environment.solo
    stops = [step.result_turn for step in result.steps if step.call.name in rules.ending_tools]
    is_opening = True
    for turn, message in enumerate(result.trajectory.messages):
        if message.role == "user":
            if not message.calls and rules.user_ends(message.content or "", is_opening=is_opening):
                stops.append(turn)
            is_opening = False
        elif solo and message.role == "assistant" and STOP in (message.content or ""):
            stops.append(turn)
    return sorted(stops)


def _check_last_message(result: Replay, stops: list[int]) -> None:
    """Reports a trial whose last message is not the stop that its file names."""
    trajectory = result.trajectory
    turn = last_turn(trajectory)
    if turn is not None:
        last = trajectory.messages[turn]
        if trajectory.ending == "user_stop":
            is_stop = last.role == "user" and turn in stops
        else:
            is_stop = last.role == "assistant" and STOP in (last.content or "")
        if is_stop:
            return
    how = "it has no messages" if turn is None else "its last message is no such stop"
    result.report("bad_transcript", f"It is said to end by {trajectory.ending}, but {how}.", turn)


def last_turn(trajectory: Trajectory) -> int | None:
    return len(trajectory.messages) - 1 if trajectory.messages else None
