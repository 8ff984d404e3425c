"""The published runs, kept in each process. One small query a request shows whether they still hold.

Whatever is worked out from a `Snapshot` alone may be remembered for as long as that snapshot is current.
"""

import threading
from dataclasses import dataclass, field

from django.db import connection

from leaderboard.models import LanguageModel, Organisation, Run, TaskSet

#: In SQL, since building it with the ORM takes longer than the rest of a request for the board.
_STAMP = " UNION ALL ".join(
    f"SELECT COUNT(*), SUM(revision) FROM {model._meta.db_table} {where}"
    for model, where in ((Run, "WHERE is_public = TRUE"), (LanguageModel, ""), (Organisation, ""), (TaskSet, ""))
)
_REVISIONS = ("revision", "model__revision", "model__organisation__revision", "task_set__revision")
#: Below every database's limit on a query's parameters.
_MOST_IDS = 500


@dataclass(frozen=True, eq=False)
class Snapshot:
    stamp: object = None
    #: By id, newest first. They are shared between threads, and are only to be read.
    runs: dict[int, Run] = field(default_factory=dict)
    revisions: dict[int, object] = field(default_factory=dict)

    def refreshed(self, stamp: object) -> "Snapshot":
        """Reads only the runs that have changed."""
        published = Run.objects.published()
        revisions: dict[int, object] = {row[0]: row for row in published.values_list("pk", *_REVISIONS)}
        changed = [pk for pk, revision in revisions.items() if self.revisions.get(pk) != revision]
        wanted = published if len(changed) > _MOST_IDS else published.filter(pk__in=changed)
        kept = {pk: self.runs[pk] for pk in revisions.keys() - changed}
        runs = kept | {run.pk: run for run in wanted.for_listing()}
        present = [pk for pk in revisions if pk in runs]
        return Snapshot(stamp, {pk: runs[pk] for pk in present}, {pk: revisions[pk] for pk in present})


_latest = Snapshot()
_refreshing = threading.Lock()


def current() -> Snapshot:
    global _latest
    with connection.cursor() as cursor:
        cursor.execute(_STAMP)
        stamp = cursor.fetchall()
    with _refreshing:
        if _latest.stamp != stamp:
            _latest = _latest.refreshed(stamp)
        return _latest
