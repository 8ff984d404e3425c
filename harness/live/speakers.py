"""The two sides of a dialogue, where they call tools natively: what each is sent, and what its reply means."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from domains import prompts
from domains.domain import Domain
from domains.environment import MALFORMED
from domains.schemas import Schema, tool_schemas, user_schemas
from domains.tasks import Side, Task
from harness.live.calls import Chat, RawCall, Reply, Request
from harness.results.limits import LimitError, check_nesting
from harness.results.trajectory import GREETING, Message, Mode, ToolCall

#: Tauboard's own words, so the audit finds a run that uses them to have a changed simulator.
_TERSE = (
    "Be as brief as you can. Answer in a word or two wherever that will do, and otherwise in a short phrase. "
    "Leave out greetings, thanks and explanations that nobody asked for."
)
_ARGUMENTS = msgspec.json.Decoder(dict[str, Any])


class UnreadableReplyError(ValueError):
    """A speaker can make no message of a reply, so its side has failed the trial."""


class PlayedMessage(NamedTuple):
    """A message of a dialogue, with the reply that it was read from."""

    message: Message
    #: None for a tool's result, and for what the dialogue opens with.
    reply: Reply | None = None


class Speaker:
    """Builds one side's requests, and reads its replies. It keeps nothing of a dialogue, so forks share it."""

    side: Side
    tool_choice = "auto"

    def __init__(self, domain: Domain, task: Task, mode: Mode) -> None:
        self.domain, self.task, self.mode = domain, task, mode

    @cached_property
    def prompt(self) -> str:
        raise NotImplementedError

    @property
    def tools(self) -> list[Schema]:
        return tool_schemas(self.domain, self.side)

    def request(self, chats: list[Chat], seed: int | None) -> Request:
        tools = self.tools or None
        messages = [{"role": "system", "content": self.prompt}, *chats]
        return Request(messages, tools, self.tool_choice if tools else None, seed)

    def read(self, reply: Reply, turn: int) -> Message:
        calls: list[ToolCall] = []
        ids: set[str] = set()
        for raw in reply.calls:
            call_id = raw.id if raw.id and raw.id not in ids else f"call_{turn}_{len(calls)}"
            ids.add(call_id)
            calls.append(ToolCall(id=call_id, name=raw.name, arguments=arguments_of(raw.arguments)))
        return Message(
            role=self.side,
            content=reply.content,
            calls=calls,
            reasoning=reply.reasoning,
            timestamp=reply.timestamp,
            prompt_tokens=reply.prompt_tokens,
            completion_tokens=reply.completion_tokens,
            cost=reply.cost,
            seconds=reply.seconds,
        )

    def unread(self, reply: Reply) -> Message:
        """A reply that `read` refused, as a record that says and calls nothing."""
        calls = (f"{call.name}({call.arguments})" for call in reply.calls)
        text = "\n".join(filter(None, [reply.reasoning, reply.content, *calls]))
        return Speaker.read(self, msgspec.structs.replace(reply, content=None, calls=[], reasoning=text or None), 0)

    def own(self, turn: PlayedMessage) -> Chat:
        message, reply = turn
        chat: Chat = {"role": "assistant", "content": message.content} | (reply.private if reply else {})
        if message.calls:
            raws = reply.calls if reply else [RawCall("", "", "")] * len(message.calls)
            chat["tool_calls"] = [_as_chat(call) | raw.private for call, raw in zip(message.calls, raws, strict=True)]
        return chat

    def result(self, message: Message) -> Chat:
        return {"role": "tool", "content": message.content, "tool_call_id": message.call_id}

    def seen(self, turns: list[PlayedMessage]) -> Iterator[Chat]:
        """Its view of them: itself as the assistant, and of the other side only the plain messages.

        They must not begin between a call and its results.
        """
        spoke_last = False
        for turn in turns:
            message = turn.message
            if message.role != "tool":
                spoke_last = message.role == self.side
            if spoke_last:
                yield self.result(message) if message.role == "tool" else self.own(turn)
            elif message.role in ("assistant", "user") and not message.calls:
                yield {"role": "user", "content": message.content}


class User(Speaker):
    side = "user"

    def __init__(self, domain: Domain, task: Task, mode: Mode, *, terse: bool = False) -> None:
        super().__init__(domain, task, mode)
        self._terse = terse

    @cached_property
    def prompt(self) -> str:
        return self.official_prompt() + (f"\n\n{_TERSE}" if self._terse else "")

    @property
    def tools(self) -> list[Schema]:
        return user_schemas(self.domain, self.task)

    def official_prompt(self) -> str:
        return prompts.user_prompt(self.domain, self.task)


class Agent(Speaker):
    side = "assistant"

    def __init__(self, domain: Domain, task: Task, mode: Mode, instruction: str | None = None) -> None:
        super().__init__(domain, task, mode)
        self._instruction = instruction
        self.tool_choice = "required" if mode == "no-user" else "auto"

    @cached_property
    def prompt(self) -> str:
        if self.mode == "default":
            return prompts.agent_prompt(self.domain, self._instruction, self.domain.task_policy(self.task))
        for_task = prompts.solo_prompt if self.mode == "no-user" else prompts.oracle_prompt
        return for_task(self.domain, self.task, self._instruction)

    def opening(self) -> list[Message]:
        """What a transcript holds before any model has replied."""
        return [] if self.mode == "no-user" else [Message(role="assistant", content=GREETING)]

    @property
    def tools(self) -> list[Schema]:
        own = super().tools
        return [*own, *tool_schemas(self.domain, "user"), prompts.done_schema()] if self.mode == "no-user" else own


def without_private(reply: Reply) -> Reply:
    """The reply with nothing in it that would take its reasoning back to its model."""
    calls = [RawCall(call.id, call.name, call.arguments) for call in reply.calls]
    return msgspec.structs.replace(reply, private={}, calls=calls)


def arguments_of(written: str) -> dict[str, Any]:
    """Parses a call's arguments. Some servers write nothing at all for a call that has none."""
    try:
        arguments = _ARGUMENTS.decode(written.strip() or "{}")
        check_nesting([arguments])
    except (msgspec.DecodeError, RecursionError, LimitError):
        return {MALFORMED: written}
    return arguments


def _as_chat(call: ToolCall) -> Chat:
    function = {"name": call.name, "arguments": json.dumps(call.arguments)}
    return {"id": call.id, "name": call.name, "function": function, "type": "function"}
