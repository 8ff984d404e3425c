"""Calls an OpenAI-compatible server without LiteLLM, at a small part of the CPU, and sends what LiteLLM would send.

It takes only the calls that LiteLLM passes on as they are. Any other name, argument or setting is left to LiteLLM.
"""

import json
import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import urllib3

from harness.live.addresses import pool_for
from harness.live.answers import Answer
from harness.live.calls import Chat, Request
from harness.live.failures import ProviderError
from harness.live.prices import listed_provider
from harness.live.specs import TIMEOUT_SECONDS, ModelSpec, is_openais, is_plain_address, openai_address

_VLLM = "hosted_vllm"
#: In the order in which LiteLLM writes them.
_STANDARD = (
    *("temperature", "top_p", "stop", "max_tokens", "max_completion_tokens", "presence_penalty", "frequency_penalty"),
    *("seed", "tools", "tool_choice", "parallel_tool_calls", "reasoning_effort"),
)
_EXTRA = ("top_k", "min_p", "repetition_penalty", "chat_template_kwargs")
_KNOWN = {*_STANDARD, *_EXTRA, "extra_body", "extra_headers", "timeout", "api_base", "api_key"}
#: LiteLLM changes the arguments or the API for OpenAI's own models, wherever they are served.
_RESHAPED_NAME = re.compile(r"gpt-\d|(^|/)o\d|responses/|chat-latest|codex", re.I)
#: It also edits schemas that hold these, and messages that hold these.
_RESHAPED_KEYWORDS = (b'"pattern', b'"strict":')
_RESHAPED_FIELDS = {"thinking_blocks", "reasoning_items", "provider_specific_fields"}
#: It takes this out of the schemas that go to vLLM.
_CLOSED_OBJECT = re.compile(rb',"additionalProperties":false|"additionalProperties":false,?')
_ACCOUNT_VARIABLES = ("OPENAI_ORGANIZATION", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID")
_THINKING = re.compile(r"<(?:think|thinking|budget:thinking)>(.*?)</(?:think|thinking|budget:thinking)>(.*)", re.S)


class _Completion(msgspec.Struct):
    choices: list[dict[str, Any]] | None = None
    usage: dict[str, Any] | None = None
    error: Any = None


class Route(NamedTuple):
    """Where a model's calls go, and with what."""

    pool: urllib3.PoolManager
    url: str
    model: str
    key: str


def route_to(spec: ModelSpec) -> Route | None:
    """How to call a model directly.

    None for a model that is LiteLLM's to call. So is any on its price list, since it also prices cached tokens.
    """
    provider, _, model = spec.name.partition("/")
    if (
        provider not in ("openai", _VLLM)
        or _RESHAPED_NAME.search(model)
        or any(map(listed_provider, (spec.name, model)))
    ):
        return None
    given = spec.arguments | spec.connection()
    if provider == _VLLM:
        address = given.get("api_base") or os.environ.get("HOSTED_VLLM_API_BASE")
        key = given.get("api_key") or os.environ.get("HOSTED_VLLM_API_KEY") or "fake-api-key"
    else:
        address, key = (
            given.get("api_base") or openai_address(),
            given.get("api_key") or os.environ.get("OPENAI_API_KEY"),
        )
        if any(map(os.environ.get, _ACCOUNT_VARIABLES)):
            return None
    is_known = given.keys() <= _KNOWN and not isinstance(given.get("reasoning_effort"), dict)
    if not (is_known and address and key and is_plain_address(address)) or is_openais(address):
        return None
    base = address.rstrip("/")
    url = f"{base.removesuffix('/chat/completions') if provider == _VLLM else base}/chat/completions"
    return Route(pool, url, model, key) if (pool := pool_for(url)) else None


def is_plain(request: Request) -> bool:
    """Whether LiteLLM would pass on its schemas and messages as they are."""
    is_signed = any(not _RESHAPED_FIELDS.isdisjoint(message) for message in request.messages)
    schemas = msgspec.json.encode(request.tools)
    return not is_signed and not any(keyword in schemas for keyword in _RESHAPED_KEYWORDS)


def send(route: Route, spec: ModelSpec, request: Request) -> Answer:
    """Makes one call. With its route, this is a `Transport`."""
    given = spec.arguments | spec.connection() | _present(request._asdict())
    if request.tools and spec.name.startswith(_VLLM):
        given["tools"] = msgspec.Raw(_CLOSED_OBJECT.sub(b"", msgspec.json.encode(request.tools)))
    body = {"model": route.model, "messages": list(map(_present, request.messages))}
    body |= _present({name: given.get(name) for name in _STANDARD}) | (given.get("extra_body") or {})
    body |= _present({name: value for name, value in given.items() if name in _EXTRA})
    headers = urllib3.HTTPHeaderDict({"Content-Type": "application/json", "Accept": "application/json"})
    try:
        headers.update({"Authorization": f"Bearer {route.key}", "User-Agent": "tauboard"})
        headers.update(given.get("extra_headers") or {})
        # A redirect is not followed, since the headers would take a key along.
        response = route.pool.urlopen(
            "POST",
            route.url,
            body=msgspec.json.encode(body),
            headers=headers,
            timeout=float(given.get("timeout") or TIMEOUT_SECONDS),
            retries=False,
            redirect=False,
        )
    except urllib3.exceptions.ReadTimeoutError:
        raise ProviderError("The call timed out.", 408) from None
    except urllib3.exceptions.SSLError:
        raise ProviderError("TLS failed. For a CA of your own, set SSL_CERT_FILE.", 503) from None
    except urllib3.exceptions.HTTPError as error:
        # The library's own words hold the address.
        raise ProviderError(f"The connection failed ({type(error).__name__}).", 503) from None
    except (ValueError, TypeError):
        raise ProviderError("Its key, a header or its timeout cannot be sent as it is written.", 401) from None
    return _answer(response)


def _answer(response: urllib3.BaseHTTPResponse) -> Answer:
    text = response.data.decode(errors="replace")
    if response.get_redirect_location():
        raise ProviderError("Its address redirects. Give the address that it leads to.", response.status)
    if response.status >= 300:
        raise ProviderError(text or f"Status {response.status}.", response.status, headers=response.headers)
    try:
        # The standard parser, which takes NaN and half of a surrogate pair.
        completion = msgspec.convert(json.loads(text), _Completion)
        choices = [each | {"message": _message(each["message"])} for each in completion.choices or []]
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        raise ProviderError("Its response was not a chat completion.", 502) from None
    match completion:
        case _Completion(choices=None | [], error={"code": int(status)}) if 400 <= status < 600:
            raise ProviderError(text, status, headers=response.headers)
        case _Completion(choices=None | [], error=error) if error:
            raise ProviderError(text, 502, headers=response.headers)
    cost = None
    with suppress(ValueError):
        # A LiteLLM proxy says what it charged.
        cost = float(response.headers.get("x-litellm-response-cost", "")) or None
    return Answer(choices, completion.usage or {}, cost)


def _message(sent: Chat) -> Chat:
    """The message as LiteLLM reads it."""
    message = dict(sent)
    if isinstance(parts := message.get("content"), list):
        message["content"] = "".join(part["text"] for part in parts if part.get("type") == "text")
    has_reasoning = "reasoning" in message or "reasoning_content" in message
    if not has_reasoning and (found := _THINKING.match(message.get("content") or "")):
        message["reasoning_content"], message["content"] = found.groups()
    for call in message.get("tool_calls") or []:
        if not isinstance(arguments := call["function"].get("arguments") or "", str):
            call["function"]["arguments"] = json.dumps(arguments)
    return message


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
