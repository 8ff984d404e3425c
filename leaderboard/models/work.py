"""The database is the record of work, since a broker can lose a message or deliver it twice."""

from django.db import models
from django.utils import timezone


class Leased(models.Model):
    """A job that one worker at a time may hold. See `leaderboard.services.jobs.leases`."""

    lease = models.CharField(max_length=32, blank=True, editable=False)
    lease_until = models.DateTimeField(default=timezone.now, editable=False)
    attempts = models.PositiveIntegerField(default=0, editable=False)
    #: When a message for it was last sent, so that a lost one is sent again.
    announced = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True


class Heartbeat(models.Model):
    """When a worker of a queue was last seen alive."""

    queue = models.CharField(max_length=30, primary_key=True)
    seen = models.DateTimeField()

    def __str__(self) -> str:
        return self.queue
