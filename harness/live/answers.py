"""One try at a call, through any transport: reads the provider's answer, and prices it."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from harness.live.calls import Fault, RawCall, Reply, Request, TransientError
from harness.live.failures import MALFORMED_CALL, NoRoomError, ProviderError, interpret
from harness.live.specs import ModelSpec

#: With Mistral's and Zhipu's own words, which LiteLLM translates and a direct call does not.
_FAULTS: dict[str, Fault] = {
    **dict.fromkeys(("length", "model_length"), "cut_off"),
    **dict.fromkeys(("content_filter", "sensitive"), "filtered"),
}
#: LiteLLM calls each of these "stop". They are OpenRouter's, Cohere's, Zhipu's and DeepSeek's.
_OUTAGES = {"error", "ERROR", "network_error", "insufficient_system_resource", "aborted"}
#: Plain reasoning goes back under the first of these that it came with. Providers refuse each other's names.
_REASONING_FIELDS = ("reasoning_details", "reasoning", "reasoning_content")
_SIGNED_FIELDS = ("thinking_blocks", "reasoning_items")


class Answer(NamedTuple):
    #: The `choices` and `usage` of an OpenAI chat completion, as plain values.
    choices: list[dict[str, Any]]
    usage: dict[str, Any]
    #: In dollars, if the transport knows better than the price list, as of cached tokens.
    cost: float | None = None


#: Makes one HTTP call, and raises `ProviderError` if it fails.
Transport = Callable[[ModelSpec, Request], Answer]


def complete(send: Transport, spec: ModelSpec, request: Request) -> Reply:
    """The reply, which may have a `fault`. Raises a `CallError`."""
    try:
        return _try(send, spec, request)
    except NoRoomError:
        if not spec.limits_replies:
            raise
    # With no limit the server allows what room is left, which is within the limit that was asked for.
    return _try(send, spec.without_reply_limit(), request)


def _try(send: Transport, spec: ModelSpec, request: Request) -> Reply:
    started = time.perf_counter()
    try:
        answer = send(spec, request)
    except ProviderError as error:
        failure = error
    else:
        return _reply(answer, spec, time.perf_counter() - started)
    # Outside the handler, so that no traceback holds the provider's own words.
    return interpret(failure, spec)


def _reply(answer: Answer, spec: ModelSpec, seconds: float) -> Reply:
    if not answer.choices:
        raise TransientError(f"{spec.name} sent a response with no message in it.")
    reply = reply_in(answer, spec)
    reply.cost = None if spec.own_price else answer.cost
    reply.seconds, reply.timestamp = round(seconds, 4), datetime.now(UTC).isoformat()
    if reply.cost is None and reply.tokens and (price := spec.price):
        reply.cost = price.of(reply.prompt_tokens or 0, reply.completion_tokens or 0)
    return reply


def reply_in(answer: Answer, spec: ModelSpec) -> Reply:
    """What an answer's first choice says, with no price or time. Raises `TransientError` for one that broke off."""
    choice = _with_extras(answer.choices[0])
    message = _with_extras(choice.get("message") or {})
    reply = Reply(
        content=_encodable(message.get("content")),
        calls=[_call(call) for call in message.get("tool_calls") or []],
        reasoning=_encodable(message.get("reasoning_content") or message.get("reasoning")) or None,
        private=_private(message, spec),
        fault=_FAULTS.get(choice.get("finish_reason", "")),
        prompt_tokens=answer.usage.get("prompt_tokens") or None,
        completion_tokens=answer.usage.get("completion_tokens") or None,
    )
    finish = str(choice.get("native_finish_reason") or choice.get("finish_reason"))
    if MALFORMED_CALL.search(finish) and reply.is_empty:
        reply.fault = "malformed"
    elif _OUTAGES & {finish, str(choice.get("finish_reason"))}:
        raise TransientError(f"{spec.name} failed in the middle of its reply.")
    if reply.fault:
        reply.error = f"Its finish reason was {finish[:50]}."
    return reply


def _with_extras(part: dict[str, Any]) -> dict[str, Any]:
    """Puts back the fields that LiteLLM has set aside as the provider's own."""
    present = {name: value for name, value in part.items() if value is not None}
    return dict(extras) | present if (extras := part.get("provider_specific_fields")) else present


def _private(message: dict[str, Any], spec: ModelSpec) -> dict[str, Any]:
    private = {name: message[name] for name in _SIGNED_FIELDS if message.get(name)}
    if name := next(filter(message.get, _REASONING_FIELDS), None):
        # LiteLLM also makes `reasoning_content` of a <think> block, and Cerebras refuses that name.
        is_cerebras = "cerebras" in f"{spec.name.partition('/')[0]} {spec.base_url}"
        private["reasoning" if is_cerebras else name] = _encodable(message[name])
    if signatures := message.get("thought_signatures"):
        private["provider_specific_fields"] = {"thought_signatures": signatures}
    return private


def _call(call: dict[str, Any]) -> RawCall:
    function = call.get("function") or {}
    name, arguments = _encodable(function.get("name") or ""), _encodable(function.get("arguments") or "")
    private = {part: call[part] for part in ("provider_specific_fields", "extra_content") if call.get(part)}
    return RawCall(call.get("id") or "", name, arguments, private)


def _encodable(value: Any) -> Any:
    """A reply that is cut off may end in half of a surrogate pair."""
    return value.encode(errors="replace").decode() if isinstance(value, str) and not value.isascii() else value
