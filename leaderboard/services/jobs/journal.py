"""Answers a trial's calls: first from the replies that it has saved, and then from the models, saving each."""

import threading
import time
from collections import deque
from collections.abc import Callable

from django.db.models import F

from harness.live.calls import Reply, Request, Role
from harness.live.trial import LiveModels
from harness.results.formats.stored import unpack
from leaderboard.models import Job, Play
from leaderboard.services.jobs import database_threads
from leaderboard.services.jobs.leases import Lease
from leaderboard.services.jobs.ledger import PlayLedger
from leaderboard.services.jobs.workers import stopping

SECONDS_BETWEEN_LOOKS = 2
#: Held over work that fills a cache. A run's trials start together, and each would parse the same data for itself.
warming = threading.Lock()


class Journal:
    """A trial's saved replies, and its way to new ones. It is a `ReplySource`."""

    def __init__(self, play: Play, lease: Lease) -> None:
        """Loads the saved replies, so it is to be called on a database thread."""
        self._job_id, self.is_replaying = play.job_id, False
        if play.job.agent_function:
            # A function cannot be put back where it was, so its trial starts afresh.
            play.replies.all().delete()
        self._saved = deque(unpack(reply.packed, Reply) for reply in play.replies.order_by("number"))
        ledger = PlayLedger(play, lease, len(self._saved))
        self._models = LiveModels(play.job.specs, self._wait, ledger.governor, ledger)
        #: Raises if the trial is not to go on, while it waits for something other than a reply.
        self.look = ledger.look

    def ask(self, role: Role, request: Callable[[], Request]) -> Reply:
        self.is_replaying = bool(self._saved)
        if self._saved:
            return self._saved.popleft()
        with warming:
            built = request()
        return self._models.ask(role, lambda: built)

    def take_saved(self) -> list[Reply]:
        """All the saved replies at once, so that each `ask` from here on goes to a model."""
        saved, self._saved = list(self._saved), deque()
        return saved

    def restarting(self, delay: float) -> None:
        database_threads.run_statement(Job.objects.filter(pk=self._job_id).update, restarts=F("restarts") + 1)
        self._wait(delay)

    def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            stopping.wait(min(left, SECONDS_BETWEEN_LOOKS))
            self.look()
