"""The simulated user and the judge of a Python caller: each a model's name, or a function of the caller's own."""

import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from domains.state import clone
from harness.live.awaiting import resolved
from harness.live.calls import Chat, FatalError, Reply, Request, Role
from harness.live.given_replies import read_reply
from harness.live.specs import DEFAULT_MODEL, ModelSpec, SpecError, SpecsByRole, with_official_temperature
from harness.live.trial import LiveModels

#: Stands in for a model: takes `(messages, tools)`, and returns the reply. It may be async.
ModelFunction = Callable[[list[Chat], list[dict[str, Any]]], Any]
#: A LiteLLM name or a function. None is the benchmark's default model.
Player = str | ModelFunction | None
_DEFAULT = ModelSpec(name=DEFAULT_MODEL, arguments=with_official_temperature({}))


class Players:
    """A `ReplySource` that saves nothing. It keeps nothing of a dialogue either, so any number can share it."""

    is_replaying = False

    def __init__(
        self,
        players: Mapping[Role, Player],
        arguments: Mapping[Role, dict[str, Any] | None],
        wait: Callable[[float], None] = time.sleep,
    ) -> None:
        self._functions = {role: each for role, each in players.items() if callable(each)}
        self.specs: SpecsByRole = {role: _spec(role, each, arguments.get(role) or {}) for role, each in players.items()}
        self.restarting = wait

    @cached_property
    def _models(self) -> LiveModels:
        return LiveModels(self.specs, self.restarting)

    def ask(self, role: Role, request: Callable[[], Request]) -> Reply:
        if function := self._functions.get(role):
            messages, tools, _, _ = request()
            return read_reply(resolved(function(messages, clone(tools or []))))
        try:
            return self._models.ask(role, request)
        except FatalError as error:
            raise FatalError(f"The {role}'s model cannot be called. {error}") from None


def name_of(function: Callable[..., Any]) -> str:
    """A function's name as `MODULE:FUNCTION`. Any other callable goes by what it wraps, or by its class."""
    named = getattr(function, "func", function)
    named = named if hasattr(named, "__qualname__") else type(named)
    return f"{named.__module__}:{named.__qualname__}"


def _spec(role: Role, player: Player, arguments: dict[str, Any]) -> ModelSpec:
    if callable(player):
        name = name_of(player)
        return ModelSpec(name=name, function=name)
    if player is None and not arguments:
        return _DEFAULT
    if not isinstance(player, str | None):
        raise SpecError(f"The {role} is a LiteLLM name or a function, and not a {type(player).__name__}.")
    return ModelSpec.for_this_process(player or DEFAULT_MODEL, with_official_temperature(arguments), role)
