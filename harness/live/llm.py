"""The one module that uses LiteLLM. It loads it at the first call, which takes seconds and 220 MB."""

import gc
import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import msgspec

from harness.live.calls import CallError, ContextOverflowError, FatalError, RawCall, Reply, Request, TransientError
from harness.live.specs import ModelSpec
from harness.results.secrets import REMOVED, Scrubber, held_in_environment
from harness.wording import clipped

TIMEOUT_SECONDS = 600
_PRIVATE_FIELDS = ("thinking_blocks", "reasoning_items", "reasoning_content")
_OVERFLOW = re.compile(r"context_length_exceeded|maximum context length|exceeds? the (available )?context", re.I)
_BAD_KEY = re.compile(r"missing credentials|api_key client option|(invalid|incorrect|missing)[ _]api[ _]key", re.I)
_NO_CREDIT = re.compile(r"insufficient_quota|exceeded your current quota, please check your plan.*openai", re.I | re.S)
_NO_MODEL = re.compile(
    r"LLM Provider NOT provided|model_not_found|(invalid|unknown|not a valid) model|model\b.{0,100}does not exist", re.I
)
_loading = threading.Lock()


def complete(spec: ModelSpec, request: Request) -> Reply:
    """One try. Raises a `CallError`."""
    litellm, connection = load(), spec.connection()
    arguments = {"timeout": TIMEOUT_SECONDS} | spec.arguments | connection | {"max_retries": 0, "num_retries": 0}
    # A copy, since some providers' code edits the schemas and messages that it is given.
    arguments |= msgspec.json.decode(msgspec.json.encode({k: v for k, v in request._asdict().items() if v is not None}))
    started = time.perf_counter()
    try:
        response = litellm.completion(model=spec.name, **arguments)
    except Exception as error:
        raise _classified(error, spec, connection) from None
    if not response.choices:
        raise TransientError(f"{spec.name} sent a response with no message in it.")
    return _reply(response, spec, time.perf_counter() - started)


def load() -> Any:
    with _loading:
        return _configured()


@cache
def _configured() -> Any:
    # Or it would fetch its price list at import, and read any .env file nearby.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    # The collector would walk its million lasting objects again and again, during the import and after it.
    gc.disable()
    try:
        import litellm
    finally:
        gc.freeze()
        gc.enable()

    # As in the reference: a provider that has no `seed` or `temperature` is not sent one.
    litellm.drop_params = True
    litellm.suppress_debug_info = True
    return litellm


def _reply(response: Any, spec: ModelSpec, seconds: float) -> Reply:
    message, usage = response.choices[0].message, getattr(response, "usage", None)
    reply = Reply(
        content=_encodable(message.content) if message.content else message.content,
        calls=[_call(call) for call in message.tool_calls or []],
        reasoning=_encodable(getattr(message, "reasoning_content", None) or "") or None,
        private={name: _plain(value) for name in _PRIVATE_FIELDS if (value := getattr(message, name, None))},
        prompt_tokens=getattr(usage, "prompt_tokens", None) or None,
        completion_tokens=getattr(usage, "completion_tokens", None) or None,
        seconds=round(seconds, 4),
        timestamp=datetime.now(UTC).isoformat(),
    )
    if signatures := (getattr(message, "provider_specific_fields", None) or {}).get("thought_signatures"):
        reply.private["provider_specific_fields"] = {"thought_signatures": signatures}
    # LiteLLM's own figure knows of cached tokens, but is 0 for a model that it has no price for.
    reply.cost = None if spec.own_price else response._hidden_params.get("response_cost") or None
    if reply.cost is None and reply.tokens and (price := spec.price):
        reply.cost = price.of(reply.prompt_tokens or 0, reply.completion_tokens or 0)
    return reply


def _call(call: Any) -> RawCall:
    private = getattr(call, "provider_specific_fields", None)
    name, arguments = (_encodable(text or "") for text in (call.function.name, call.function.arguments))
    return RawCall(call.id or "", name, arguments, {"provider_specific_fields": _plain(private)} if private else {})


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return _encodable(value)
    return msgspec.to_builtins(value, enc_hook=lambda model: model.model_dump())


def _encodable(text: str) -> str:
    """A reply that is cut off may end in half of a surrogate pair."""
    return text.encode(errors="replace").decode()


def _classified(error: Exception, spec: ModelSpec, connection: dict[str, Any]) -> CallError:
    litellm, status, text = load(), getattr(error, "status_code", None), str(error)
    said = _without_secrets(text, connection)
    if status in (401, 403) or _BAD_KEY.search(text):
        return FatalError(f"The key for {spec.name} is missing or was refused. {said}")
    if status == 402 or _NO_CREDIT.search(text):
        return FatalError(f"The account for {spec.name} is out of credit. {said}")
    if status == 404 or (status == 400 and _NO_MODEL.search(text)):
        return FatalError(f"The model {spec.name} is unknown. Name it as LiteLLM does, provider/model. {said}")
    if isinstance(error, litellm.ContextWindowExceededError) or (status != 429 and _OVERFLOW.search(text)):
        return ContextOverflowError(said)
    if isinstance(status, int) and (status in (408, 409, 429) or status >= 500):
        return TransientError(f"{spec.name} did not answer. {said}", _retry_after(error))
    return CallError(f"{spec.name} refused the call. {said}")


def _without_secrets(text: str, connection: dict[str, Any]) -> str:
    """A provider may quote the key that it refuses."""
    for secret in (*_strings(connection), *held_in_environment()):
        if len(secret) > len("none"):
            text = text.replace(secret, REMOVED)
    first_line = re.sub(r"^(litellm\.\w+: |\w+Error: |\w+Exception - )+", "", text.strip().partition("\n")[0])
    return clipped(Scrubber().diagnostic(first_line), 400)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value.removeprefix("Bearer ")
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _retry_after(error: Exception) -> float | None:
    response = getattr(error, "response", None)
    headers = getattr(error, "litellm_response_headers", None) or getattr(response, "headers", None) or {}
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    return None
