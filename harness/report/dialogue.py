"""A transcript as it is read: each call holds its result, and each turn knows who saw it."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from domains.bridge.banking import SEARCHES, QuotedDocument, documents_in, inner_call
from domains.changes import Change, changes_of
from domains.rules import USER_STOPS
from harness.explain.expected_calls import Match
from harness.report.recorded import Replayed
from harness.report.speech import Timing, timings_of
from harness.results.trajectory import Message, ToolCall

SPEAKERS = {"assistant": "agent", "user": "user", "tool": "tool", "system": "system"}
#: In characters, for all of a trial's results and for each one past that.
MAX_SHOWN_OUTPUT, CUT_OUTPUT = 1_000_000, 300


class Note(NamedTuple):
    """Something that the grading or the audit has to say, at the turn that it concerns."""

    #: `cause`, `finding`, `flag`, `fact`, or what became of a fault: `fixed` or `broken`.
    kind: str
    code: str
    message: str
    turn: int | None


@dataclass
class ShownCall:
    """A tool call, with its result and what the replay made of it."""

    turn: int
    speaker: str
    call: ToolCall
    result_turn: int | None = None
    result: Message | None = None
    changes: list[Change] = field(default_factory=list)
    #: The expected action that it stands for.
    match: Match | None = None
    #: What the replay answered, where the file says something else.
    replayed_output: str | None = None
    failed: bool = False
    #: Its outputs come after `MAX_SHOWN_OUTPUT`, so only their starts are shown.
    is_cut: bool = False

    @cached_property
    def inner(self) -> ToolCall:
        """The call that this one only passes on, or else itself."""
        found = inner_call(self.call.name, self.call.arguments)
        return ToolCall(id=self.call.id, name=found[0], arguments=found[1]) if found else self.call

    @cached_property
    def documents(self) -> list[QuotedDocument]:
        """What a search of a knowledge base returned."""
        return documents_in(self.result.content or "") if self.result and self.call.name in SEARCHES else []


@dataclass
class ShownTurn:
    """A message, with its calls and the notes on it."""

    number: int
    message: Message
    calls: list[ShownCall]
    #: Why the other side never received its text.
    withheld: str = ""
    notes: list[Note] = field(default_factory=list)
    #: In a voice trial.
    timing: Timing | None = None

    @property
    def speaker(self) -> str:
        return SPEAKERS[self.message.role]

    @property
    def seen_by(self) -> str:
        """Who saw the turn: `agent`, `user` or `both`."""
        if self.speaker in ("system", "tool"):
            return "agent"
        return self.speaker if self.calls or self.withheld else "both"

    @property
    def writes(self) -> bool:
        return any(call.changes for call in self.calls)

    @property
    def failed(self) -> bool:
        return self.message.error or any(call.failed for call in self.calls)


def dialogue_of(played: Replayed) -> list[ShownTurn]:
    """Gives a trial's turns, with each result under its call. A result that answers no call is a turn of its own."""
    turns: list[ShownTurn] = []
    waiting: dict[str, deque[ShownCall]] = defaultdict(deque)
    answered: dict[int, ShownCall] = {}
    messages = played.trajectory.messages
    for number, message in enumerate(messages):
        if message.role == "tool" and waiting[message.call_id]:
            call = answered[number] = waiting[message.call_id].popleft()
            call.result_turn, call.result, call.failed = number, message, message.error
            continue
        calls = [ShownCall(number, SPEAKERS[message.role], each) for each in message.calls]
        turns.append(ShownTurn(number, message, calls, _withheld(message, is_last=number == len(messages) - 1)))
        # A replay takes only the results that directly follow a call. In a run that has none, others may come between.
        if message.role != "tool" and played.grade:
            waiting.clear()
        for call in calls:
            waiting[call.call.id].append(call)
    timings = timings_of(played.trajectory)
    for turn in turns:
        turn.timing = timings.get(turn.number)
    _add_replay(answered, played)
    shown = 0
    for call in answered.values():
        size = len(call.result.content or "" if call.result else "") + len(call.replayed_output or "")
        shown += size
        call.is_cut = shown > MAX_SHOWN_OUTPUT and size > CUT_OUTPUT
    return turns


def _withheld(message: Message, *, is_last: bool) -> str:
    if message.calls and (message.content or "").strip():
        return f"Sent with a call, so the {'agent' if message.role == 'user' else 'user'} never received it"
    if is_last and message.role == "user" and any(stop in (message.content or "") for stop in USER_STOPS):
        return "Ends the trial, so the agent never received it"
    return ""


def _add_replay(answered: dict[int, ShownCall], played: Replayed) -> None:
    if not played.grade or not played.matching:
        return
    matches = played.matching.by_result_turn
    differing = {finding.turn for finding in played.grade.replay.discrepancies if finding.code == "output_differs"}
    for step in played.grade.replay.steps:
        call = answered[step.result_turn]
        call.changes, call.match = changes_of(step.outcome.edits), matches.get(step.result_turn)
        call.failed = call.failed or step.outcome.error
        call.replayed_output = step.outcome.output if step.result_turn in differing else None


def pin(notes: list[Note], turns: list[ShownTurn]) -> None:
    """Adds each note to the turn that it concerns. A note on a result goes to the turn that made the call."""
    holders = {turn.number: turn for turn in turns} | {call.result_turn: turn for turn in turns for call in turn.calls}
    for note in notes:
        if note.turn is not None and note.turn in holders:
            holders[note.turn].notes.append(note)
