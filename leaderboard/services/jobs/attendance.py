"""Sees to it that a command's job has a worker, for as long as the command lives."""

import os
from contextlib import ExitStack, suppress
from math import ceil
from typing import Self

from django.db import DatabaseError

from leaderboard import queues
from leaderboard.models import Job, Play
from leaderboard.services.jobs import workers
from leaderboard.services.site.supervisor import Supervisor

#: A process makes about 100 calls a second, which keeps this many trials busy when models answer in half a second.
TRIALS_A_PROCESS = 50


class Attendant(ExitStack):
    """The site's workers get the job only if they would call the same providers, with the same keys.

    Otherwise it goes to a worker that the command starts, on a queue that no other job uses.
    """

    def __init__(self, secrets: dict[str, str]) -> None:
        super().__init__()
        self._secrets = secrets
        self._supervisor: Supervisor | None = None
        self._is_reinforced = False
        self.queue = queues.MODELS

    def __enter__(self) -> Self:
        """The database need not exist yet: a worker takes seconds to load, which it can do in the meantime."""
        is_served = False
        with suppress(DatabaseError):
            is_served = not self._secrets and workers.can_call_models_as_we_would()
        if not is_served:
            self._start_worker()
        return self

    def take_over(self, job: Job) -> None:
        """A job that needed a command's keys must not go on with the site's, which may reach another model."""
        if job.queue != queues.MODELS and not self._supervisor:
            self._start_worker()

    def attend(self, job: Job) -> None:
        """To be called every so often."""
        if self._supervisor:
            self._supervisor.revive()
            self._reinforce(self._supervisor, job)
        elif queues.MODELS not in workers.live_queues():
            self._start_worker()
            Job.objects.filter(pk=job.pk).update(queue=self.queue)

    def _start_worker(self) -> None:
        self.queue = queues.new_private_queue()
        command = workers.worker_command(self.queue, TRIALS_A_PROCESS)
        self._supervisor = self.enter_context(Supervisor([command], variables=self._secrets))

    def _reinforce(self, supervisor: Supervisor, job: Job) -> None:
        """Adds workers for the trials that the first has no room for, on as many cores as there are."""
        if self._is_reinforced:
            return
        left_over = min(job.concurrency, job.plays.exclude(state=Play.State.DONE).count()) - TRIALS_A_PROCESS
        processes = min(ceil(left_over / TRIALS_A_PROCESS), max((os.cpu_count() or 1) - 1, 1))
        for _ in range(processes):
            supervisor.add(workers.worker_command(self.queue, ceil(left_over / processes)))
        self._is_reinforced = True
