"""Does the database work of a worker's trials, which are many, and mostly wait for models.

With a connection each, they would fight over SQLite's one lock, or use up PostgreSQL's connections.
"""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction

from leaderboard.services.jobs.workers import stopping

log = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")
SECONDS_BETWEEN_TRIES = 1
_threads = ThreadPoolExecutor(1 if connection.vendor == "sqlite" else 4, "database")


def run(work: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
    """Runs `work` on a database thread, in one transaction."""
    return run_statement(transaction.atomic(work), *arguments, **options)


def run_statement(work: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
    """Runs `work` with no transaction. If the database is away it waits, since what is to be saved has been paid for.

    A transaction holds SQLite's lock while its thread waits for the GIL, which starves other processes. A lone
    statement does not, so the work done at every call comes here.
    """

    def insist() -> T:
        has_warned = False
        while True:
            try:
                return work(*arguments, **options)
            except (OperationalError, InterfaceError) as error:
                connection.close()
                if not has_warned:
                    log.warning("Trials are waiting for the database: %s", error)
                has_warned = True
                if stopping.wait(SECONDS_BETWEEN_TRIES):
                    raise

    return _threads.submit(insist).result()
