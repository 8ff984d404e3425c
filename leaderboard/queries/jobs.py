"""How far a job has come."""

from typing import NamedTuple

from django.db.models import Count, Q
from django.utils import timezone

from leaderboard.models import Job, Play, Trial


class Progress(NamedTuple):
    job: Job
    total: int
    done: int
    failed: int
    #: Held by a worker at this moment.
    in_hand: int
    passed: int

    @property
    def score(self) -> float | None:
        """Of the trials so far, among which the short ones come first. It is not the run's score."""
        return self.passed / self.done if self.done and self.job.kind == Job.Kind.PLAY else None

    @property
    def is_settled(self) -> bool:
        return self.job.state != Job.State.RUNNING and not self.in_hand


def progress_of(job: Job) -> Progress:
    counts = job.plays.aggregate(
        total=Count("pk"),
        done=Count("pk", Q(state=Play.State.DONE)),
        failed=Count("pk", Q(state=Play.State.FAILED)),
        in_hand=Count("pk", Q(state=Play.State.ACTIVE, lease_until__gt=timezone.now())),
    )
    passed = Trial.objects.filter(run=job.run_id, reward=1).count()
    return Progress(job, **counts, passed=min(passed, counts["done"]))
