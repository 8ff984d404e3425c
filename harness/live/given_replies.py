"""Reads a reply that a caller's own code gives, in any of the forms in which SDKs return one."""

import json
from collections.abc import Mapping
from typing import Any

from harness.live.answers import Answer, reply_in
from harness.live.calls import Reply
from harness.live.specs import ModelSpec

_CALLERS_MODEL = ModelSpec(name="The model")


def read_reply(given: Any) -> Reply:
    """Takes text, or an assistant message, a choice or a whole completion, each as a dict or as an SDK's object.

    What a model can get wrong is left for the dialogue to answer. What no model could send raises `TypeError`.
    """
    value: dict[str, Any] = {"content": given} if isinstance(given, str) else _plain(given)
    choices = value.get("choices", [value])
    if not choices:
        raise TypeError("This completion holds no message.")
    choice = _plain(choices[0])
    message = _plain(choice.get("message", choice))
    message["content"] = _text(message.get("content"))
    if calls := message.get("tool_calls"):
        message["tool_calls"] = [_call(_plain(call)) for call in calls]
    for name in ("reasoning", "reasoning_content"):
        if not isinstance(message.get(name, ""), str):
            del message[name]
    return reply_in(Answer([choice | {"message": message}], value.get("usage") or {}), _CALLERS_MODEL)


def _plain(given: Any) -> dict[str, Any]:
    if isinstance(given, (dict, Mapping)):
        return dict(given)
    if hasattr(given, "model_dump"):
        return dict(given.model_dump(warnings=False))
    raise TypeError(
        f"A reply is an assistant message, as a dict or as an SDK returns it. This has a {type(given).__name__} in "
        "place of a message or a call."
    )


def _text(content: Any) -> str | None:
    if content is None or isinstance(content, str):
        return content
    if isinstance(content, list):
        return "".join(part if isinstance(part, str) else _plain(part).get("text") or "" for part in content)
    raise TypeError(f"A reply's content is text, and this is a {type(content).__name__}.")


def _call(call: dict[str, Any]) -> dict[str, Any]:
    function = _plain(call.get("function") or call)
    arguments = function.get("arguments")
    written = arguments if arguments is None or isinstance(arguments, str) else json.dumps(arguments)
    call["id"] = str(call.get("id") or "")
    call["function"] = {"name": str(function.get("name") or ""), "arguments": written}
    return call
