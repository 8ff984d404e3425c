"""What a provider's error means, whichever transport met it: a lost reply, a reason to wait, or a reason to stop."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from harness.live.calls import CallError, FatalError, Fault, Reply, TransientError
from harness.live.specs import ModelSpec
from harness.results.secrets import REMOVED, Scrubber, held_in_environment
from harness.wording import clipped

#: Gemini's finish reasons, which OpenRouter passes on, and Groq's code.
MALFORMED_CALL = re.compile(r"MALFORMED_FUNCTION_CALL|UNEXPECTED_TOOL_CALL|tool_use_failed")
_MODERATED = re.compile(
    r"invalid_prompt|moderation|was flagged|content.?(policy|filter|management)|usage (polic|guidelines)"
    r"|safety.(system|check)|data_inspection_failed|content exists risk|\brefusal\b|flagged_input",
    re.I,
)
_OVERFLOW = re.compile(
    r"context_length_exceeded|maximum context (length|limit)|exceeds? the (available )?context|prompt is too long"
    r"|exceed context limit|longer than the model's context|input tokens exceed the configured limit"
    r"|`max_new_tokens` must be|maximum input length is|exceeds the maximum number of tokens"
    r"|current length is \d+ while limit is|input too long: \d+ input tokens",
    re.I,
)
_LIMIT_TOO_LARGE = re.compile(r"max_(completion_)?tokens\W{0,3} is too large", re.I)
#: The other ways to say that the prompt may fit, but not together with the longest reply that was allowed.
_NO_ROOM = re.compile(r"[1-9]\d* (tokens )?(in|for) the (completion|output)|requested [1-9]\d* output tokens", re.I)
_BAD_KEY = re.compile(
    r"missing credentials|api_key client option|(invalid|incorrect|missing)[ _](\w+ )?api[ _]key|api key not valid",
    re.I,
)
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit balance is too low|exceeded your current quota, please check your plan.*openai", re.I
)
_NO_MODEL = re.compile(
    r"LLM Provider NOT provided|model_not_found|(invalid|unknown|not a valid) model|model\b.{0,100}does not exist", re.I
)
_NO_GOOGLE_SDK = re.compile(r"No module named .(google|vertexai)|Google Cloud SDK not found|vertexai import failed")
_RETRY_DELAY = re.compile(r"retryDelay\W{1,8}(\d+(?:\.\d+)?)s")
_LIBRARY_PREFIX = re.compile(r"^(litellm\.\w+: |\w+Error: |\w+Exception(?: \w+Error)? - )+")


@dataclass
class ProviderError(Exception):
    """A failed call as a transport met it. It may hold secrets, so it is only for `interpret`."""

    #: The response's body, or the words of the library that made the call.
    text: str = field(repr=False)
    #: 408 stands for a time-out, and 503 for no connection.
    status: int | None = None
    #: The parsed body, where `text` is only a part of it.
    body: Any = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    #: The transport knows it for a context overflow.
    is_overflow: bool = False


class NoRoomError(FatalError):
    """The limit on a reply's length is more than the context has room for."""


def interpret(error: ProviderError, spec: ModelSpec) -> Reply:
    """Gives a reply with a `fault` if the failure is down to this dialogue. Otherwise it raises a `CallError`."""
    status, whole = error.status or 0, f"{error.text} {error.body or ''}"
    message = _message(error)
    said = _without_secrets(message, spec)
    # Not the whole body, which may quote the dialogue.
    signs = f"{message} {' '.join(_codes(error.body or _json_in(error.text)))}"

    def lost(fault: Fault) -> Reply:
        return Reply(fault=fault, error=said, cost=0.0, timestamp=datetime.now(UTC).isoformat())

    if _NO_GOOGLE_SDK.search(signs):
        raise FatalError(f"{spec.name} needs Google's SDK. Install it with: pip install 'litellm[google]'")
    if status in (400, 403, 421, 422, 451) and _MODERATED.search(signs):
        return lost("filtered")
    if MALFORMED_CALL.search(whole):
        return lost("malformed")
    if status == 402 and "in_flight_budget" in whole:
        # OpenRouter holds credit for each call in flight, so this account needs only a slower pace.
        status = 429
    if status == 402 or _NO_CREDIT.search(signs):
        raise FatalError(f"The account for {spec.name} is out of credit. {said}")
    if status in (401, 403) or _BAD_KEY.search(signs):
        is_keyless = not spec.keyless and spec.connection().get("api_key") == "none"
        advice = 'An api_base is not sent OPENAI_API_KEY, so give "api_key" beside it. ' if is_keyless else ""
        raise FatalError(f"The key for {spec.name} is missing or was refused. {advice}{said}")
    if status == 404 or (status == 400 and _NO_MODEL.search(signs)):
        raise FatalError(f"The model {spec.name} is unknown. Name it as LiteLLM does, provider/model. {said}")
    if _LIMIT_TOO_LARGE.search(signs) or (spec.limits_replies and status != 429 and _NO_ROOM.search(signs)):
        raise NoRoomError(f"{spec.name} has no room for a reply of max_tokens. Lower it, or serve more context. {said}")
    if error.is_overflow or (status != 429 and _OVERFLOW.search(signs)):
        return lost("overflow")
    if status in (408, 409, 429) or status >= 500:
        raise TransientError(f"{spec.name} did not answer. {said}", _retry_after(error.headers, whole), status)
    raise CallError(f"{spec.name} refused the call. {said}")


def _message(error: ProviderError) -> str:
    """The provider's own sentence, on one line."""
    text = _LIBRARY_PREFIX.sub("", error.text.partition("\nTraceback")[0].strip())
    details = _details(error.body or _json_in(text))
    message = details.get("message")
    text = message if message and isinstance(message, str) else text
    match details:
        # OpenRouter says only "Provider returned error", and adds what that provider said.
        case {"metadata": {"raw": str(raw)}}:
            text = f"{text.removesuffix(f' - {raw}')}: {_details(_json_in(raw)).get('message') or raw}"
    return " ".join(text.split())


def _json_in(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]
    return None


def _details(body: Any) -> dict[str, Any]:
    match body:
        case {"error": dict(details)} | dict(details):
            return details
    return {}


def _codes(body: Any) -> list[str]:
    details = _details(body)
    codes = [details.get("code"), details.get("type")]
    # OpenRouter's code is only the status. The kind is in its metadata, as a value or as the name of a field.
    if isinstance(metadata := details.get("metadata"), dict):
        codes += [metadata.get("error_type"), *metadata]
    return [str(code) for code in codes if code]


def _without_secrets(text: str, spec: ModelSpec) -> str:
    """A provider may quote the key that it refuses."""
    for secret in (*_strings(spec.connection()), *held_in_environment()):
        if len(secret) > len("none"):
            text = text.replace(secret, REMOVED)
    return clipped(Scrubber().diagnostic(text[:4000]), 400)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value.removeprefix("Bearer ")
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    delay = _RETRY_DELAY.search(text)
    return float(delay[1]) if delay else None
