"""Recognises a run's edition and split from its tasks, and settles the tasks that its trials are graded on."""

from collections.abc import Collection
from typing import NamedTuple

import msgspec

from domains import registry
from domains.changes import diff
from domains.domain import Domain
from domains.tasks import Task
from harness.audit.findings import Finding
from harness.audit.fingerprints import essence, prints_of, task_print
from harness.audit.inferred import infer
from harness.audit.retrieval import narrowed
from harness.results.trajectory import Results
from harness.wording import contrast, counted, listed


class CustomTasks(NamedTuple):
    """Tasks that stand in for the official ones, with a board of their own."""

    name: str
    edition: str
    tasks: list[Task]


class Recognition(NamedTuple):
    domain: Domain
    tasks: dict[str, Task]
    findings: list[Finding]
    #: The ids of the tasks that are not the official ones.
    changed: frozenset[str] = frozenset()


def candidates(results: Results) -> list[Domain]:
    """The editions that a file of this format can be, the likeliest first."""
    settings = results.settings
    known = [each for each in registry.editions(settings.domain) if each.rules.results_format == settings.format]
    return sorted(known, key=lambda each: each.edition != settings.edition)


def recognise(results: Results, task_set: CustomTasks | None = None) -> Recognition:
    if task_set:
        domain = registry.get(results.settings.domain, task_set.edition)
        official = {task.id: task for task in task_set.tasks}
        return _settle(domain, results.tasks, frozenset(map(task_print, task_set.tasks)), official, [])
    editions, on_retrieval = narrowed(results.settings, candidates(results))
    if results.settings.tasks_inferred:
        domain, tasks, misfits, account = infer(results, editions)
        return Recognition(domain, tasks, [Finding("settings_unknown", account), *on_retrieval], misfits)
    found = {task_print(task) for task in results.tasks}
    domain = max(editions, key=lambda each: len(found & prints_of(each).tasks))
    others = [each for each in editions if each is not domain]
    official = domain.tasks_among(task.id for task in results.tasks) if domain.has_tasks() else {}
    settled = _settle(domain, results.tasks, prints_of(domain).tasks, official, others)
    return settled._replace(findings=[*settled.findings, *on_retrieval])


def _settle(
    domain: Domain, given: list[Task], prints: frozenset[str], official: dict[str, Task], others: list[Domain]
) -> Recognition:
    tasks: dict[str, Task] = {}
    findings, changed = [], set()
    for task in given:
        fingerprint = task_print(task)
        # Tools such as jq save 2.0 as 2, which moves the fingerprint. The official task is then the one that is graded.
        if fingerprint in prints or (task.id in official and essence(official[task.id]) == essence(task)):
            tasks.setdefault(task.id, _as_official(task, official.get(task.id)))
            continue
        twin = next((each.edition for each in others if fingerprint in prints_of(each).tasks), None)
        how = _how_changed(task, official) if official or domain.has_tasks() else "it differs from the official one"
        how = f"it is the {twin} edition's, in a run of the {domain.edition} edition" if twin else how
        findings.append(Finding("tasks_changed", f"The task is not official: {how}.", task.id))
        tasks[task.id] = task
        changed.add(task.id)
    return Recognition(domain, tasks, findings, frozenset(changed))


def _as_official(task: Task, official: Task | None) -> Task:
    """The task in its official form. Null and empty share a fingerprint, but could be graded differently."""
    if official is not None and essence(official) == essence(task):
        return official
    criteria = msgspec.structs.replace(task.criteria, actions=task.actions)
    return msgspec.structs.replace(task, evaluation_criteria=criteria, description=None)


def _how_changed(task: Task, official: dict[str, Task]) -> str:
    if task.id not in official:
        return "no official task has its id"
    changes = list(diff(essence(official[task.id]), essence(task)))
    more = f" ({counted(len(changes) - 1, 'more difference')})" if len(changes) > 1 else ""
    return contrast(changes[0], "officially", "here") + more


def split_of(played: Collection[str], splits: dict[str, list[str]]) -> tuple[str | None, list[Finding]]:
    ids = set(played)
    for name, members in splits.items():
        if ids == set(members):
            return name, []
    name, members = min(splits.items(), key=lambda split: (len(ids - set(split[1])), len(split[1])))
    missing = [member for member in members if member not in ids]
    message = f"Its {counted(len(ids), 'task')} are no whole official split."
    if missing:
        message += f" The nearest, {name}, has {len(members):,}, and it lacks {listed(missing)}."
    if beyond := sorted(ids - set(members)):
        message += f" Not in {name}: {listed(beyond)}."
    return None, [Finding("tasks_missing", message.replace("1 task are", "1 task is"))]
