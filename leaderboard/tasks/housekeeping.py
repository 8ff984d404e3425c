"""Beside its tasks, each worker says that it is alive, and brings back the jobs of its queues that were dropped."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from celery.signals import worker_init, worker_ready, worker_shutting_down
from celery.worker import state
from django.conf import settings
from django.db import close_old_connections

from leaderboard import queues
from leaderboard.models import Job
from leaderboard.services.claims import official_job
from leaderboard.services.hosting import clocks
from leaderboard.services.jobs import control, workers
from leaderboard.services.submissions import uploads

log = logging.getLogger(__name__)
_PARENT = os.getppid()


@worker_init.connect
def prepare(**_: Any) -> None:
    threading.Thread(target=_leave_when_told, name="leaving", daemon=True).start()
    for queue in queues.app.amqp.queues.consume_from:
        if queue.startswith(queues.PRIVATE):
            queues.prepare_broker(queue)


@worker_ready.connect
def start(**_: Any) -> None:
    threading.Thread(target=_keep_house, name="housekeeping", daemon=True).start()


@worker_shutting_down.connect
def stop(**_: Any) -> None:
    workers.stopping.set()


def _leave_when_told() -> None:
    """As soon as the work in hand is saved. Celery would first sit out two more polls of the broker."""
    workers.stopping.wait()
    while state.active_requests:
        time.sleep(0.02)
    os._exit(0)


def _keep_house() -> None:
    served, lease = list(queues.app.amqp.queues.consume_from), settings.TAUBOARD_LEASE_SECONDS
    last_beat, sweep_from = time.monotonic(), 0.0
    while not workers.stopping.is_set():
        if _succeeds(close_old_connections) and _succeeds(partial(workers.beat, served)):
            now = time.monotonic()
            if now - last_beat > lease * 0.75:
                # The database was away, so leases look lapsed whose holders are alive. They get time to renew them.
                sweep_from = now + lease
            last_beat = now
            for chore in _chores(served) if now >= sweep_from else ():
                _succeeds(chore)
        time.sleep(lease / 5)


def _chores(served: list[str]) -> Iterator[Callable[[], None]]:
    for queue in served:
        if queue == queues.SMALL_UPLOADS:
            yield uploads.sweep
        if queue == queues.LARGE_UPLOADS:
            yield official_job.sweep
        if queues.calls_models(queue):
            yield partial(control.sweep, queue)
        if queue == queues.MODELS:
            yield clocks.sweep
        if queue.startswith(queues.PRIVATE):
            yield partial(_leave_if_orphaned, queue)
    yield queues.delete_delivered


def _leave_if_orphaned(queue: str) -> None:
    """A worker whose command was killed finishes the run, and then nobody is there to stop it."""
    if os.getppid() != _PARENT and not Job.objects.filter(queue=queue, state=Job.State.RUNNING).exists():
        workers.stopping.set()


def _succeeds(chore: Callable[[], None]) -> bool:
    try:
        chore()
    except Exception as error:
        log.warning("Housekeeping failed, and will be tried again: %r", error)
        return False
    return True
