"""Follows a task from one edition to another."""

import re
from functools import cache
from typing import Any

from domains.changes import Change, diff
from domains.domain import Domain
from domains.tasks import Task
from harness.audit.fingerprints import essence

#: The share of their words that two tasks must have in common to be versions of one.
_ALIKE = 0.5


def counterpart(task: Task, home: Domain, other: Domain) -> Task | None:
    """The task's version in another edition: found by its id or, where tasks were renumbered, by its words."""
    if home.rules.task_numbering == other.rules.task_numbering:
        return other.tasks.get(task.id)
    ours = _words(task)
    likeness = {key: len(ours & theirs) / len(ours | theirs) for key, theirs in _vocabularies(other).items()}
    best = max(likeness, key=lambda key: (likeness[key], key == task.id))
    return other.tasks[best] if likeness[best] >= _ALIKE else None


def changes_between(earlier: Task, later: Task) -> list[Change]:
    """The differences between two versions of a task that affect a trial."""
    return list(diff(_comparable(earlier), _comparable(later)))


def _comparable(task: Task) -> dict[str, Any]:
    return essence(task) | {"id": "", "scenario": " ".join(str(task.user_scenario).split())}


def _words(task: Task) -> frozenset[str]:
    text = f"{task.user_scenario} {[(action.name, action.arguments) for action in task.actions]}"
    return frozenset(re.findall(r"\w+", text.lower()))


@cache
def _vocabularies(domain: Domain) -> dict[str, frozenset[str]]:
    return {key: _words(task) for key, task in domain.tasks.items()}
