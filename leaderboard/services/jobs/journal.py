"""Answers a trial's calls: first from the replies that it has saved, and then from the models, saving each."""

import threading
import time
from collections import deque
from collections.abc import Callable

from django.db import connection
from django.db.models import F

from harness.live import llm
from harness.live.calls import Reply, Request, Role
from harness.live.trial import LiveModels
from harness.results.formats.stored import pack, unpack
from leaderboard.models import Job, Play, SavedReply
from leaderboard.services.jobs import control, database_threads
from leaderboard.services.jobs.leases import Lease, LeaseLostError
from leaderboard.services.jobs.workers import stopping

SECONDS_BETWEEN_LOOKS = 2
#: Held over work that fills a cache. A run's trials start together, and each would parse the same data for itself.
warming = threading.Lock()
_WATCHED = ("state", "budget", "token_cap", "agent_spent", "user_spent", "judge_spent", "tokens", "unpriced_replies")
# One statement both checks the lease and saves, which the ORM cannot say.
_SAVE = (
    f"INSERT INTO {SavedReply._meta.db_table} (play_id, number, role, packed) "
    f"SELECT id, %s, %s, %s FROM {Play._meta.db_table} WHERE id = %s AND lease = %s ON CONFLICT DO NOTHING"
)


class HaltedError(Exception):
    """No new call may start. The trial keeps its place, and goes on later."""


class Journal:
    """A trial's saved replies, and its way to new ones. It is a `ReplySource`."""

    def __init__(self, play: Play, lease: Lease) -> None:
        """Loads the saved replies, so it is to be called on a database thread."""
        self._play, self._lease = play, lease
        self._job, self._models = play.job, LiveModels(play.job.specs, self._wait)
        self.is_replaying = False
        # An agent's function cannot be put back where it was, so its trial starts afresh.
        saved = () if play.job.agent_function else play.replies.order_by("number")
        self._saved = deque(unpack(reply.packed, Reply) for reply in saved)
        self._count = len(self._saved)

    def ask(self, role: Role, request: Callable[[], Request]) -> Reply:
        self.is_replaying = bool(self._saved)
        if self._saved:
            return self._saved.popleft()
        self._check()
        with warming:
            llm.load()
            built = request()
        reply = self._models.ask(role, lambda: built)
        database_threads.run_statement(self._charge, role, reply)
        database_threads.run_statement(self._save, role, pack(reply))
        self._count += 1
        return reply

    def restarting(self, delay: float) -> None:
        database_threads.run_statement(Job.objects.filter(pk=self._job.pk).update, restarts=F("restarts") + 1)
        self._wait(delay)

    def _check(self) -> None:
        if stopping.is_set() or self._job.state != Job.State.RUNNING:
            raise HaltedError
        if reached := control.limit_reached(self._job):
            database_threads.run(control.stop, self._job.pk, reached)
            raise HaltedError

    def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            stopping.wait(min(left, SECONDS_BETWEEN_LOOKS))
            self.look()

    def look(self) -> None:
        """Raises if the trial is not to go on, while it waits for something other than a reply."""
        database_threads.run(self._look)
        self._check()

    def _look(self) -> None:
        self._lease.update()
        self._refresh()

    def _refresh(self) -> None:
        self._job = Job.objects.only(*_WATCHED).get(pk=self._job.pk)

    def _charge(self, role: Role, reply: Reply) -> None:
        """Adds a reply's cost to the job. It comes before saving: a worker that dies between the two pays again."""
        spending = {f"{role}_spent": reply.cost, "tokens": reply.tokens, "unpriced_replies": int(reply.cost is None)}
        if added := {name: F(name) + amount for name, amount in spending.items() if amount}:
            Job.objects.filter(pk=self._job.pk).update(**added)

    def _save(self, role: Role, packed: bytes) -> None:
        self._refresh()
        with connection.cursor() as cursor:
            cursor.execute(_SAVE, [self._count, role, packed, self._play.pk, self._lease.token])
            if not cursor.rowcount:
                raise LeaseLostError
