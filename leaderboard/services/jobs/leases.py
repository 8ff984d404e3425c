"""Claims on jobs. A claim is one conditional UPDATE, and lapses unless its process lives to renew it."""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import close_old_connections
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from leaderboard.models.work import Leased

log = logging.getLogger(__name__)
_held: dict[str, tuple[type[Leased], int]] = {}
_keeper_started = threading.Lock()


class LeaseLostError(Exception):
    """Another worker has taken the job over, so this one must write nothing more."""


class Lease:
    def __init__(self, model: type[Leased], pk: int, token: str) -> None:
        self.pk = pk
        self.token = token
        self._row = model._default_manager.filter(pk=pk, lease=token)

    def update(self, **fields: Any) -> None:
        """Write to the job if it is still ours. Called first in a transaction, it guards the rest of that too."""
        if not self._row.update(lease_until=_expiry(), **fields):
            raise LeaseLostError

    def release(self, **fields: Any) -> None:
        """Gives it up, and with that writes these, if it is still ours."""
        self.abandon()
        self._row.update(lease="", lease_until=timezone.now(), **fields)

    def abandon(self) -> None:
        """Stop renewing it, which needs no database."""
        _held.pop(self.token, None)


def claim(unfinished: QuerySet[Any], pk: int) -> Lease | None:
    """Takes the lease on a piece of work. None if the job is finished or someone else's."""
    token = uuid.uuid4().hex
    free = unfinished.filter(pk=pk, lease_until__lte=timezone.now())
    if not free.update(lease=token, lease_until=_expiry(), attempts=F("attempts") + 1):
        return None
    _held[token] = (unfinished.model, pk)
    if _keeper_started.acquire(blocking=False):
        threading.Thread(target=_keep_renewing, name="leases", daemon=True).start()
    return Lease(unfinished.model, pk, token)


@contextmanager
def hold(unfinished: QuerySet[Any], pk: int) -> Iterator[Lease | None]:
    lease = claim(unfinished, pk)
    try:
        yield lease
    except LeaseLostError:
        log.warning("%s %s was taken over by another worker.", unfinished.model.__name__, pk)
    finally:
        if lease:
            lease.release()


def overdue(unfinished: QuerySet[Any]) -> list[int]:
    """Jobs whose worker died, or whose message may be lost. The caller sends a message for each."""
    now = timezone.now()
    unheard = Q(announced__lte=now - timedelta(seconds=2 * settings.TAUBOARD_LEASE_SECONDS))
    due = unfinished.filter(~Q(lease="") | unheard, lease_until__lte=now).exclude(lease__in=_held.copy())
    pks = list(due.values_list("pk", flat=True)[:500])
    if pks:
        due.filter(pk__in=pks).update(lease="", announced=now)
    return pks


def _expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.TAUBOARD_LEASE_SECONDS)


def _keep_renewing() -> None:
    while True:
        time.sleep(settings.TAUBOARD_LEASE_SECONDS / 4)
        if not (held := _held.copy()):
            continue
        try:
            close_old_connections()
            for model in {model for model, _ in held.values()}:
                pks = [pk for each, pk in held.values() if each is model]
                model._default_manager.filter(pk__in=pks, lease__in=held).update(lease_until=_expiry())
        except Exception as error:
            log.warning("Leases could not be renewed: %s", error)
