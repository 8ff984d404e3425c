"""Follows a task from one edition to another."""

import re
from functools import cache
from typing import Any

from domains.changes import Change, diff
from domains.domain import Domain
from domains.edition2024 import Domain2024
from domains.tasks import Task
from harness.audit.fingerprints import essence

#: The share of their words that two tasks must have in common to be versions of one.
_ALIKE = 0.5


def counterpart(task: Task, home: Domain, other: Domain) -> Task | None:
    """Tasks were renumbered after 2024, so across that line they are known by their words, and not by their ids."""
    if isinstance(home, Domain2024) == isinstance(other, Domain2024):
        return other.tasks.get(task.id)
    ours = _words(task)
    likeness = {key: len(ours & theirs) / len(ours | theirs) for key, theirs in _vocabularies(other).items()}
    best = max(likeness, key=lambda key: (likeness[key], key == task.id))
    return other.tasks[best] if likeness[best] >= _ALIKE else None


def changes_between(earlier: Task, later: Task) -> list[Change]:
    """Of what affects a trial."""
    return list(diff(_comparable(earlier), _comparable(later)))


def _comparable(task: Task) -> dict[str, Any]:
    return essence(task) | {"id": "", "scenario": " ".join(str(task.user_scenario).split())}


def _words(task: Task) -> frozenset[str]:
    text = f"{task.user_scenario} {[(action.name, action.arguments) for action in task.actions]}"
    return frozenset(re.findall(r"\w+", text.lower()))


@cache
def _vocabularies(domain: Domain) -> dict[str, frozenset[str]]:
    return {key: _words(task) for key, task in domain.tasks.items()}
