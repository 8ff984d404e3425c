"""The `Domain` that stands for one of an installation's."""

from functools import cached_property
from typing import Any, NoReturn

from domains.bridge import banking
from domains.bridge.remote import Answerer, BridgedCalls
from domains.domain import Domain, Facets
from domains.tasks import Side, Task
from domains.toolkit import Kind, Tool, Toolkit

_KINDS: dict[str, Kind] = {"read": "read", "write": "write"}


class BridgedDomain(Domain):
    """All that replaying a trial needs, whether the answers come from an installation or from a recording."""

    remote: BridgedCalls

    def __init__(self, name: str, edition: str, answerer: Answerer) -> None:
        self.name, self.edition, self.answerer = name, edition, answerer
        self.remote = BridgedCalls(answerer)

    @property
    def unrepeatable_tools(self) -> list[str]:
        return list(self.answerer.description.unrepeatable)

    @cached_property
    def agent_tools(self) -> type[Toolkit]:  # type: ignore[override]
        return self._toolkit("assistant")

    @cached_property
    def user_tools(self) -> type[Toolkit] | None:  # type: ignore[override]
        return self._toolkit("user") if "user" in self.answerer.description.kinds else None

    @property
    def can_retrieve(self) -> bool:
        return bool(self.answerer.description.searches or self.answerer.description.unrepeatable)

    def policy(self, solo: bool = False) -> str:
        return self.answerer.description.policy

    def facets(self, task: Task) -> Facets:
        return super().facets(banking.unwrapped(task))

    def _toolkit(self, side: Side) -> type[Toolkit]:
        """The tools' names and kinds. They are run by `remote`."""
        kit: Any = type("BridgedTools", (Toolkit,), {})
        kinds = self.answerer.description.kinds.get(side, {})
        kit.tools = {name: Tool(name, _KINDS.get(kind, "generic"), _elsewhere) for name, kind in kinds.items()}
        return kit  # type: ignore[no-any-return]


def _elsewhere() -> NoReturn:
    raise TypeError("A bridged tool runs in the installation.")
