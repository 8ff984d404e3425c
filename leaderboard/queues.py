"""The Celery app and its queues. A message only says "look at this row", so losing or repeating one is harmless."""

import fcntl
import logging
import sqlite3
import time
import uuid
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from celery import Celery
from django.conf import settings
from kombu import Queue
from kombu.transport import virtual

from leaderboard.services.site.home import is_damage

log = logging.getLogger(__name__)
SMALL_UPLOADS = "small-uploads"
LARGE_UPLOADS = "large-uploads"
MODELS = "models"
#: Threads for each queue's worker. The embedded broker has no priorities, so each kind of work has its own.
THREADS = {SMALL_UPLOADS: 3, LARGE_UPLOADS: 1, MODELS: 128}
_EMBEDDED = "sqla+sqlite:///"
#: A command whose keys the site's workers lack starts a worker for itself, on a queue whose name begins so.
PRIVATE = "private-"
#: One with a single worker, which therefore sees every call of its job.
SOLE = f"{PRIVATE}sole-"
SECONDS_TO_ANSWER = 2
POLL_SECONDS = 0.1

app = Celery("tauboard")
app.conf.update(
    broker_url=settings.CELERY_BROKER_URL,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_queues=[Queue(name, routing_key=name) for name in THREADS],
    task_default_queue=SMALL_UPLOADS,
    task_ignore_result=True,
    task_publish_retry=False,
    # A sender gives up at once on a broker that is away. A worker's own connection is tried for ever.
    broker_transport_options={"max_retries": 0},
    # Together these stop a worker from taking more messages than it has threads for.
    task_acks_late=True,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
)


class _UnflushedConnection(sqlite3.Connection):
    """Waits for no disk at a commit. A power cut can then lose the last messages, which the sweeper sends again."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.execute("PRAGMA synchronous=NORMAL")


@cache
def prepare_broker(*private: str) -> None:
    """The embedded broker's tables and queues must exist before two processes race to make them."""
    if not settings.CELERY_BROKER_URL.startswith(_EMBEDDED):
        return
    from kombu.transport.sqlalchemy import Transport

    Transport.drain_events = _poll_once  # type: ignore[method-assign, assignment]
    app.conf.broker_transport_options = {"connect_args": {"timeout": 30, "factory": _UnflushedConnection}}
    with (settings.TAUBOARD_HOME / ".broker").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _discard_if_damaged()
        _on_embedded("PRAGMA journal_mode=WAL")
        with app.connection_for_write() as connection:
            for name in (*THREADS, *private):
                app.amqp.queues[name](connection.default_channel).declare()


def broker_answers() -> bool:
    try:
        if settings.CELERY_BROKER_URL.startswith(_EMBEDDED):
            prepare_broker()
            _on_embedded("SELECT 1 FROM kombu_message LIMIT 1")
        else:
            waits = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), SECONDS_TO_ANSWER)
            with app.connection_for_write(connect_timeout=SECONDS_TO_ANSWER, transport_options=waits) as connection:
                connection.ensure_connection(max_retries=0)
    except Exception as error:
        log.warning("The broker does not answer: %s", error)
        return False
    return True


def new_private_queue(*, is_sole: bool = False) -> str:
    return f"{SOLE if is_sole else PRIVATE}{uuid.uuid4().hex[:12]}"


def calls_models(queue: str) -> bool:
    return queue == MODELS or queue.startswith(PRIVATE)


def send(task: str, *arguments: int, queue: str) -> None:
    """Queues a task. If the broker is away, the sweeper sends the message later."""
    try:
        prepare_broker(*{queue} - THREADS.keys())
        app.send_task(task, arguments, queue=queue)
    except Exception as error:
        log.warning("The broker did not take a message for %s: %s", task, error)


def delete_delivered() -> None:
    """The embedded broker keeps each message for ever."""
    if settings.CELERY_BROKER_URL.startswith(_EMBEDDED):
        _on_embedded("DELETE FROM kombu_message WHERE NOT visible")


def _poll_once(transport: Any, connection: Any, timeout: float | None = None) -> None:
    """Celery acknowledges finished tasks only between waits for a message, so a long wait leaves threads idle."""
    try:
        virtual.Transport.drain_events(transport, connection, timeout=0)
    except TimeoutError:
        time.sleep(POLL_SECONDS)
        raise


def _discard_if_damaged() -> None:
    """The sweeper sends the lost messages again."""
    try:
        _on_embedded("SELECT 1 FROM sqlite_master")
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        for ending in ("", "-wal", "-shm"):
            Path(settings.CELERY_BROKER_URL.removeprefix(_EMBEDDED) + ending).unlink(missing_ok=True)


def _on_embedded(statement: str) -> None:
    with closing(sqlite3.connect(settings.CELERY_BROKER_URL.removeprefix(_EMBEDDED), timeout=30)) as broker, broker:
        broker.execute(statement)
