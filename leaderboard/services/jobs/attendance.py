"""Sees to it that a command's job has a worker, for as long as the command lives."""

from contextlib import ExitStack

from leaderboard import queues
from leaderboard.models import Job
from leaderboard.services import workers
from leaderboard.services.supervisor import Supervisor


class Attendant(ExitStack):
    """The site's workers get the job only if they would call the same providers, with the same keys.

    Otherwise it goes to a worker that the command starts, on a queue that no other job uses.
    """

    def __init__(self, secrets: dict[str, str]) -> None:
        super().__init__()
        self._secrets = secrets
        self._supervisor: Supervisor | None = None
        is_shared = not secrets and workers.can_call_models_as_we_would()
        self.queue = queues.MODELS if is_shared else queues.new_private_queue()

    def attend(self, job: Job) -> None:
        """To be called every so often."""
        if self.queue == queues.MODELS:
            if queues.MODELS in workers.live_queues():
                return
            self.queue = queues.new_private_queue()
            Job.objects.filter(pk=job.pk).update(queue=self.queue)
        if self._supervisor is None:
            command = workers.worker_command(self.queue)
            self._supervisor = self.enter_context(Supervisor([command], variables=self._secrets))
        self._supervisor.revive()
