import uuid

from django.conf import settings
from django.db import models
from django.urls import reverse

from leaderboard.models.runs import Run
from leaderboard.models.work import Leased


class Submission(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="submissions")
    model_name = models.CharField("model", max_length=200, blank=True)
    organisation = models.CharField(max_length=200, blank=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.model_name or f"Submission {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("submission", args=[self.pk])


def _spool_name(upload: "Upload", name: str) -> str:
    return uuid.uuid4().hex


class Upload(Leased):
    class State(models.TextChoices):
        WAITING = "waiting"
        DONE = "done"
        REFUSED = "refused"
        FAILED = "failed"

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="uploads")
    name = models.CharField(max_length=255)
    #: Deleted as soon as it has been read, since it may hold keys.
    file = models.FileField(upload_to=_spool_name, blank=True)
    size = models.PositiveBigIntegerField()
    #: For a file that does not name its own.
    domain = models.CharField(max_length=200, blank=True)
    state = models.CharField(max_length=20, choices=State, default=State.WAITING, db_index=True)
    reason = models.TextField(blank=True)
    trials_done = models.PositiveIntegerField(default=0)
    trials_total = models.PositiveIntegerField(default=0)
    runs = models.ManyToManyField(Run, blank=True, related_name="uploads")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name
