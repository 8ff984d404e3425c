"""Finds domains by name. An entry point gives a `Domain`, or a list with one per edition, oldest first.

A domain that is neither built in nor a plug-in is looked for in the tau2 installation that `TAUBOARD_TAU2` names.
"""

import os
import sys
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from domains.bridge import VARIABLE
from domains.domain import Domain

if TYPE_CHECKING:
    from domains.bridge.installation import Installation

GROUP = "tauboard.domains"
# Listed here and not in pyproject.toml, so that a plain checkout finds them, with no scan of installed packages.
BUILT_IN = {
    "airline": "domains.airline:EDITIONS",
    "retail": "domains.retail:EDITIONS",
    "telecom": "domains.telecom:MANUAL",
    "telecom-workflow": "domains.telecom:WORKFLOW",
}


class UnknownDomainError(LookupError):
    pass


def names(*, bridged: bool = True) -> list[str]:
    others = tau2.names() if bridged and (tau2 := installation()) else []
    return list(dict.fromkeys([*BUILT_IN, *_installed(), *others]))


def editions(name: str) -> list[Domain]:
    """A domain's editions, oldest first; none if it is not installed."""
    target = BUILT_IN.get(name)
    with suppress(UnknownDomainError):
        target = target or _plug_in(name, tuple(sys.path))
    if target:
        return _load(target)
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


def _installed() -> dict[str, str]:
    """Where each plug-in's domain is, by its name. An installation changes the time of a folder on the path."""
    return _scan(tuple((folder, _changed(folder)) for folder in sys.path))


def _changed(folder: str) -> int | None:
    try:
        return Path(folder).stat().st_mtime_ns
    except OSError:
        return None


@lru_cache(maxsize=1)
def _scan(path: object) -> dict[str, str]:
    # Loaded late: it would add 25 ms to every verification.
    from importlib.metadata import entry_points

    found: dict[str, str] = {}
    for point in entry_points(group=GROUP):
        found.setdefault(point.name, f"{point.module}:{point.attr or ''}")
    return found


@cache
def _plug_in(name: str, path: tuple[str, ...]) -> str:
    """Scans the packages on `path` once for a plug-in. A miss raises, so it is not remembered past an installation."""
    if target := _installed().get(name):
        return target
    raise UnknownDomainError(name)


@cache
def _load(target: str) -> list[Domain]:
    loaded = resolve_name(target)
    return [loaded] if isinstance(loaded, Domain) else list(loaded)
