"""Gets one world's answers from the installation, and remembers them, since trials begin alike."""

import os
from functools import cached_property
from typing import Any, TypeVar

from msgspec.structs import replace

from domains.bridge import BridgeError
from domains.bridge.banking import SHELL
from domains.bridge.process import Child, decoded
from domains.bridge.protocol import StepAnswer, WorldDescription, WorldName
from domains.bridge.remote import Place

T = TypeVar("T")
_MAX_REMEMBERED_BYTES = 32 * 1024**2
#: A live run's first search may have to embed the whole knowledge base.
_EMBEDDING_SECONDS = 1800
#: What a client needs, beside its key, to reach its provider.
_ROUTING = ("OPENAI_BASE_URL", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE")


class Connection:
    def __init__(self, child: Child, world: WorldName) -> None:
        self._child, self.world = child, world
        self._answers: dict[str, bytes] = {}
        self._bytes = 0
        self._has_sandbox = False

    @cached_property
    def description(self) -> WorldDescription:
        return self.ask(WorldDescription, "describe")

    def ask(self, kind: type[T], op: str, **arguments: Any) -> T:
        return self._child.ask(kind, op, world=self.world, **arguments)

    def answer(self, place: Place) -> bytes:
        if line := self._answers.get(place.name):
            return line
        # The child may have dropped the state, or been started again. Then the steps that led here are taken again.
        waiting = [place]
        while waiting:
            line = self._send(waiting[-1])
            if not line.startswith(b'{"value":null'):
                decoded(line, object)
                waiting.pop()
            elif before := waiting[-1].before:
                waiting.append(before)
            else:
                raise BridgeError("The tau2 installation has lost a task's start.")
        assert line
        if self._bytes > _MAX_REMEMBERED_BYTES:
            self._answers, self._bytes = {}, 0
        self._answers[place.name] = line
        self._bytes += len(line) + 200
        return line

    def _send(self, place: Place) -> bytes:
        places = {"at": place.before.name if place.before else "", "to": place.name}
        is_step = place.request["op"] != "documents"
        return self._child.exchange(place.request | {"world": self.world} | (places if is_step else {}))

    def check_live(self) -> None:
        """Raises `BridgeError` unless a live agent's searches have their keys, and its shell has its sandbox."""
        needs = f"A live run with the retrieval configuration {self.world.retrieval} needs"
        instead = "Or choose another with --retrieval-config, such as bm25_grep."
        if missing := [key for key in self.description.keys if not os.environ.get(key)]:
            raise BridgeError(f"{needs} {' and '.join(missing)} for its search. {instead}")
        if SHELL in self.description.unrepeatable and not self._has_sandbox:
            try:
                self._has_sandbox = self.ask(bool, "check_sandbox")
            except BridgeError as error:
                raise BridgeError(f"{needs} tau2's sandbox for its shell. {instead} {error}") from error

    def retrieve(self, name: str, arguments: dict[str, Any], earlier: list[dict[str, Any]] | None) -> StepAnswer:
        self.check_live()
        request = {"name": name, "arguments": arguments, "earlier": earlier}
        return self._live_child.ask(StepAnswer, "retrieve", world=replace(self.world, live=True), **request)

    @cached_property
    def _live_child(self) -> Child:
        """The one child that has a key or a sandbox. It never reads a results file."""
        passed = (*self.description.keys, *_ROUTING) if self.description.keys else ()
        variables = {name: os.environ[name] for name in passed if name in os.environ}
        return Child(self._child.python, variables, load_seconds=_EMBEDDING_SECONDS)
