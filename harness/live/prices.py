"""What tokens cost. LiteLLM's price list is read as a file, so that an estimate does not load LiteLLM."""

import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

_reading = threading.Lock()


class Price(NamedTuple):
    """In dollars a token."""

    input: float
    output: float

    def of(self, prompt_tokens: float, completion_tokens: float) -> float:
        return prompt_tokens * self.input + completion_tokens * self.output


class _Entry(msgspec.Struct):
    litellm_provider: Any = None
    input_cost_per_token: Any = None
    output_cost_per_token: Any = None


def list_price(name: str) -> Price | None:
    entries = _price_list()
    provider, _, bare = name.partition("/")
    entry = entries.get(name)
    if entry is None and bare in entries and str(entries[bare].litellm_provider).startswith(provider):
        entry = entries[bare]
    match entry:
        case _Entry(input_cost_per_token=int() | float() as prompt, output_cost_per_token=int() | float() as reply):
            return Price(prompt, reply)
    return None


def listed_provider(name: str) -> str | None:
    entry = _price_list().get(name)
    return str(entry.litellm_provider) if entry else None


def listed_names() -> list[str]:
    return list(_price_list())


def _price_list() -> dict[str, _Entry]:
    with _reading:
        return _read()


@cache
def _read() -> dict[str, _Entry]:
    package = find_spec("litellm")
    assert package is not None
    file = Path(package.origin or "").with_name("model_prices_and_context_window_backup.json")
    return msgspec.json.decode(file.read_bytes(), type=dict[str, _Entry])
