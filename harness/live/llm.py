"""Makes a call. This one module uses LiteLLM, and loads it, in seconds and 220 MB, when a call first needs it."""

import gc
import os
import threading
from collections import Counter
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

import msgspec

from harness.live import answers, direct
from harness.live.calls import Reply, Request
from harness.live.failures import ProviderError
from harness.live.specs import TIMEOUT_SECONDS, ModelSpec

_USAGE = ("prompt_tokens", "completion_tokens")
_SEARCHES_FOR_A_PRICE = 5
#: By a model's name and address: how many replies with tokens have had no price, and which have ever had one.
_misses: Counter[tuple[str, str]] = Counter()
_priced: set[tuple[str, str]] = set()
_wants_price = ContextVar("wants_price", default=True)
_loading = threading.Lock()


def complete(spec: ModelSpec, request: Request) -> Reply:
    """One try. Raises a `CallError`."""
    if (route := direct.route_to(spec)) and direct.is_plain(request):
        return answers.complete(partial(direct.send, route), spec, request)
    # First, or the import would count as the model's time.
    load()
    return answers.complete(_send, spec, request)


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
    _make_pricing_optional(litellm)
    return litellm


def _make_pricing_optional(litellm: Any) -> None:
    """LiteLLM does not remember that it has no price for a model, and spends nearly half of each call looking again.

    Other code's calls are left as they are. If a LiteLLM lacks this method, calls are only slower.
    """
    with suppress(AttributeError):
        calculate = litellm.Logging.response_cost_calculator

        def response_cost_calculator(*arguments: Any, **options: Any) -> Any:
            return calculate(*arguments, **options) if _wants_price.get() else 0.0

        litellm.Logging.response_cost_calculator = response_cost_calculator


def _send(spec: ModelSpec, request: Request) -> answers.Answer:
    litellm = load()
    arguments = {"timeout": TIMEOUT_SECONDS} | spec.arguments | spec.connection() | {"max_retries": 0, "num_retries": 0}
    # A copy, since some providers' code edits the schemas and messages that it is given.
    arguments |= msgspec.json.decode(msgspec.json.encode({k: v for k, v in request._asdict().items() if v is not None}))
    model = spec.name, spec.base_url
    may_have_price = model in _priced or _misses[model] < _SEARCHES_FOR_A_PRICE
    asked = _wants_price.set(may_have_price and not spec.own_price)
    try:
        response = litellm.completion(model=spec.name, **arguments)
    except Exception as error:
        status, sent = getattr(error, "status_code", None), getattr(error, "response", None)
        raise ProviderError(
            str(error),
            status if isinstance(status, int) else None,
            getattr(error, "body", None),
            getattr(error, "litellm_response_headers", None) or getattr(sent, "headers", None) or {},
            is_overflow=isinstance(error, litellm.ContextWindowExceededError),
        ) from None
    finally:
        _wants_price.reset(asked)
    usage = {name: getattr(getattr(response, "usage", None), name, None) for name in _USAGE}
    # It is 0 for a model that LiteLLM has no price for.
    if cost := response._hidden_params.get("response_cost") or None:
        _priced.add(model)
    elif any(usage.values()) and not spec.own_price:
        _misses[model] += 1
    return answers.Answer([choice.model_dump(warnings=False) for choice in response.choices], usage, cost)
