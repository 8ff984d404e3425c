"""Starts Celery workers, and knows which are alive."""

import sys
from collections.abc import Iterable
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from leaderboard import queues
from leaderboard.models import Heartbeat


def beat(served: Iterable[str]) -> None:
    beats = [Heartbeat(queue=queue, seen=timezone.now()) for queue in served]
    Heartbeat.objects.bulk_create(beats, update_conflicts=True, unique_fields=["queue"], update_fields=["seen"])


def live_queues() -> set[str]:
    recently = timezone.now() - timedelta(seconds=settings.TAUBOARD_LEASE_SECONDS)
    return set(Heartbeat.objects.filter(seen__gte=recently).values_list("queue", flat=True))


def worker_command(queue: str) -> list[str]:
    return [
        *(sys.executable, "-m", "celery", "--app=tauboard.celery", "--quiet", "worker"),
        *(f"--queues={queue}", f"--hostname={queue}@%h", "--pool=threads", f"--concurrency={queues.THREADS[queue]}"),
        *("--without-gossip", "--without-mingle", "--without-heartbeat"),
    ]
