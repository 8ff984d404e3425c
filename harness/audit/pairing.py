"""Pairs the tasks of two runs by what each task is, since an id alone means nothing across editions and task sets."""

from collections.abc import Callable, Collection, Hashable, Mapping
from functools import partial
from typing import NamedTuple

from domains import registry
from domains.domain import Domain
from domains.state import canonical
from domains.tasks import Task
from harness.audit.auditor import Audit, Report
from harness.audit.fingerprints import essence
from harness.audit.lineage import are_alike, lasting_id


class PlayedTasks(NamedTuple):
    """The tasks of one run."""

    domain: str
    edition: str
    ids: Collection[str]
    #: By id, those that are not the edition's official ones.
    own: Mapping[str, Task] = {}

    @classmethod
    def of(cls, audit: Audit, report: Report) -> "PlayedTasks":
        ids = list(dict.fromkeys(trial.task_id for trial in report.trials))
        changed = audit.recognition.changed if audit.recognition else audit.tasks.keys()
        return cls(report.domain, report.edition or "", ids, {key: audit.tasks[key] for key in ids if key in changed})


def family(domain: str) -> str:
    """The name shared by domains that have the same tasks under different policies."""
    return domain.removesuffix("-workflow")


def pair_tasks(ours: PlayedTasks, theirs: PlayedTasks) -> dict[str, str]:
    """Their id for each of our tasks that they played too, in our order. No task is paired twice.

    Two tasks are one if their contents are equal, or if both are versions of one official task.
    """
    if family(ours.domain) != family(theirs.domain):
        return {}
    tests = [_with_id, _content, _official_id] if ours.own or theirs.own else [_official_id]
    pairs: dict[str, str] = {}
    for test in tests:
        waiting = _by(partial(test, theirs, _edition(theirs)), theirs.ids, set(pairs.values()))
        found = _by(partial(test, ours, _edition(ours)), ours.ids, pairs)
        pairs |= {key: waiting[identity] for identity, key in found.items() if identity in waiting}
    return {key: pairs[key] for key in ours.ids if key in pairs}


def _by(identify: Callable[[str], Hashable], ids: Collection[str], paired: Collection[str]) -> dict[Hashable, str]:
    return {identity: key for key in ids if key not in paired and (identity := identify(key)) is not None}


def _edition(played: PlayedTasks) -> Domain | None:
    return next((each for each in registry.editions(played.domain) if each.edition == played.edition), None)


def _official(domain: Domain | None, key: str) -> Task | None:
    return domain.tasks.get(key) if domain and domain.has_tasks() else None


def _content(played: PlayedTasks, domain: Domain | None, key: str) -> Hashable:
    task = played.own.get(key) or _official(domain, key)
    return task and canonical(essence(task) | {"id": ""})


def _with_id(played: PlayedTasks, domain: Domain | None, key: str) -> Hashable:
    """Keeps apart the tasks of a set that holds one content twice."""
    content = _content(played, domain, key)
    return content and (key, content)


def _official_id(played: PlayedTasks, domain: Domain | None, key: str) -> Hashable:
    if key in played.own and not ((official := _official(domain, key)) and are_alike(played.own[key], official)):
        return None
    return lasting_id(domain, key) if domain else key
