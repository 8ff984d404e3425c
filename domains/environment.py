"""One trial's world: a private state, and both sides' tools over it."""

import json
from contextlib import suppress
from typing import Any, Protocol

import msgspec

from domains.domain import Domain
from domains.state import MAX_WORK_BYTES, Edit, State, canonical
from domains.tasks import Assertion, FunctionCall, Side, Task
from domains.toolkit import Tool, ToolError, Toolkit, UnknownToolError

#: Arguments that were not a JSON object travel under this key, so that every format can hold the call.
MALFORMED = "_malformed_json"
#: Real writes are under 2 KB. The bound stops a record from growing until each later call is slow.
MAX_WRITE_BYTES = 16 * 1024
#: `json.dumps`, less its search for cycles, which JSON records cannot have.
_dumps = json.JSONEncoder(check_circular=False).encode


class SetupError(Exception):
    """A task's set-up or assertion cannot be run in this domain."""


class WorkLimitError(SetupError):
    """A trial's calls, with those of its task's set-up, have cost more than `MAX_WORK_BYTES`."""


class Outcome(msgspec.Struct, frozen=True):
    output: str
    edits: list[Edit]
    error: bool = False
    #: False when the text came from Python itself, and so varies with its version.
    exact: bool = True
    #: The call cannot be run again, so its output is the recorded one.
    trusted: bool = False
    #: The tool refused in its text, and raised nothing, so this error counts toward no limit.
    in_words: bool = False


class RemoteCalls(Protocol):
    """Runs a domain's calls outside this process, and keeps each `State` in step with them."""

    def start(self, task: Task) -> State: ...

    def call(
        self,
        world: "Environment",
        side: Side,
        name: str,
        arguments: dict[str, Any],
        sync: bool,
        recorded: Outcome | None,
    ) -> Outcome: ...

    def run(self, state: State, call: FunctionCall) -> Any: ...


class Environment:
    def __init__(self, domain: Domain, state: State | None = None, *, solo: bool = False, live: bool = False) -> None:
        self.domain = domain
        self.state = state or State(domain.database)
        self.solo = solo
        #: Whether its calls are a model's, made now. No others may reach a shell or spend a key.
        self.live = live

    @classmethod
    def for_task(cls, domain: Domain, task: Task, *, solo: bool = False) -> "Environment":
        if domain.remote:
            return cls(domain, domain.remote.start(task), solo=solo)
        environment = cls(domain, solo=solo)
        start = task.start
        try:
            if data := start.initialization_data:
                domain.merge_data(environment.state, "assistant", data.agent_data or {})
                domain.merge_data(environment.state, "user", data.user_data or {})
            # Each action synchronises when it ends, and the first sees the data as given.
            if not start.initialization_actions:
                domain.sync(environment.state)
        except Exception as error:
            raise SetupError(f"its initial data does not fit the database ({error!r})") from error
        for action in start.initialization_actions or []:
            environment.run(action)
            environment._charge("")
        environment.state.commit()
        return environment

    def fork(self, state: State | None = None) -> "Environment":
        """A world like this one, with a copy of its state or with the one given."""
        return Environment(self.domain, state or self.state.fork(), solo=self.solo, live=self.live)

    def call(
        self,
        side: Side,
        name: str,
        arguments: dict[str, Any],
        *,
        sync: bool = True,
        hints: dict[str, Any] | None = None,
        recorded: Outcome | None = None,
        likely: str | None = None,
    ) -> Outcome:
        """Run one tool call. A call that fails keeps whatever it changed before it failed.

        A replay gives what was `recorded`, for a call that cannot be repeated, and the `likely` output, which only
        saves time. Raises `WorkLimitError`.
        """
        if remote := self.domain.remote:
            outcome = remote.call(self, side, name, arguments, sync, recorded)
        else:
            outcome = self._call(side, name, arguments, sync, hints, likely)
        self._charge(outcome.output)
        return outcome

    def _charge(self, output: str) -> None:
        self.state.charge_call(output)
        if self.state.work > MAX_WORK_BYTES:
            most = MAX_WORK_BYTES // 1024**2
            raise WorkLimitError(f"its calls rewrite and return more than the limit of {most} MiB in all")

    def _call(
        self,
        side: Side,
        name: str,
        arguments: dict[str, Any],
        sync: bool,
        hints: dict[str, Any] | None,
        likely: str | None,
    ) -> Outcome:
        try:
            kit, tool = self._find(side, name)
            if MALFORMED in arguments:
                raise ValueError("the arguments are not a valid JSON object")
            if tool.kind == "write" and len(canonical(arguments)) > MAX_WRITE_BYTES:
                raise ValueError(f"the arguments are larger than {MAX_WRITE_BYTES} bytes")
            toolkit = kit(self.state)
            toolkit.hints = hints or {}
            value = tool.function(toolkit, **arguments)
            if sync:
                self.domain.sync(self.state)
            output = value if isinstance(value, str) else _as_json(value, likely)
        except ToolError as error:
            return Outcome(self.domain.refusal(error), self.state.commit(), error=True)
        except Exception as error:
            return Outcome(f"Error: {error}", self.state.commit(), error=True, exact=False)
        return Outcome(output, self.state.commit())

    def run(self, call: FunctionCall) -> Any:
        """Run one of a task's set-up actions or assertions."""
        if self.domain.remote:
            return self.domain.remote.run(self.state, call)
        kit = self._kit(call.env_type)
        if kit is None or call.func_name not in kit.functions:
            raise SetupError(f"{self.domain.name} has no {call.env_type} function {call.func_name!r}")
        try:
            value = kit.functions[call.func_name].function(kit(self.state), **call.arguments)
            self.domain.sync(self.state)
        except Exception as error:
            raise SetupError(f"{call.func_name} failed ({error})") from error
        finally:
            self.state.commit()
        return value

    def holds(self, assertion: Assertion) -> bool:
        value = self.run(assertion)
        if not isinstance(value, bool):
            raise SetupError(f"{assertion.func_name} is not an assertion")
        return value == assertion.assert_value

    def _kit(self, side: Side) -> type[Toolkit] | None:
        return self.domain.user_tools if side == "user" else self.domain.agent_tools

    def _find(self, side: Side, name: str) -> tuple[type[Toolkit], Tool]:
        if self.solo and side == "user":
            raise ToolError("User tool calls are not allowed in solo mode")
        user_kit = self.domain.user_tools
        kit = user_kit if self.solo and user_kit and name in user_kit.tools else self._kit(side)
        if kit is None:
            raise ToolError("User tools not available")
        if name not in kit.tools:
            raise UnknownToolError(name)
        return kit, kit.tools[name]


def _as_json(value: Any, likely: str | None) -> str:
    """As the reference writes it. msgspec is quicker but spells a few values otherwise, so it only confirms."""
    with suppress(TypeError, ValueError):
        if likely and likely.isascii() and msgspec.json.format(msgspec.json.encode(value), indent=0) == likely.encode():
            return likely
    return _dumps(value)
