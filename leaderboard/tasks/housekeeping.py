"""Beside its tasks, each worker says that it is alive, and brings back the jobs of its queues that were dropped."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from celery.signals import worker_ready
from django.conf import settings
from django.db import close_old_connections

from leaderboard import queues
from leaderboard.services import uploads, workers

log = logging.getLogger(__name__)
SWEEPS: dict[str, list[Callable[[], None]]] = {
    queues.SMALL_UPLOADS: [uploads.sweep],
}


@worker_ready.connect
def start(**_: Any) -> None:
    threading.Thread(target=_keep_house, name="housekeeping", daemon=True).start()


def _keep_house() -> None:
    served = list(queues.app.amqp.queues.consume_from)
    chores = [
        close_old_connections,
        lambda: workers.beat(served),
        *(sweep for queue in served for sweep in SWEEPS.get(queue, [])),
        queues.delete_delivered,
    ]
    while True:
        for chore in chores:
            try:
                chore()
            except Exception as error:
                log.warning("Housekeeping failed, and will be tried again: %r", error)
        time.sleep(settings.TAUBOARD_LEASE_SECONDS / 5)
