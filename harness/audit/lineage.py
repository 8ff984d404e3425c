"""Follows a task from one edition to another."""

import re
from typing import Any

from domains.changes import Change, diff
from domains.domain import Domain
from domains.tasks import Task
from harness.audit.fingerprints import essence

#: The share of their words that two tasks must have in common to be versions of one.
_ALIKE = 0.5
#: The later number of each task of 2024, in order. Tasks were matched one to one by their wording; a dash was dropped.
_RENUMBERED = {
    "airline": (
        "20 19 18 21 22 17 16 15 14 23 24 25 26 13 12 11 27 10 28 29 30 31 32 33 34 "
        "35 37 9 39 41 42 43 8 44 7 45 6 5 46 47 4 48 49 40 3 38 2 1 36 0"
    ),
    "retail": " ".join(map(str, [*range(93), "-", 94, 93, *range(95, 114)])),
}
_LATER = {name: {str(at): new for at, new in enumerate(ids.split()) if new != "-"} for name, ids in _RENUMBERED.items()}


def lasting_id(domain: Domain, task_id: str) -> str:
    """An id that is the same for an official task in every edition, and that no other task of the domain has."""
    if domain.rules.task_numbering != "tau-bench":
        return task_id
    return _LATER.get(domain.name, {}).get(task_id, f"{task_id} of {domain.edition}")


def counterpart(task: Task, home: Domain, other: Domain) -> Task | None:
    """The task's version in another edition, under whatever number it has there."""
    wanted = lasting_id(home, task.id)
    return next((each for key, each in other.tasks.items() if lasting_id(other, key) == wanted), None)


def are_alike(one: Task, other: Task) -> bool:
    """Whether a task that a file changed is still a version of the other."""
    ours, theirs = _words(one), _words(other)
    return len(ours & theirs) >= _ALIKE * len(ours | theirs)


def changes_between(earlier: Task, later: Task) -> list[Change]:
    """The differences between two versions of a task that affect a trial."""
    return list(diff(_comparable(earlier), _comparable(later)))


def _comparable(task: Task) -> dict[str, Any]:
    return essence(task) | {"id": "", "scenario": " ".join(str(task.user_scenario).split())}


def _words(task: Task) -> frozenset[str]:
    text = f"{task.user_scenario} {[(action.name, action.arguments) for action in task.actions]}"
    return frozenset(re.findall(r"\w+", text.lower()))
