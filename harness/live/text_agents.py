"""ReAct and Act, for models that cannot call tools. The prompts are Tauboard's, so their runs are custom."""

import json
import re
from contextlib import suppress
from functools import cached_property

import msgspec

from domains.environment import MALFORMED
from harness.live.calls import Chat, Reply, Request
from harness.live.speakers import Agent, PlayedMessage, arguments_of
from harness.results.trajectory import Message, ToolCall

RESPOND = "respond"
_PROMPT = """\
You work in customer service, and keep to this policy.

<policy>
{policy}
</policy>

These are your tools, one JSON schema a line.

<tools>
{tools}
</tools>

{situation}

Write each reply in this form, and stop after its one action:

{thought}Action: {{"name": "the tool's name", "arguments": {{"a parameter": "its value"}}}}

A tool's result comes back in a message that begins with "Observation:". Never write one yourself."""
_WITH_USER = f"""\
The customer sees none of your actions but this one, by which you speak to them:
{{"name": "{RESPOND}", "arguments": {{"content": "your words"}}}}"""
_ALONE = "There is no customer to speak to. Resolve this ticket, and then call done.\n\n<ticket>\n{}\n</ticket>"
_ACTION = re.compile(r"(?:^|(?<=\s))\**Action\**:\**\s*(?:```(?:json)?\s*)?")


class ActAgent(Agent):
    thought = ""

    @cached_property
    def prompt(self) -> str:
        solo = self.mode == "no-user"
        return _PROMPT.format(
            policy=self.domain.task_policy(self.task) or self.domain.policy(solo=solo),
            tools="\n".join(json.dumps(tool["function"]) for tool in self.tools),
            situation=_ALONE.format(self.task.ticket) if solo else _WITH_USER,
            thought=self.thought,
        )

    def request(self, chats: list[Chat], seed: int | None) -> Request:
        return super().request(chats, seed)._replace(tools=None, tool_choice=None)

    def read(self, reply: Reply, turn: int) -> Message:
        """Parses the action out of a reply's text. Text with no action in it is meant for the customer."""
        message = super().read(msgspec.structs.replace(reply, calls=[]), turn)
        message.written = reply.content or ""
        thought, *action = _ACTION.split(message.written, maxsplit=1)
        if not action and not thought.lstrip().startswith("{"):
            return message
        message.content, call = None, _call_in(action[0] if action else thought.strip())
        if action:
            message.reasoning = message.reasoning or thought.strip().removeprefix("Thought:").strip() or None
        if call.name == RESPOND and isinstance(words := call.arguments.get("content"), str):
            message.content = words
        else:
            # Without the time, two trials that say the same would pass for copies.
            call.id = f"call_{turn}_{re.sub(r'[^0-9]', '', reply.timestamp or '')[8:20]}"
            message.calls = [call]
        return message

    def own(self, turn: PlayedMessage) -> Chat:
        message, reply = turn
        action = {"name": RESPOND, "arguments": {"content": message.content}}
        if message.calls:
            action = {"name": message.calls[0].name, "arguments": message.calls[0].arguments}
        written = message.written or f"Action: {json.dumps(action)}"
        return {"role": "assistant", "content": written} | (reply.private if reply else {})

    def result(self, message: Message) -> Chat:
        return {"role": "user", "content": f"Observation: {message.content}"}


class ReActAgent(ActAgent):
    thought = "Thought: what you know so far, and what should come next, in a line or two\n"


def _call_in(text: str) -> ToolCall:
    with suppress(ValueError, RecursionError):
        match json.JSONDecoder(strict=False).raw_decode(text)[0]:
            case {"name": str(name), **rest} if name.isprintable():
                return ToolCall(name=name, arguments=arguments_of(json.dumps(rest.get("arguments", {}))))
    named = re.search(r'"name"\s*:\s*"(\w+)"', text)
    return ToolCall(name=named[1] if named else "unreadable_action", arguments={MALFORMED: text})
