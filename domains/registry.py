"""Finds domains by name. An entry point gives a `Domain`, or a list with one per edition, oldest first.

A domain that is neither built in nor a plug-in is looked for in the tau2 installation that `TAUBOARD_TAU2` names.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING

from domains.bridge import VARIABLE
from domains.domain import Domain

if TYPE_CHECKING:
    from domains.bridge.installation import Installation

GROUP = "tauboard.domains"
# Listed here and not in pyproject.toml, so that a plain checkout finds them, with no scan of installed packages.
BUILT_IN = {
    name: EntryPoint(name, target, GROUP)
    for name, target in {
        "airline": "domains.airline:EDITIONS",
        "retail": "domains.retail:EDITIONS",
        "telecom": "domains.telecom:MANUAL",
        "telecom-workflow": "domains.telecom:WORKFLOW",
    }.items()
}


class UnknownDomainError(LookupError):
    pass


def names(*, bridged: bool = True) -> list[str]:
    others = tau2.names() if bridged and (tau2 := installation()) else []
    return list(dict.fromkeys([*BUILT_IN, *(point.name for point in _installed()), *others]))


def editions(name: str) -> list[Domain]:
    """A domain's editions, oldest first; none if it is not installed."""
    point = BUILT_IN.get(name)
    with suppress(UnknownDomainError):
        point = point or _plug_in(name, tuple(sys.path))
    if point:
        return _load(point.name, point.value)
    return tau2.editions(name) if (tau2 := installation()) else []


def installation() -> "Installation | None":
    # Loaded late, so that the bridge costs nothing where it is not used.
    python = os.environ.get(VARIABLE)
    return import_module("domains.bridge.installation").installation(python) if python else None


def get(name: str, edition: str | None = None) -> Domain:
    """One edition of a domain, by default the newest."""
    known = editions(name)
    if not known:
        raise UnknownDomainError(f"There is no domain {name!r}. Installed: {', '.join(names())}. {how_to_add(name)}")
    for domain in reversed(known):
        if edition in (None, domain.edition):
            return domain
    raise UnknownDomainError(f"{name} has no edition {edition}. It has: {', '.join(each.edition for each in known)}.")


def how_to_add(name: str) -> str:
    """What would make a missing domain known."""
    if not (tau2 := installation()):
        return f"For another τ² domain, set {VARIABLE} to the Python of a tau2 installation that has it."
    return tau2.problem(name) or f"The tau2 installation that {VARIABLE} names does not have it."


def _installed() -> Iterator[EntryPoint]:
    return iter(entry_points(group=GROUP))


@cache
def _plug_in(name: str, path: tuple[str, ...]) -> EntryPoint:
    """Scans the packages on `path` once for a plug-in. A miss raises, so it is not remembered past an installation."""
    for point in _installed():
        if point.name == name:
            return point
    raise UnknownDomainError(name)


@cache
def _load(name: str, target: str) -> list[Domain]:
    loaded = EntryPoint(name, target, GROUP).load()
    return [loaded] if isinstance(loaded, Domain) else list(loaded)
