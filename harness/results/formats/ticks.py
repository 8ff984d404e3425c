"""Joins the ticks of a full-duplex trial into messages, in the order in which they began."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

from harness.results.formats.trials import text
from harness.results.trajectory import Message, ToolCall
from harness.results.voice import Distraction, Utterance

Result = TypeVar("Result")


class _Insert(Struct, frozen=True):
    type: str = "vocal_tic"
    text: str | None = None

    @property
    def kind(self) -> Distraction:
        return "vocal_tic" if self.type == "vocal_tic" else "non_directed"


class _Effects(Struct, gc=False):
    speech_insert: _Insert | None = None


class _TurnTaking(Struct, gc=False):
    action: str | None = None


class Chunk(Struct, gc=False):
    """What one side said in one tick."""

    content: str | None = None
    utterance_ids: list[str] | None = None
    contains_speech: bool | None = True
    tool_calls: list[Any] | None = None
    turn_taking_action: _TurnTaking | None = None
    source_effects: _Effects | None = None
    speech_effects: _Effects | None = None

    @property
    def is_backchannel(self) -> bool:
        return self.turn_taking_action is not None and self.turn_taking_action.action == "backchannel"

    @property
    def inserts(self) -> list[_Insert]:
        """The coughs and asides that were mixed into it."""
        return [
            each.speech_insert for each in (self.source_effects, self.speech_effects) if each and each.speech_insert
        ]


class Tick(Struct, Generic[Result], gc=False):
    timestamp: Any = None
    agent_chunk: Chunk | None = None
    user_chunk: Chunk | None = None
    agent_tool_calls: list[ToolCall] | None = None
    user_tool_calls: list[ToolCall] | None = None
    agent_tool_results: list[Result] | None = None
    user_tool_results: list[Result] | None = None
    tick_duration_seconds: Any = None


class _Speaker:
    """Joins one side's consecutive chunks that share an utterance id, to the letter as the reference's grader does."""

    def __init__(self, role: Literal["assistant", "user"], messages: list[Message]) -> None:
        self.role, self._messages = role, messages
        self._ids: set[str] = set()
        self._last_ids: list[str] = []
        self._parts: list[str] = []
        self._open: tuple[Message, Utterance] | None = None

    def hear(self, chunk: Chunk, now: int, timestamp: Any) -> None:
        ids = chunk.utterance_ids or []
        if self._ids.isdisjoint(ids):
            self.finish()
        self._ids.update(ids)
        if not (chunk.content or chunk.contains_speech):
            return
        if not self._open:
            utterance = Utterance(now, now, ["backchannel"] if chunk.is_backchannel else [])
            self._open = Message(role=self.role, timestamp=text(timestamp), spoken=utterance), utterance
            self._messages.append(self._open[0])
        utterance = self._open[1]
        utterance.end = now + 1
        if chunk.speech_effects or chunk.source_effects:
            utterance.distractions += sorted({insert.kind for insert in chunk.inserts} - {*utterance.distractions})
        if chunk.content:
            if self._parts and set(ids).isdisjoint(self._last_ids):
                self._parts.append(" ")
            self._parts.append(chunk.content)
            self._last_ids = ids

    def finish(self) -> None:
        if self._open:
            self._open[0].content = "".join(self._parts)
            self._open, self._parts = None, []
        self._ids.clear()


def messages_of(ticks: list[Tick[Result]], as_messages: Callable[[list[Result]], Iterable[Message]]) -> list[Message]:
    """Turns ticks into messages.

    In a tick the user acts first. A call is a message of its own, with its results after it.
    """
    messages: list[Message] = []
    user, agent = _Speaker("user", messages), _Speaker("assistant", messages)
    for now, tick in enumerate(ticks):
        for speaker, chunk, calls, results in (
            (user, tick.user_chunk, tick.user_tool_calls, tick.user_tool_results),
            (agent, tick.agent_chunk, tick.agent_tool_calls, tick.agent_tool_results),
        ):
            if chunk and not chunk.tool_calls:
                speaker.hear(chunk, now, tick.timestamp)
            if calls:
                made = Utterance(now, now + 1)
                messages.append(Message(role=speaker.role, calls=calls, timestamp=text(tick.timestamp), spoken=made))
            if results:
                messages += as_messages(results)
    user.finish()
    agent.finish()
    return [message for message in messages if message.content or message.calls or message.role == "tool"]
