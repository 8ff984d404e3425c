"""Makes a call. This one module uses LiteLLM, and loads it, in seconds and 220 MB, when a call first needs it."""

import gc
import os
import threading
from collections import Counter
from collections.abc import Collection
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
#: LiteLLM spends nearly half of each call looking again for a price that it lacks, and a quarter of the rest on a
#: record for its callbacks, even with none.
_PRICING, _LOGGING = "response_cost_calculator", "success_handler"
_skipped: ContextVar[Collection[str]] = ContextVar("skipped", default=())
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
    for method in (_PRICING, _LOGGING):
        _make_optional(litellm, method)
    return litellm


def _make_optional(litellm: Any, method: str) -> None:
    """Lets a call of ours skip a step of LiteLLM's bookkeeping. If a LiteLLM lacks the step, calls are only slower."""
    with suppress(AttributeError):
        step = getattr(litellm.Logging, method)

        def unless_skipped(*arguments: Any, **options: Any) -> Any:
            return 0.0 if method in _skipped.get() else step(*arguments, **options)

        setattr(litellm.Logging, method, unless_skipped)


def _needless_steps(litellm: Any, spec: ModelSpec) -> set[str]:
    model = spec.name, spec.base_url
    has_no_price = model not in _priced and _misses[model] >= _SEARCHES_FOR_A_PRICE
    has_listener = litellm.callbacks or litellm.success_callback or litellm.max_budget
    needless = {
        _PRICING: bool(spec.own_price) or has_no_price,
        _LOGGING: not has_listener and not any("callback" in name for name in spec.arguments),
    }
    return {step for step, is_needless in needless.items() if is_needless}


def _send(spec: ModelSpec, request: Request) -> answers.Answer:
    litellm = load()
    arguments = {"timeout": TIMEOUT_SECONDS} | spec.arguments | spec.connection() | {"max_retries": 0, "num_retries": 0}
    # A copy, since some providers' code edits the schemas and messages that it is given.
    arguments |= msgspec.json.decode(msgspec.json.encode({k: v for k, v in request._asdict().items() if v is not None}))
    skipping = _skipped.set(_needless_steps(litellm, spec))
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
        _skipped.reset(skipping)
    usage = {name: getattr(getattr(response, "usage", None), name, None) for name in _USAGE}
    # It is 0 for a model that LiteLLM has no price for.
    if cost := response._hidden_params.get("response_cost") or None:
        _priced.add((spec.name, spec.base_url))
    elif any(usage.values()) and not spec.own_price:
        _misses[spec.name, spec.base_url] += 1
    return answers.Answer([choice.model_dump(warnings=False) for choice in response.choices], usage, cost)
