"""Starts Celery workers, and knows which are alive."""

import os
import re
import sys
import threading
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone
from django.utils.crypto import salted_hmac

from leaderboard import queues
from leaderboard.models import Heartbeat

#: Set in a worker that has been told to stop, so that its trials start no new call.
stopping = threading.Event()
#: Stands for a queue in the web server's heartbeat.
_WEB = "web"
_PROVIDER_VARIABLE = re.compile(r"_API_(KEY|BASE|TOKEN|VERSION)$|_BASE_URL$|^(AWS|AZURE|VERTEX|VERTEXAI)_")


def beat(served: Iterable[str]) -> None:
    names = [name for name in served if name in queues.THREADS]
    if queues.MODELS in names:
        names += _key_marks()
    _note_alive(names)


def beat_for_web() -> None:
    _note_alive([_WEB])


def web_last_seen() -> datetime | None:
    return Heartbeat.objects.filter(queue=_WEB).values_list("seen", flat=True).first()


def _note_alive(names: list[str]) -> None:
    beats = [Heartbeat(queue=name, seen=timezone.now()) for name in names]
    Heartbeat.objects.bulk_create(beats, update_conflicts=True, unique_fields=["queue"], update_fields=["seen"])


def live_queues(seconds: float | None = None) -> set[str]:
    recently = timezone.now() - timedelta(seconds=seconds or settings.TAUBOARD_LEASE_SECONDS)
    return set(Heartbeat.objects.filter(seen__gte=recently).values_list("queue", flat=True))


def can_call_models_as_we_would() -> bool:
    """Whether a site's worker is up that has this process's keys and addresses, if it has any."""
    # A short memory, since a worker that was killed leaves its last heartbeat behind.
    live = live_queues(settings.TAUBOARD_LEASE_SECONDS / 2)
    return queues.MODELS in live and live.issuperset(_key_marks())


def worker_command(queue: str, threads: int | None = None) -> list[str]:
    threads = threads or queues.THREADS[queue]
    return [
        *(sys.executable, "-m", "celery", "--app=tauboard.celery", "--quiet", "worker"),
        *(f"--queues={queue}", f"--hostname={queue}@%h", "--pool=threads", f"--concurrency={threads}"),
        *("--without-gossip", "--without-mingle", "--without-heartbeat"),
    ]


def _key_marks() -> list[str]:
    """Equal for processes with the same providers' variables, and they tell nothing of them.

    AWS's have a mark of their own, since on a site with an S3 store every process has them.
    """
    variables = sorted(each for each in os.environ.items() if each[1] and _PROVIDER_VARIABLE.search(each[0]))
    groups = ([each for each in variables if each[0].startswith("AWS_") == is_aws] for is_aws in (True, False))
    digests = (salted_hmac("provider variables", repr(group), algorithm="sha256") for group in groups if group)
    return [f"keys-{digest.hexdigest()[:16]}" for digest in digests]
