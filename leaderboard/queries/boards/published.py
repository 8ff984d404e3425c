"""The published runs, kept in each process. One small query a request shows whether they still hold.

Whatever is worked out from a `Snapshot` alone may be remembered for as long as that snapshot is current.
"""

import threading
from dataclasses import dataclass, field
from typing import Any

from django.db import connection

from leaderboard.models import LanguageModel, Organisation, Run, TaskSet

_RUNS = f"{Run._meta.db_table} WHERE is_public = TRUE"
_CATALOGUE = [model._meta.db_table for model in (LanguageModel, Organisation, TaskSet)]
# In SQL, since building these with the ORM takes longer than the rest of a request for the board.
_STAMP = " UNION ALL ".join(f"SELECT COUNT(*), SUM(revision) FROM {table}" for table in (_RUNS, *_CATALOGUE))
_RUN_REVISIONS = f"SELECT id, revision FROM {_RUNS}"
_CATALOGUE_REVISIONS = " UNION ALL ".join(f"SELECT id, revision FROM {table}" for table in _CATALOGUE)
#: Below every database's limit on a query's parameters.
_MOST_IDS = 500


def _rows(sql: str) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return list(cursor.fetchall())


@dataclass(frozen=True, eq=False)
class Snapshot:
    stamp: object = None
    #: By id, newest first. They are shared between threads, and are only to be read.
    runs: dict[int, Run] = field(default_factory=dict)
    catalogue: frozenset[object] = frozenset()

    def refreshed(self, stamp: object) -> "Snapshot":
        """An up-to-date snapshot.

        It reads only the runs that have changed; or all, on the rare edit of a model, organisation or task set.
        """
        catalogue = frozenset(_rows(_CATALOGUE_REVISIONS))
        known = self.runs if self.catalogue <= catalogue else {}
        revisions = dict(_rows(_RUN_REVISIONS))
        runs = {pk: run for pk, run in known.items() if revisions.get(pk) == run.revision}
        changed, published = revisions.keys() - runs.keys(), Run.objects.published().for_listing()
        for run in published if len(changed) > _MOST_IDS else published.filter(pk__in=changed):
            runs[run.pk], run.is_kept = run, True
        return Snapshot(stamp, {pk: runs[pk] for pk in sorted(runs, reverse=True)}, catalogue)


_latest = Snapshot()
_refreshing = threading.Lock()


def current() -> Snapshot:
    global _latest
    stamp = _rows(_STAMP)
    with _refreshing:
        if _latest.stamp != stamp:
            _latest = _latest.refreshed(stamp)
        return _latest
