"""Rewrites a trial whose messages are in OpenAI's chat form, or that lacks its ending, in the reference's form."""

from typing import Any

import msgspec

from domains.environment import MALFORMED
from domains.rules import USER_STOPS
from harness.results.formats.parsing import WrongTypeError, decode, lenient_json


def in_reference_form(raw: bytes) -> bytes | None:
    """Rewrites a trial from OpenAI's form to the reference's. None if there is nothing to rewrite."""
    try:
        trial = decode(raw, dict[str, Any], "$")
    except WrongTypeError:
        return None
    messages = trial.get("messages")
    if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
        return None
    rewritten = trial | {"messages": [_message(message) for message in messages]}
    if trial.get("reward_info") is None and "reward" in trial:
        rewritten["reward_info"] = {"reward": trial["reward"]}
    if trial.get("termination_reason") is None and messages:
        if _is_stop(rewritten["messages"][-1]):
            rewritten["termination_reason"] = "user_stop"
        elif isinstance(said := rewritten.get("reward_info"), dict) and said.get("reward") == 0:
            # A trial that was cut off fails, whichever limit it met.
            rewritten["termination_reason"] = "reason not recorded"
    return msgspec.json.encode(rewritten) if rewritten != trial else None


def _is_stop(message: dict[str, Any]) -> bool:
    return message.get("role") == "user" and any(stop in str(message.get("content")) for stop in USER_STOPS)


def _message(given: dict[str, Any]) -> dict[str, Any]:
    message = dict(given)
    if message.get("role") == "developer":
        message["role"] = "system"
    if message.get("tool_call_id"):
        message["id"] = message.pop("tool_call_id")
    if isinstance(parts := message.get("content"), list):
        texts = [part.get("text") if isinstance(part, dict) else None for part in parts]
        if all(isinstance(text, str) for text in texts):
            message["content"] = "".join(map(str, texts))
    if isinstance(calls := message.get("tool_calls"), list):
        message["tool_calls"] = [_call(call) if isinstance(call, dict) else call for call in calls]
    if message.get("reasoning_content") and not message.get("raw_data"):
        message["raw_data"] = {"reasoning_content": message.pop("reasoning_content")}
    return message


def _call(given: dict[str, Any]) -> dict[str, Any]:
    call = dict(given)
    if isinstance(call.get("function"), dict):
        call.pop("type", None)
        call = {"arguments": {}} | call.pop("function") | call
    if isinstance(written := call.get("arguments"), str):
        arguments = lenient_json(written or "{}")
        call["arguments"] = arguments if isinstance(arguments, dict) else {MALFORMED: written}
    return call
