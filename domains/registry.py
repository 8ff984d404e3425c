"""Finds domains by name. An entry point gives a `Domain`, or a list with one per edition, oldest first."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from domains.domain import Domain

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


def names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *(point.name for point in _installed())]))


def editions(name: str) -> list[Domain]:
    """A domain's editions, oldest first; none if it is not installed."""
    point = BUILT_IN.get(name)
    with suppress(UnknownDomainError):
        point = point or _plug_in(name, tuple(sys.path))
    return _load(point.name, point.value) if point else []


def get(name: str, edition: str | None = None) -> Domain:
    """One edition of a domain, by default the newest."""
    known = editions(name)
    if not known:
        raise UnknownDomainError(f"There is no domain {name!r}. Installed: {', '.join(names())}.")
    for domain in reversed(known):
        if edition in (None, domain.edition):
            return domain
    raise UnknownDomainError(f"{name} has no edition {edition}. It has: {', '.join(each.edition for each in known)}.")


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
