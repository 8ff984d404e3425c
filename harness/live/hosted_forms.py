"""An agent's reply as it travels to a hosted run: how its player writes it, and how the site reads it."""

from typing import Any

import msgspec
from msgspec.structs import replace

from harness.live.calls import Chat, Reply
from harness.live.given_replies import read_reply
from harness.results.limits import LimitError, check_nesting
from harness.results.secrets import Scrubber

#: No agent in the real files says 10,000 characters at once, or makes more than 15 calls.
MAX_MESSAGE_BYTES = 256 * 1024
MAX_SAID_CHARACTERS = 64_000
MAX_CALLS = 200
#: The longest that a request waits for the simulated user. Proxies give up after a minute.
MAX_WAIT_SECONDS = 45


class UnfitMessageError(ValueError):
    """A message cannot be taken as a step. The episode is as it was."""


class OversizeMessageError(UnfitMessageError):
    pass


def written(reply: Reply) -> bytes:
    """The reply as an assistant message. Its reasoning is left out if it would not fit."""
    calls = [
        call.private | {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in reply.calls
    ]
    said: Chat = {"role": "assistant", "content": reply.content, "tool_calls": calls}
    whole = msgspec.json.encode(reply.private | said)
    return whole if len(whole) <= MAX_MESSAGE_BYTES else msgspec.json.encode(said)


def check_size(length: int) -> None:
    if length > MAX_MESSAGE_BYTES:
        raise OversizeMessageError(f"A message is at most {MAX_MESSAGE_BYTES // 1024} KB.")


def read_message(body: bytes) -> Reply:
    """Reads an assistant message in OpenAI's form. What it says of tokens, cost or time is not taken."""
    check_size(len(body))
    try:
        message = msgspec.json.decode(body, type=dict[str, Any])
        check_nesting([message])
        # Any other object would be an empty reply, which fails the episode for good.
        if message.get("role", "assistant") != "assistant" or not message.keys() & {"content", "tool_calls"}:
            raise TypeError("It is to have `content`, `tool_calls` or both, and no role but `assistant`.")
        reply = msgspec.convert(msgspec.to_builtins(read_reply({"message": message})), Reply)
    except (TypeError, ValueError, AttributeError, RecursionError, LimitError, msgspec.MsgspecError) as error:
        raise UnfitMessageError(f"The body is not an assistant message in OpenAI's chat form. {error}") from error
    return fit_to_take(reply)


def fit_to_take(reply: Reply) -> Reply:
    """The reply with no key in what a transcript keeps of it. Raises `OversizeMessageError`."""
    said = len(reply.content or "") + sum(len(call.id) + len(call.name) + len(call.arguments) for call in reply.calls)
    if said > MAX_SAID_CHARACTERS or len(reply.calls) > MAX_CALLS:
        raise OversizeMessageError(
            f"A message has at most {MAX_CALLS} calls, and {MAX_SAID_CHARACTERS:,} characters of text and calls."
        )
    scrubbed = Scrubber().text
    return replace(
        reply,
        content=reply.content and scrubbed(reply.content),
        reasoning=reply.reasoning and scrubbed(reply.reasoning),
        calls=[replace(call, arguments=scrubbed(call.arguments)) for call in reply.calls],
    )
