"""Sees to it that a command's job has a worker, for as long as the command lives."""

import json
import os
from contextlib import ExitStack, suppress
from math import ceil

from msgspec.structs import replace

from harness.live import direct
from harness.live.calls import FatalError
from harness.live.pace import HIGHEST_PACE
from harness.live.specs import ModelSpec, SpecsByRole
from leaderboard import queues
from leaderboard.models import Job, Play
from leaderboard.services.jobs import workers
from leaderboard.services.site.supervisor import Supervisor

#: The trials that one process keeps busy when models answer in half a second, through LiteLLM and without it.
TRIALS_A_PROCESS, DIRECT_TRIALS_A_PROCESS = 50, 256


class CommandWorkers(ExitStack):
    """Chooses the queue for a command's job, and runs the workers that the command needs of its own.

    The site's workers get the job only if they would call the same providers, with the same keys. Otherwise it goes
    to a queue that no other job uses. No process starts before `start` or `serve`.
    """

    def __init__(self, secrets: dict[str, str]) -> None:
        super().__init__()
        self._secrets = secrets
        self._supervisor: Supervisor | None = None
        self._commands: list[list[str]] = []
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

    def plan(self, specs: SpecsByRole, concurrency: int | None, trials: int) -> None:
        """Decides how many workers a private queue is to have, and with that its name."""
        if self.queue == queues.MODELS:
            return
        # A pace is found by one process, which then sees every refusal.
        busy = min(concurrency or 1, trials)
        load = DIRECT_TRIALS_A_PROCESS if all(map(self._is_direct, specs.values())) else TRIALS_A_PROCESS
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        processes = min(max(ceil(busy / load), 1), cores or 1)
        sees_every_call = processes == 1 and not any(spec.function for spec in specs.values())
        self.queue = queues.new_private_queue(is_sole=sees_every_call)
        # Several share the trials evenly by having no thread to spare. One alone also plays those that start early.
        threads = ceil(busy / processes) if processes > 1 else 2 * (concurrency or HIGHEST_PACE)
        self._commands = [workers.worker_command(self.queue, threads)] * processes

    def start(self) -> None:
        """Starts the workers that were planned, if any. They load while the command stores its job."""
        if self._commands and self._supervisor is None:
            self._supervisor = self.enter_context(Supervisor(self._commands, variables=self._secrets))

    def serve(self, job: Job) -> None:
        """Starts or revives the workers that the job lacks. To be called every so often."""
        if self.queue == queues.MODELS and queues.MODELS not in workers.live_queues():
            self.keep_private()
            self.plan(job.specs, job.concurrency, job.plays.exclude(state=Play.State.DONE).count())
            Job.objects.filter(pk=job.pk).update(queue=self.queue)
        self.start()
        if self._supervisor:
            self._supervisor.revive()

    def _is_direct(self, spec: ModelSpec) -> bool:
        held = json.loads(self._secrets.get(spec.secrets_variable, "{}"))
        with suppress(FatalError):
            return direct.route_to(replace(spec, secrets_variable="", held_secrets=held)) is not None
        return False
