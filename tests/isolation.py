"""Keeps what one test did to the site from the next. A rollback or a flush reaches only the database's rows."""

import shutil
import sys
from weakref import WeakSet

from django.db import connection, connections
from django.db.backends.signals import connection_created
from django.dispatch import receiver

_opened = WeakSet()


@receiver(connection_created)
def _note(connection, **_):
    _opened.add(connection)


def require_empty_database():
    from leaderboard import text_index

    tables = (text_index.TABLE, "leaderboard_run", "leaderboard_languagemodel", "leaderboard_claim", "auth_user")
    with connection.cursor() as cursor:
        cursor.execute(" UNION ".join(f"SELECT '{table}' FROM {table}" for table in tables))
        assert cursor.fetchall() == [], "An earlier test left rows behind."


def forget_the_site():
    """Leaves this process as a new one would find the site, apart from what it has loaded from the project's files."""
    from leaderboard.api import throttling
    from leaderboard.queries.boards import published
    from leaderboard.queries.claims import ledger
    from leaderboard.services.jobs import leases, workers
    from tests.settings import scratch_home

    published._latest, ledger._latest = published.Snapshot(), None
    throttling._calls = throttling.BatchedRate(throttling._calls._what)
    leases._held.clear()
    workers.stopping.clear()
    _clear_bounded_caches()
    _close_other_threads_connections()
    shutil.rmtree(f"{scratch_home}/uploads", ignore_errors=True)


def _clear_bounded_caches():
    """A cache with no bound holds what the project's files give, and one with a bound holds what rows give."""
    for name, module in list(sys.modules.items()):
        if name.startswith("leaderboard."):
            for value in vars(module).values():
                if hasattr(type(value), "cache_clear") and value.__module__ == name and value.cache_info().maxsize:
                    value.cache_clear()


def _close_other_threads_connections():
    """A worker's database threads last as long as the process, and PostgreSQL drops no database that is in use."""
    for other in set(_opened) - set(connections.all()):
        other.inc_thread_sharing()
        other.close()
        other.dec_thread_sharing()
    _opened.clear()
