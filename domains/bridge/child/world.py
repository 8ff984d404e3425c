"""One domain's environment, which serves every trial by moving between their states."""

import json
from collections import OrderedDict
from collections.abc import Callable
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from .catalogue import registry
from .retrieval import Retrieval, ties_broken
from .snapshots import SnapshotKeeper, WorldSnapshot

_tasks = import_module("tau2.data_model.tasks")
_toolkit = import_module("tau2.environment.toolkit")
_MAX_SNAPSHOT_BYTES = 192 * 1024**2
_MAX_SANDBOXES = 32
#: The errors whose wording varies with the version of Python or pydantic.
_NOT_THE_DOMAINS = (TypeError, LookupError, AttributeError, ArithmeticError, SyntaxError, NameError, ValidationError)


def open_world(domain: str, retrieval: str | None, options: dict[str, Any], live: bool) -> Any:
    build = registry.get_env_constructor(domain)
    configuration = Retrieval(build, retrieval, options) if retrieval else None
    return LiveRetrieval(configuration) if configuration and live else World(build, configuration)


class World:
    """One domain of the installation, and its saved states.

    A state is named by whoever asks for it. One that has been dropped is answered with None, and is made again.
    """

    def __init__(self, build: Callable[..., Any], retrieval: Retrieval | None) -> None:
        self._build, self._retrieval = build, retrieval
        self._environment = retrieval.environment(live=False) if retrieval else build()
        self._kits = {"assistant": self._environment.tools, "user": self._environment.user_tools}
        self._keeper = SnapshotKeeper(self._environment)
        self._pristine = self._keeper.take()
        self._states: OrderedDict[str, tuple[WorldSnapshot, int]] = OrderedDict()
        self._bytes = 0

    def describe(self) -> dict[str, Any]:
        kits = {side: kit for side, kit in self._kits.items() if kit is not None}
        return {
            "policy": self._environment.get_policy(),
            "kinds": {side: {name: kit.tool_type(name).value for name in kit.tools} for side, kit in kits.items()},
            **(self._retrieval.description() if self._retrieval else {}),
        }

    def schemas(self, side: str) -> list[dict[str, Any]]:
        return [tool.openai_schema for tool in self._kits[side].get_tools().values()]

    def solo_policy(self) -> str:
        return str(self._build(solo_mode=True).get_policy())

    def task_policy(self, task: dict[str, Any]) -> str:
        assert self._retrieval
        return self._retrieval.policy(_tasks.Task.model_validate(task))

    def check_sandbox(self) -> bool:
        assert self._retrieval
        self._retrieval.check_sandbox()
        return True

    def documents(self, ids: list[str]) -> dict[str, tuple[str, str]]:
        return self._retrieval.documents(ids) if self._retrieval else {}

    def database(self) -> dict[str, dict[str, Any]]:
        tables = self._pristine.tables.items()
        return {name: {key: json.loads(text) for key, text in table.records.items()} for name, table in tables}

    def start(self, at: str, to: str, task: dict[str, Any]) -> dict[str, Any] | None:
        def set_up() -> None:
            parsed = _tasks.Task.model_validate(task)
            if self._retrieval:
                self._retrieval.prepare(self._environment, parsed)
            start = parsed.initial_state
            for action in start.initialization_actions or []:
                self._check_function(action.env_type, action.func_name)
            self._environment.set_state(start.initialization_data, start.initialization_actions, [])

        return self._step(at, to, set_up, with_edits=False)

    def call(
        self, at: str, to: str, side: str, name: str, arguments: dict[str, Any], sync: bool, solo: bool, ties: list[str]
    ) -> dict[str, Any] | None:
        def use() -> Any:
            self._environment.solo_mode = solo
            value = self._environment.make_tool_call(name, requestor=side, **arguments)
            if sync:
                self._environment.sync_tools()
            return self._environment.to_json_str(value)

        if self._retrieval and name in self._retrieval.searches:
            with ties_broken(self._environment.tools, ties):
                return _attempt(use)
        return self._step(at, to, use)

    def run(self, at: str, to: str, call: dict[str, Any]) -> dict[str, Any] | None:
        def run_function() -> str:
            self._check_function(call["env_type"], call["func_name"])
            value = self._environment.run_env_function_call(_tasks.EnvFunctionCall.model_validate(call))
            return json.dumps(value if isinstance(value, bool) else None)

        return self._step(at, to, run_function)

    def _check_function(self, side: str, name: str) -> None:
        """tau2 would call any attribute that a task names. A file's task may name only the domain's own methods."""
        is_own = callable(getattr(type(self._kits[side]), name, None)) and not hasattr(_toolkit.ToolKitBase, name)
        if not is_own or name.startswith("_") or (self._retrieval and name in self._retrieval.unrepeatable):
            raise ValueError(f"there is no {side} function {name!r}")

    def _step(self, at: str, to: str, act: Callable[[], Any], *, with_edits: bool = True) -> dict[str, Any] | None:
        if at and at not in self._states:
            return None
        before = self._states[at][0] if at else self._pristine
        try:
            self._keeper.restore(before)
            answer = _attempt(act)
            after = self._keeper.take()
        except Exception:
            self._keeper.forget()
            raise
        if at:
            self._states.move_to_end(at)
        self._keep(to, after, after.bytes_beyond(before))
        return answer | {"moved": after is not before, "edits": list(after.edits_since(before)) if with_edits else []}

    def _keep(self, name: str, snapshot: WorldSnapshot, size: int) -> None:
        self._bytes += size - self._states.pop(name, (None, 0))[1]
        self._states[name] = snapshot, size
        while self._bytes > _MAX_SNAPSHOT_BYTES and len(self._states) > 2:
            self._bytes -= self._states.popitem(last=False)[1][1]


class LiveRetrieval:
    """The searches that need a key, and the shell. Only a live run's own calls come here."""

    def __init__(self, retrieval: Retrieval) -> None:
        self._retrieval = retrieval
        #: By the commands that have been run in its sandbox, where those can write.
        self._environments = {"[]": retrieval.environment(live=True)}

    def retrieve(self, name: str, arguments: dict[str, Any], earlier: list[dict[str, Any]] | None) -> dict[str, Any]:
        if earlier is None:
            return _attempt(lambda: self._environments["[]"].tools.use_tool(name, **arguments))
        environment = self._environments.pop(json.dumps(earlier), None)
        if environment is None:
            environment = self._retrieval.environment(live=True)
            for each in earlier:
                _attempt(environment.tools.use_tool, name, **each)
        self._environments[json.dumps([*earlier, arguments])] = environment
        if len(self._environments) > _MAX_SANDBOXES:
            self._environments.pop(next(iter(self._environments))).tools._sandbox.cleanup()
        return _attempt(environment.tools.use_tool, name, **arguments)


def _attempt(act: Callable[..., Any], /, *given: Any, **named: Any) -> dict[str, Any]:
    try:
        return {"output": act(*given, **named) or ""}
    except MemoryError:
        raise
    except Exception as error:
        return {"output": f"Error: {error}", "error": True, "exact": not isinstance(error, _NOT_THE_DOMAINS)}
