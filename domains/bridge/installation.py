"""The domains of the tau2 installation that `TAUBOARD_TAU2` names."""

import hashlib
import logging
import shutil
import threading
import time
from collections.abc import Mapping
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from domains.bridge import BridgeError
from domains.bridge.banking import required_documents
from domains.bridge.connection import Connection
from domains.bridge.domain import BridgedDomain
from domains.bridge.process import Child
from domains.bridge.protocol import InstalledContents, InstalledTasks, WorldName
from domains.domain import Domain
from domains.state import Database, canonical
from domains.tasks import Side, Task

log = logging.getLogger(__name__)
#: The retrieval settings that a file may give, with their ranges. No other reaches the installation.
OPTIONS: dict[str, tuple[type, int, int]] = {
    "top_k": (int, 1, 1000),
    "grep_top_k": (int, 1, 1000),
    "reranker_min_score": (int, 0, 100),
    "case_sensitive": (bool, False, True),
}
#: An installation that failed to load is left alone for this long, so that pages do not each wait for it.
_RETRY_SECONDS = 60


class Installation:
    def __init__(self, python: str) -> None:
        self.child = Child(python)
        #: Why it has no domains (under ""), or lacks one that it registers, and when that was found.
        self._problems: dict[str, tuple[str, float]] = {}
        self._contents: InstalledContents | None = None
        self._editions: dict[str, list[Domain]] = {}
        self._loading = threading.Lock()

    def names(self) -> list[str]:
        with self._loading:
            self._contents = self._contents or self._load("", InstalledContents, "contents")
        return self._contents.domains if self._contents else []

    def editions(self, name: str) -> list[Domain]:
        """One for each retrieval configuration, with the default last."""
        if name not in self._editions and name in self.names():
            with self._loading:
                if name not in self._editions and (found := self._load(name, InstalledTasks, "tasks", domain=name)):
                    assert self._contents
                    digest = hashlib.sha256(canonical(sorted(found.tasks, key=lambda task: task.id))).hexdigest()
                    release = f"{self._contents.version[:16]}-{digest[:6]}"
                    worlds = [WorldName(name, each) for each in found.retrievals] or [WorldName(name)]
                    self._editions[name] = [InstalledDomain(self, release, found, world) for world in worlds]
        return self._editions.get(name, [])

    def problem(self, name: str) -> str | None:
        return next((self._problems[key][0] for key in ("", name) if key in self._problems), None)

    def _load(self, name: str, kind: Any, op: str, **arguments: Any) -> Any:
        if name in self._problems and time.monotonic() - self._problems[name][1] < _RETRY_SECONDS:
            return None
        self._problems.pop(name, None)
        try:
            return self.child.ask(kind, op, **arguments)
        except BridgeError as error:
            log.warning("%s", error)
            self._problems[name] = str(error), time.monotonic()
            return None


@cache
def installation(python: str) -> Installation:
    # Not resolved, since a venv's Python is a link to one that lacks its packages.
    named = Path(python).expanduser()
    return Installation(str(Path(shutil.which(named) or named).absolute()))


class InstalledDomain(BridgedDomain):
    """A domain under one retrieval configuration, which sets its tools and policy, and so is an edition of its own."""

    def __init__(self, source: Installation, release: str, found: InstalledTasks, world: WorldName) -> None:
        self._source, self._release, self._found = source, release, found
        self._connection = Connection(source.child, world)
        self.retrieval = world.retrieval
        super().__init__(world.domain, "-".join(filter(None, [release, world.retrieval])), self._connection)

    def load_database(self) -> Database:
        return self._connection.ask(Database, "database")

    def load_tasks(self) -> list[Task]:
        return self._found.tasks

    def load_splits(self) -> dict[str, list[str]]:
        return super().load_splits() | self._found.splits

    def policy(self, solo: bool = False) -> str:
        return self._solo_policy if solo else super().policy()

    @cached_property
    def _solo_policy(self) -> str:
        return self._connection.ask(str, "solo_policy")

    def task_policy(self, task: Task) -> str | None:
        if not self._connection.description.policy_by_task:
            return None
        required = required_documents(task)
        return self._connection.ask(str, "task_policy", task=Task(id="", required_documents=required))

    def schemas(self, side: Side) -> list[dict[str, Any]]:
        return self._connection.ask(list[dict[str, Any]], "schemas", side=side)

    def with_retrieval(self, name: str, options: Mapping[str, Any]) -> Domain:
        name = self._found.aliases.get(name, name)
        if name not in self._found.retrievals:
            known = ", ".join(self._found.retrievals) or "none"
            raise BridgeError(f"The installed {self.name} has no such retrieval configuration. It has: {known}.")
        allowed = {key: options[key] for key in OPTIONS if options.get(key) is not None}
        for key, value in allowed.items():
            kind, least, most = OPTIONS[key]
            if type(value) is not kind or not least <= allowed[key] <= most:
                wanted = "true or false" if kind is bool else f"a whole number from {least} to {most:,}"
                raise BridgeError(f"The retrieval setting {key} must be {wanted}.")
        standard = next(each for each in self._source.editions(self.name) if each.retrieval == name)
        return _adjusted(standard, tuple(allowed.items())) if allowed else standard

    @property
    def is_adjusted(self) -> bool:
        return self._connection.description.is_adjusted

    def prepare_play(self) -> None:
        self._connection.check_live()


@lru_cache(maxsize=8)
def _adjusted(standard: InstalledDomain, options: tuple[tuple[str, Any], ...]) -> Domain:
    world = WorldName(standard.name, standard.retrieval, dict(options))
    return InstalledDomain(standard._source, standard._release, standard._found, world)
