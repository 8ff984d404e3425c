"""Runs that an outside agent plays on this site, from the request to the last episode."""

from typing import Self

from django.conf import settings
from django.db import models
from django.urls import reverse

from leaderboard.models.claims import Claim
from leaderboard.models.jobs import Job
from leaderboard.models.runs import Run, Viewer
from leaderboard.models.tasks import TaskSet


class HostedRunQuerySet(models.QuerySet["HostedRun"]):
    def visible_to(self, viewer: Viewer) -> Self:
        if viewer.is_staff:
            return self.all()
        return self.filter(owner=viewer) if viewer.is_authenticated else self.none()

    def started(self) -> Self:
        return self.exclude(started=None)

    def in_play(self) -> Self:
        return self.filter(job__state__in=[Job.State.RUNNING, Job.State.PAUSED, Job.State.STOPPED])

    def on_board_of(self, other: "HostedRun") -> Self:
        return self.filter(domain=other.domain, edition=other.edition, split=other.split, mode=other.mode)


class HostedRun(models.Model):
    """A request for a hosted run, and then its grant. It outlives its run, so that deleting one hides no attempt."""

    class State(models.TextChoices):
        REQUESTED = "requested"
        GRANTED = "granted"
        DECLINED = "declined"
        WITHDRAWN = "withdrawn"

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="hosted_runs")
    state = models.CharField(max_length=20, choices=State, default=State.REQUESTED, db_index=True)
    created = models.DateTimeField(auto_now_add=True)
    agent_name = models.CharField("agent’s name", max_length=200, help_text="The board shows the run under it.")
    organisation = models.CharField(max_length=200, blank=True, help_text="Who makes the agent.")
    trials = models.PositiveIntegerField("trials a task", default=1)
    notes = models.TextField(blank=True, max_length=2000, help_text="For staff, who decide what the site pays for.")
    publish = models.BooleanField(
        default=True, help_text="Show its score to everyone. Otherwise you can publish it once you have seen it."
    )
    #: Why staff declined it.
    answer = models.TextField(blank=True)

    #: The board that was asked for and, once it is granted, the one that is played. A task set's slug is its split,
    #: and a request for a newly generated set has none.
    domain = models.CharField(max_length=200)
    edition = models.CharField(max_length=200)
    split = models.CharField(max_length=200)
    mode = models.CharField(max_length=30, default="default")
    task_set = models.ForeignKey(TaskSet, models.CASCADE, null=True, blank=True, related_name="hosted_runs")
    #: The claim that it was asked for, to back.
    claim = models.ForeignKey(Claim, models.SET_NULL, null=True, blank=True, related_name="hosted_runs")

    #: The rest are empty until it is granted.
    run = models.OneToOneField(Run, models.SET_NULL, null=True, blank=True, related_name="hosting")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, blank=True, related_name="hosting")
    expires = models.DateTimeField(null=True, blank=True)
    #: How long the agent may take over one reply.
    step_seconds = models.FloatField(null=True, blank=True)
    #: When its clocks were last looked at. Time in which they were not is given back.
    watched = models.DateTimeField(null=True, blank=True)
    #: When its first episode began.
    started = models.DateTimeField(null=True, blank=True)
    #: Staff made its run private, so its owner cannot publish it again.
    is_taken_down = models.BooleanField(default=False)

    objects = HostedRunQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.agent_name} on {self.board}"

    def get_absolute_url(self) -> str:
        return self.run.get_absolute_url() if self.run else reverse("hosted-runs")

    @property
    def board(self) -> str:
        parts = [self.domain, self.edition, self.split or "a new set"]
        return " · ".join([*parts, *([self.mode] if self.mode != "default" else [])])
