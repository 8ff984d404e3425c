"""Makes task sets. A set's tasks are fixed when it is made, so that every score on its board means the same."""

import secrets
from dataclasses import dataclass

from django.db import transaction

from domains import registry
from domains.domain import Domain
from domains.tasks import Task
from harness.audit.task_sets import UnfitError, matching_split, vet
from harness.results.formats.stored import pack
from harness.results.identity import tasks_digest
from leaderboard.models import HostedRun, Run, TaskSet
from leaderboard.services.boards import baselines
from leaderboard.services.runs.rows import storable
from leaderboard.services.runs.storing import Audited


@dataclass
class Draft:
    """A task set that is ready to be stored."""

    task_set: TaskSet
    warnings: list[str]
    baselines: list[Audited]


def draft(task_set: TaskSet, domain: Domain, tasks: list[Task], source: str) -> Draft:
    """Fills in an unsaved set that has its slug. Raises `UnfitError`. It writes nothing."""
    _check_slug(task_set.slug, domain)
    warnings = vet(domain, tasks)
    task_set.domain, task_set.edition, task_set.source = domain.name, domain.edition, storable(source)
    task_set.packed_tasks, task_set.task_count, task_set.digest = pack(tasks), len(tasks), _digest(domain, tasks)
    task_set.like_split = matching_split(domain, tasks)
    return Draft(task_set, warnings, baselines.of_task_set(task_set))


@transaction.atomic
def create(ready: Draft) -> TaskSet:
    ready.task_set.save()
    baselines.publish(ready.baselines, ready.task_set)
    return ready.task_set


def holding(domain: Domain, tasks: list[Task], source: str, slug: str | None = None) -> tuple[TaskSet, list[str]]:
    """The set that has exactly these tasks, or else a new private one, with its warnings. Raises `UnfitError`."""
    known = TaskSet.objects.filter(**({"slug": slug} if slug else {})).order_by("pk")
    if same := known.filter(digest=_digest(domain, tasks)).first():
        return same, []
    if slug and known.exists():
        raise UnfitError(f"The task set {slug} holds other tasks. Choose another slug.")
    # The slug is public, so it owes nothing to the file's name or contents, which could give a seed away.
    slug = slug or f"own-{secrets.token_hex(3)}"
    ready = draft(TaskSet(name=slug, slug=slug), domain, tasks, source)
    return create(ready), ready.warnings


def has_runs(task_set: TaskSet) -> bool:
    return task_set.runs.exclude(origin=Run.Origin.BASELINE).exists()


@transaction.atomic
def delete(task_set: TaskSet) -> None:
    """Its baselines go with it. Any other run protects it. Hosted runs that were started on it stay counted."""
    waiting = task_set.hosted_runs.filter(state=HostedRun.State.REQUESTED)
    waiting.update(state=HostedRun.State.DECLINED, answer="Its task set was deleted.")
    task_set.hosted_runs.update(task_set=None)
    task_set.runs.filter(origin=Run.Origin.BASELINE).delete()
    task_set.tasks.all().delete()
    task_set.delete()


def _check_slug(slug: str, domain: Domain) -> None:
    """Boards are told apart by it."""
    editions = registry.editions(domain.name)
    if slug.lower() in {"base", *(split.lower() for each in editions for split in each.splits)}:
        raise UnfitError(f"The slug {slug} names an official split of {domain.name}. Choose another.")


def _digest(domain: Domain, tasks: list[Task]) -> str:
    return tasks_digest(domain.name, domain.edition, tasks)
