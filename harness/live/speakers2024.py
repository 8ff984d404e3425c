"""The original τ-bench's user and its three agents. Their prompts are that edition's own, so they are read as data."""

import json
from collections.abc import Iterator
from functools import cache, cached_property

from msgspec.structs import replace

from domains import data
from domains.domain import Domain
from domains.environment import MALFORMED
from domains.schemas import tool_schemas
from domains.source2024 import INSTRUCTION, TOOLS_HEADING
from harness.live.calls import Chat, Reply, Request
from harness.live.speakers import Agent, PlayedMessage, UnreadableReplyError, User
from harness.results.formats.export import API_OUTPUT
from harness.results.formats.parsing import lenient_json
from harness.results.formats.tau_bench import acting, is_action, text_action
from harness.results.limits import LimitError, check_nesting
from harness.results.trajectory import GREETING, Message


class User2024(User):
    """τ-bench's simulated user. It alone sees the greeting, which is no part of the transcript."""

    def official_prompt(self) -> str:
        return _text("user.txt").replace(INSTRUCTION, str(self.task.user_scenario.instructions))

    def request(self, chats: list[Chat], seed: int | None) -> Request:
        return super().request([{"role": "user", "content": GREETING}, *chats], None)

    def read(self, reply: Reply, turn: int) -> Message:
        return super().read(replace(reply, calls=[]), turn)


class ToolCallingAgent2024(Agent):
    @cached_property
    def prompt(self) -> str:
        return self.domain.policy() + (f"\n\n{self._instruction}" if self._instruction else "")

    def opening(self) -> list[Message]:
        return [Message(role="system", content=self.prompt)]

    def request(self, chats: list[Chat], seed: int | None) -> Request:
        return Request([{"role": "system", "content": self.prompt}, *chats], self.tools)

    def read(self, reply: Reply, turn: int) -> Message:
        """Only a reply's first call runs, and the others are forgotten."""
        message = super().read(replace(reply, calls=reply.calls[:1]), turn)
        if message.calls and MALFORMED in message.calls[0].arguments:
            raise UnreadableReplyError("The arguments of the agent's call are not a JSON object.")
        return _with_action(message, acting(message.calls[0], message.content) if message.calls else message)

    def own(self, turn: PlayedMessage) -> Chat:
        message, reply = turn
        chat: Chat = {"role": "assistant", "content": message.content} | (reply.private if reply else {})
        if message.calls and reply:
            function = {"arguments": reply.calls[0].arguments or "{}", "name": message.calls[0].name}
            call = {"function": function, "id": message.calls[0].id, "type": "function"}
            chat["tool_calls"] = [call | reply.calls[0].private]
        return chat

    def seen(self, turns: list[PlayedMessage]) -> Iterator[Chat]:
        """Each result names its tool."""
        names = (call.name for message, _ in turns for call in message.calls)
        return (chat | {"name": next(names)} if chat["role"] == "tool" else chat for chat in super().seen(turns))


class ActAgent2024(ToolCallingAgent2024):
    instruction_file = "act.txt"

    @cached_property
    def prompt(self) -> str:
        return _prompt_with_tools(self.domain, self.instruction_file)

    def request(self, chats: list[Chat], seed: int | None) -> Request:
        return super().request(chats, seed)._replace(tools=None)

    def read(self, reply: Reply, turn: int) -> Message:
        """What follows the last `Action:` is a call if it is JSON, and is otherwise said to the user."""
        message = super().read(replace(reply, calls=[]), turn)
        written = message.content or ""
        action = lenient_json(written.rpartition("Action:")[2])
        if action is not None and not is_action(action):
            raise UnreadableReplyError("The agent's action lacks a name or arguments.")
        try:
            check_nesting([action])
        except LimitError as error:
            raise UnreadableReplyError("The agent's action is nested too deeply.") from error
        return _with_action(message, text_action(written))

    def unread(self, reply: Reply) -> Message:
        return replace(super().unread(reply), written=reply.content or "", reasoning=reply.reasoning)

    def own(self, turn: PlayedMessage) -> Chat:
        return {"role": "assistant", "content": turn.message.written} | (turn.reply.private if turn.reply else {})

    def result(self, message: Message) -> Chat:
        return {"role": "user", "content": f"{API_OUTPUT}{message.content}"}


class ReActAgent2024(ActAgent2024):
    instruction_file = "react.txt"


def _with_action(message: Message, action: Message) -> Message:
    """The message, saying and calling what the reader of 2024 files would find in it."""
    if action.content is None and not action.calls:
        raise UnreadableReplyError("The agent's reply holds no text and no call.")
    reasoning = message.reasoning or action.reasoning
    return replace(message, content=action.content, calls=action.calls, written=action.written, reasoning=reasoning)


@cache
def _prompt_with_tools(domain: Domain, instruction_file: str) -> str:
    return domain.policy() + TOOLS_HEADING + json.dumps(tool_schemas(domain, "assistant")) + _text(instruction_file)


@cache
def _text(name: str) -> str:
    return data.load(data.source("2024", name)).decode()
