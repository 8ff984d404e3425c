"""How to reach a model. A spec can be stored, since it names the variable that holds each secret, and holds none."""

import json
import os
import re
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from harness.live.calls import FatalError, Role
from harness.live.prices import Price, list_price, listed_provider
from harness.live.retries import RETRIES
from harness.results.secrets import Scrubber

#: The reference's default for the agent, the user and the judge.
DEFAULT_MODEL = "gpt-4.1-2025-04-14"
TIMEOUT_SECONDS = 600
#: All that may be taken from an upload: how to sample, and never where to send or what to answer.
_NUMBERS = ("temperature", "top_p", "top_k", "max_tokens", "max_completion_tokens")
_REPLY_LIMITS = ("max_tokens", "max_completion_tokens")
_WORDS = ("reasoning_effort", "verbosity")
_LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_OURS = ("model", "messages", "tools", "tool_choice", "stream", "n", "mock_response", "mock_tool_calls")
_PLAIN_ADDRESS = re.compile(r"https?://[^\s@?#]+")
_OPENAI = re.compile(r"https://[\w.-]+\.openai\.com(:443)?(/|$)")
_ADDRESS_VARIABLES = ("{}_API_BASE", "{}_BASE_URL")


class SpecError(ValueError):
    """A run cannot be played as it was asked for. The message says what to change."""


class ModelSpec(Struct, kw_only=True, omit_defaults=True):
    name: str
    #: What the run records: temperature, reasoning effort and the like.
    arguments: dict[str, Any] = {}
    base_url: str = ""
    key_variable: str = ""
    #: Of the variable that holds, as JSON, the arguments that were too secret to store.
    secrets_variable: str = ""
    #: Sends no key at all, and not the provider's usual variable either.
    keyless: bool = False
    own_price: Price | None = None
    retries: int = RETRIES
    #: As `MODULE:FUNCTION`, where that plays in a model's place. Only a command or a Python caller sets it.
    function: str = ""
    held_secrets: dict[str, Any] = {}

    @classmethod
    def parse(cls, name: str, given: dict[str, Any], role: Role) -> tuple[Self, dict[str, str]]:
        """Reads an operator's LiteLLM arguments. Also gives the variables that must carry their secrets to a worker."""
        if taken := [each for each in _OURS if each in given]:
            raise SpecError(f"The arguments for {name} cannot set {', '.join(taken)}.")
        if Scrubber().text(name) != name or "://" in name:
            raise SpecError("A model's name must hold no key or address.")
        arguments = dict(given)
        spec = cls(name=name, own_price=_own_price(arguments), retries=_retries(arguments))
        for alias in ("api_base", "base_url"):
            if is_plain_address(arguments.get(alias)):
                spec.base_url = arguments.pop(alias)
        scrubbed = Scrubber().arguments(arguments)
        secrets = {key: value for key, value in arguments.items() if key not in scrubbed or scrubbed[key] != value}
        spec.arguments = {key: value for key, value in arguments.items() if key not in secrets}
        if not secrets:
            return spec, {}
        spec.secrets_variable = f"TAUBOARD_{role.upper()}_SECRETS"
        return spec, {spec.secrets_variable: json.dumps(secrets)}

    @classmethod
    def for_this_process(cls, name: str, given: dict[str, Any], role: Role) -> Self:
        """A spec that is never stored or sent to a worker, and so holds its secrets itself."""
        spec, variables = cls.parse(name, given, role)
        return replace(spec, secrets_variable="", held_secrets=json.loads(variables.get(spec.secrets_variable, "{}")))

    @property
    def price(self) -> Price | None:
        return self.own_price or list_price(self.name)

    @property
    def has_own_address(self) -> bool:
        """Whether something other than the provider may be answering to this name."""
        provider = self.name.partition("/")[0].upper() if "/" in self.name else None
        providers = [provider] if provider else ["OPENAI", "ANTHROPIC"]
        redirected = any(os.environ.get(each.format(name)) for each in _ADDRESS_VARIABLES for name in providers)
        return bool(self.base_url) or redirected

    @property
    def limits_replies(self) -> bool:
        return any(name in self.arguments for name in _REPLY_LIMITS)

    def without_reply_limit(self) -> Self:
        return replace(self, arguments={key: each for key, each in self.arguments.items() if key not in _REPLY_LIMITS})

    def connection(self) -> dict[str, Any]:
        """The arguments that say where to call, and as whom."""
        found: dict[str, Any] = {"api_base": self.base_url} if self.base_url else {}
        if self.key_variable:
            found["api_key"] = _variable(self.key_variable)
        elif self.keyless:
            found["api_key"] = "none"
        found |= json.loads(_variable(self.secrets_variable)) if self.secrets_variable else self.held_secrets
        address = str(found.get("api_base") or found.get("base_url") or "")
        if address and not found.get("api_key") and self._is_called_as_openai and not _has_openais_key(address):
            # Or the server of one's own would be sent OPENAI_API_KEY.
            found["api_key"] = "none"
        return found

    @property
    def _is_called_as_openai(self) -> bool:
        return (self.name.partition("/")[0] if "/" in self.name else listed_provider(self.name)) == "openai"


SpecsByRole = dict[Role, ModelSpec]


def is_plain_address(address: object) -> bool:
    """Whether it is an HTTP address with no password or query, where a secret could be."""
    return bool(_PLAIN_ADDRESS.fullmatch(str(address)))


def is_openais(address: str) -> bool:
    return bool(_OPENAI.match(address))


def openai_address() -> str:
    """Where the environment sends OpenAI's models, and its key with them, if not to OpenAI."""
    return os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE") or ""


def _has_openais_key(address: str) -> bool:
    return is_openais(address) or address.rstrip("/") == openai_address().rstrip("/")


def with_official_temperature(arguments: dict[str, Any]) -> dict[str, Any]:
    """Adds a temperature of zero, unless one is given. Models that think refuse any, and null leaves it out."""
    thinks = "thinking" in arguments or "reasoning_effort" in arguments
    merged = arguments if thinks else {"temperature": 0.0} | arguments
    return {name: value for name, value in merged.items() if value is not None}


def allowed_arguments(untrusted: dict[str, Any]) -> dict[str, Any]:
    allowed = {
        name: value
        for name, value in untrusted.items()
        if (name in _NUMBERS and type(value) in (int, float) and 0 <= value <= 1_000_000)
        or (name in _WORDS and value in _LEVELS)
    }
    match untrusted.get("thinking"):
        case {"type": "enabled", "budget_tokens": int(budget)} if 0 <= budget <= 1_000_000:
            allowed["thinking"] = {"type": "enabled", "budget_tokens": budget}
        case {"type": "enabled" | "disabled" | "adaptive" as kind}:
            allowed["thinking"] = {"type": kind}
    return allowed


def _own_price(arguments: dict[str, Any]) -> Price | None:
    match arguments.pop("input_cost_per_token", None), arguments.pop("output_cost_per_token", None):
        case None, None:
            return None
        case int() | float() as prompt, int() | float() as reply if prompt >= 0 and reply >= 0:
            return Price(prompt, reply)
    raise SpecError("Give both input_cost_per_token and output_cost_per_token, in dollars.")


def _retries(arguments: dict[str, Any]) -> int:
    retries = arguments.pop("num_retries", arguments.pop("max_retries", RETRIES))
    if not isinstance(retries, int) or not 0 <= retries <= 100:
        raise SpecError("num_retries is a whole number from 0 to 100.")
    return retries


def _variable(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise FatalError(f"The variable {name} is not set where the worker runs.")
