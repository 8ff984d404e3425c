"""A job's books in the database. These statements run at every call, where the ORM would cost more than the call."""

import threading
from collections import deque
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from django.db import connection
from django.utils import timezone

from harness.live.budget import NOTHING, Balance, Spending
from harness.live.calls import Reply, Role
from harness.live.governor import Governor
from harness.results.formats.stored import pack
from leaderboard.models import Job, Play, SavedReply
from leaderboard.services.jobs import control, database_threads
from leaderboard.services.jobs.leases import Lease, LeaseLostError
from leaderboard.services.jobs.workers import stopping

_JOBS, _PLAYS, _REPLIES = (model._meta.db_table for model in (Job, Play, SavedReply))
_STANDING = "state, concurrency, budget, token_cap, agent_spent + user_spent + judge_spent, tokens, unpriced_replies"
_READ = f"SELECT {_STANDING} FROM {_JOBS} WHERE id = %s"
# One statement, so that a cost which moves from reserved to spent is seen in one or the other.
_READ_WITH_RESERVED = (
    f"SELECT {_STANDING}, held_dollars, held_tokens FROM {_JOBS}, ("
    "SELECT COALESCE(SUM(reserved_dollars), 0) AS held_dollars, COALESCE(SUM(reserved_tokens), 0) AS held_tokens "
    f"FROM {_PLAYS} WHERE state = '{Play.State.ACTIVE}' AND job_id = %s AND id <> %s AND lease_until > %s"
    ") held WHERE id = %s"
)
_HOLD = f"UPDATE {_PLAYS} SET reserved_dollars = %s, reserved_tokens = %s WHERE id = %s AND lease = %s"
_CHARGE = (
    f"UPDATE {_JOBS} SET {{0}}_spent = {{0}}_spent + %s, tokens = tokens + %s, "
    "unpriced_replies = unpriced_replies + %s WHERE id = %s"
)
# One statement both checks the lease and saves.
_SAVE = (
    f"INSERT INTO {_REPLIES} (play_id, number, role, packed) "
    f"SELECT id, %s, %s, %s FROM {_PLAYS} WHERE id = %s AND lease = %s ON CONFLICT DO NOTHING"
)
_sharing = threading.Lock()


class HaltedError(Exception):
    """No new call may start. The trial keeps its place, and goes on later."""


class _JobStanding:
    """What the trials of one job share in this process: their governor, and the latest that any has read of it."""

    def __init__(self, job: Job) -> None:
        self.governor = Governor(job.concurrency)
        self.state, self.balance, self.stored_pace = job.state, job.balance, job.pace


@lru_cache(maxsize=64)
def _standing_of(job: Job, created: datetime) -> _JobStanding:
    """`created` tells a job from an earlier one that had its id."""
    return _JobStanding(job)


class PlayLedger:
    """One trial's `Ledger`. To settle a reply is also to save it, so none is used before it is saved."""

    def __init__(self, play: Play, lease: Lease, saved: int) -> None:
        """It is to be made on a database thread."""
        self._job_id, self._lease, self._count = play.job_id, lease, saved
        self._is_holding = bool(play.reserved_tokens)
        with _sharing:
            self._standing = _standing_of(play.job, play.job.created)
        self.governor = self._standing.governor
        if self._is_holding:
            self._hold(NOTHING)
        self._read()

    def balance(self) -> Balance:
        """The job's balance, as last read. Raises `HaltedError` if the job or its worker is stopping."""
        if stopping.is_set() or self._standing.state != Job.State.RUNNING:
            raise HaltedError
        return self._standing.balance

    def hold(self, amount: Spending) -> tuple[Balance, Spending]:
        return database_threads.run_statement(self._hold, amount)

    def settle(self, role: Role, reply: Reply) -> None:
        charge = [reply.cost or 0, reply.tokens, int(reply.cost is None), self._job_id]
        own = [self._lease.pk, self._lease.token]
        # The charge comes first: a worker that dies before it has saved the reply pays again.
        statements: deque[tuple[str, list[Any]]] = deque(
            [(_CHARGE.format(role), charge), (_SAVE, [self._count, role, pack(reply), *own])]
        )
        if self._is_holding:
            statements.append((_HOLD, [*NOTHING, *own]))
        database_threads.run_statement(self._write, statements)
        self._count, self._is_holding = self._count + 1, False
        self._store_pace()

    def look(self) -> None:
        """Checks the lease, and reads the job again.

        Raises `HaltedError` or `LeaseLostError` if the trial is not to go on.
        """
        database_threads.run_statement(self._lease.update)
        database_threads.run_statement(self._read)
        self.balance()
        self._store_pace()

    def _store_pace(self) -> None:
        pace, standing = self.governor.pace, self._standing
        if not pace.fixed and (limit := pace.limit) != standing.stored_pace and not stopping.is_set():
            standing.stored_pace = limit
            database_threads.run(control.set_pace, self._job_id, limit)

    def _write(self, statements: deque[tuple[str, list[Any]]]) -> None:
        """Drops each statement that is done, since this is called again if the database goes away."""
        with connection.cursor() as cursor:
            while statements:
                cursor.execute(*statements[0])
                if not cursor.rowcount:
                    raise LeaseLostError
                statements.popleft()
        self._read()

    def _hold(self, amount: Spending) -> tuple[Balance, Spending]:
        self._is_holding, now = amount != NOTHING, connection.ops.adapt_datetimefield_value(timezone.now())
        with connection.cursor() as cursor:
            cursor.execute(_HOLD, [*amount, self._lease.pk, self._lease.token])
            if not cursor.rowcount:
                raise LeaseLostError
            cursor.execute(_READ_WITH_RESERVED, [self._job_id, self._lease.pk, now, self._job_id])
            *row, dollars, tokens = cursor.fetchone()
        return self._note(row), Spending(dollars, int(tokens))

    def _read(self) -> None:
        with connection.cursor() as cursor:
            cursor.execute(_READ, [self._job_id])
            if (row := cursor.fetchone()) is None:
                raise LeaseLostError
        self._note(row)

    def _note(self, row: Sequence[Any]) -> Balance:
        self._standing.state, self.governor.pace.fixed, budget, token_cap, dollars, tokens, unpriced = row
        self._standing.balance = balance = Balance(budget, token_cap, Spending(dollars, tokens), unpriced)
        return balance
