"""Gives each official board its floor and its ceiling."""

import logging
from collections.abc import Iterator

from django.db import transaction

from domains import registry
from domains.domain import Domain
from harness.live.baselines import CEILING, FLOOR, play_baseline
from leaderboard.models import Run
from leaderboard.models.claims import LoadedContent
from leaderboard.services.runs import audit_run, create_run

log = logging.getLogger(__name__)
#: Larger splits would slow a first start.
MAX_TASKS = 200


def load() -> None:
    """Once for each edition, as soon as its tasks are at hand. What staff delete afterwards stays deleted."""
    loaded = set(LoadedContent.objects.values_list("name", flat=True))
    for name in registry.names():
        try:
            for domain in registry.editions(name):
                mark = f"baselines {domain.edition} {domain.name}"[:50]
                if mark not in loaded and domain.edition != "2024" and domain.has_tasks():
                    _store(domain, mark)
        except Exception as error:
            if name in registry.BUILT_IN:
                raise
            log.warning("The domain %s has no baselines: %r", name, error)


def _store(domain: Domain, mark: str) -> None:
    played = (play_baseline(name, domain, split) for split in _small_splits(domain) for name in (FLOOR, CEILING))
    audits = [audit_run(results) for results in played if results]
    with transaction.atomic():
        if LoadedContent.objects.get_or_create(name=mark)[1]:
            for audited in audits:
                create_run(Run(origin=Run.Origin.BASELINE, is_public=True), audited)


def _small_splits(domain: Domain) -> Iterator[str]:
    return (split for split, tasks in domain.splits.items() if 0 < len(tasks) <= MAX_TASKS)
