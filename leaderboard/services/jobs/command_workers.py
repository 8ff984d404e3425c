"""Sees to it that a command's job has a worker, for as long as the command lives."""

import os
from contextlib import ExitStack
from math import ceil

from leaderboard import queues
from leaderboard.models import Job, Play
from leaderboard.services.jobs import workers
from leaderboard.services.site.supervisor import Supervisor

#: A process makes about 100 calls a second, which keeps this many trials busy when models answer in half a second.
TRIALS_A_PROCESS = 50


class CommandWorkers(ExitStack):
    """Chooses the queue for a command's job, and runs the workers that the command needs of its own.

    The site's workers get the job only if they would call the same providers, with the same keys. Otherwise it goes
    to a queue that no other job uses. No process starts before `serve`.
    """

    def __init__(self, secrets: dict[str, str]) -> None:
        super().__init__()
        self._secrets = secrets
        self._supervisor: Supervisor | None = None
        self._is_reinforced = False
        is_served = not secrets and workers.can_call_models_as_we_would()
        self.queue = queues.MODELS if is_served else queues.new_private_queue()

    def take_over(self, job: Job) -> None:
        """Keeps a job that needed a command's keys from the site's workers, whose keys may reach another model."""
        if job.queue != queues.MODELS:
            self.keep_private()

    def keep_private(self) -> None:
        """Keeps the job from the site's workers, which never import an agent's code."""
        if self.queue == queues.MODELS:
            self.queue = queues.new_private_queue()

    def serve(self, job: Job) -> None:
        """Starts or revives the workers that the job lacks. To be called every so often."""
        if self.queue == queues.MODELS:
            if queues.MODELS in workers.live_queues():
                return
            self.queue = queues.new_private_queue()
            Job.objects.filter(pk=job.pk).update(queue=self.queue)
        if self._supervisor is None:
            command = workers.worker_command(self.queue, TRIALS_A_PROCESS)
            self._supervisor = self.enter_context(Supervisor([command], variables=self._secrets))
        self._supervisor.revive()
        self._reinforce(self._supervisor, job)

    def _reinforce(self, supervisor: Supervisor, job: Job) -> None:
        """Adds workers for the trials that the first has no room for, on as many cores as there are."""
        if self._is_reinforced:
            return
        left_over = min(job.concurrency, job.plays.exclude(state=Play.State.DONE).count()) - TRIALS_A_PROCESS
        processes = min(ceil(left_over / TRIALS_A_PROCESS), max((os.cpu_count() or 1) - 1, 1))
        for _ in range(processes):
            supervisor.add(workers.worker_command(self.queue, ceil(left_over / processes)))
        self._is_reinforced = True
