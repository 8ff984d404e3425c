"""Gives each board its floor and its ceiling."""

import hashlib
import logging
from collections.abc import Iterator

from django.db import transaction

from domains import registry
from domains.domain import Domain
from harness.live.baselines import CEILING, FLOOR, play_baseline
from harness.live.plan import RunPlan
from leaderboard.models import Run, TaskSet
from leaderboard.models.claims import LoadedContent
from leaderboard.services.runs.storing import Audited, audit_run, create_run

log = logging.getLogger(__name__)
TASK = "load_baselines"
#: Larger splits would slow a first start.
MAX_TASKS = 200
#: Larger sets would keep the admin waiting.
MAX_TASKS_IN_A_SET = 600


def load() -> None:
    """Once for each edition, as soon as its tasks are at hand. What staff delete afterwards stays deleted.

    A bridged domain has an edition for each retrieval configuration, so it waits until a model has a public run on one.
    """
    loaded = set(LoadedContent.objects.values_list("name", flat=True))
    own = registry.names(bridged=False)
    others = Run.objects.published().exclude(domain__in=own).exclude(edition="").order_by()
    played = {each for each in others.values_list("domain", "edition").distinct() if _mark(*each) not in loaded}
    for name in [*own, *sorted({name for name, _ in played})]:
        try:
            for domain in registry.editions(name):
                is_wanted = name in own or (name, domain.edition) in played
                if is_wanted and (mark := _mark(name, domain.edition)) not in loaded and domain.has_tasks():
                    _store(domain, mark)
        except Exception as error:
            if name in registry.BUILT_IN:
                raise
            log.warning("The domain %s has no baselines: %r", name, error)


def request_for(run: Run) -> None:
    """Has a worker play the baselines that a newly public run's board lacks. If none does, the next start will."""
    may_lack = run.edition and run.domain not in registry.BUILT_IN
    if may_lack and not LoadedContent.objects.filter(name=_mark(run.domain, run.edition)).exists():
        transaction.on_commit(_announce)


def _announce() -> None:
    # Loaded late, since most commands publish without Celery.
    from leaderboard import queues

    queues.send(TASK, queue=queues.LARGE_UPLOADS)


def _mark(name: str, edition: str) -> str:
    mark = f"baselines {edition} {name}"
    if name in registry.names(bridged=False):
        return mark[:50]
    # A bridged edition's name may differ from another's only at its end.
    return f"baselines {hashlib.sha256(mark.encode()).hexdigest()[:40]}"


def of_task_set(task_set: TaskSet) -> list[Audited]:
    plan = RunPlan(domain_name=task_set.domain, task_set=task_set.for_audit())
    return _played(plan, task_set) if task_set.task_count <= MAX_TASKS_IN_A_SET else []


def publish(audits: list[Audited], task_set: TaskSet | None = None) -> None:
    for audited in audits:
        create_run(Run(origin=Run.Origin.BASELINE, is_public=True, task_set=task_set), audited)


def _store(domain: Domain, mark: str) -> None:
    plans = (RunPlan(domain_name=domain.name, edition=domain.edition, split=split) for split in _small_splits(domain))
    audits = [audited for plan in plans for audited in _played(plan)]
    with transaction.atomic():
        if LoadedContent.objects.get_or_create(name=mark)[1]:
            publish(audits)


def _played(plan: RunPlan, task_set: TaskSet | None = None) -> list[Audited]:
    played = (play_baseline(name, plan) for name in (FLOOR, CEILING))
    return [audit_run(results, task_set=task_set) for results in played if results]


def _small_splits(domain: Domain) -> Iterator[str]:
    return (split for split, tasks in domain.splits.items() if 0 < len(tasks) <= MAX_TASKS)
