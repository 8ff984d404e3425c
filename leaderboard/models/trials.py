from functools import cached_property
from typing import Self, cast

from django.db import models, transaction
from django.urls import reverse

from harness.explain.fixes import Blame, FailureGroup
from harness.results.formats.stored import unpack
from harness.results.trajectory import Trajectory, is_pass
from leaderboard import text_index
from leaderboard.models.runs import Run, Viewer, may_open
from leaderboard.models.tasks import StoredTask


def as_words(words: set[str] | list[str]) -> str:
    """A set of names as text that both databases can search, with `contains=" name "`."""
    return f" {' '.join(sorted(words))} " if words else ""


class TrialQuerySet(models.QuerySet["Trial"]):
    def visible_to(self, viewer: Viewer) -> Self:
        return self.filter(may_open(viewer, "run__"))

    def delete(self) -> tuple[int, dict[str, int]]:
        with transaction.atomic():
            text_index.remove(list(self.order_by("pk").values_list(*text_index.ENTRY)))
            return super().delete()


class Trial(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="trials", db_index=False)
    #: Its place in the run. A faulty file may repeat a task and number, but never this.
    position = models.PositiveIntegerField()
    task_key = models.CharField(max_length=500, blank=True)
    task = models.ForeignKey(StoredTask, models.PROTECT, null=True, related_name="trials", db_index=False)
    number = models.PositiveIntegerField()
    #: Recomputed. Null in a run that cannot be replayed.
    reward = models.FloatField(null=True)
    claimed_reward = models.FloatField(null=True)
    ending = models.CharField(max_length=100)
    #: A key of `harness.explain.causes.CAUSES`, with its sentence and turn. Empty for a pass.
    cause = models.CharField(max_length=30, blank=True)
    explanation = models.TextField(blank=True)
    cause_turn = models.PositiveIntegerField(null=True)
    #: For a failure, its `harness.explain.fixes.FailureGroup`.
    blame = models.CharField(max_length=10, blank=True)
    group = models.TextField(blank=True)
    #: Each a `harness.explain.violations.Violation`.
    violations = models.JSONField(default=list)
    #: These five are written by `as_words`.
    broken_rules = models.TextField(blank=True)
    flags = models.TextField(blank=True)
    tools = models.TextField(blank=True)
    failed_tools = models.TextField(blank=True)
    unfixed_faults = models.TextField(blank=True)
    turns = models.PositiveIntegerField()
    agent_cost = models.FloatField(null=True)
    user_cost = models.FloatField(null=True)
    judge_cost = models.FloatField(null=True)
    #: `harness.audit.trial_counts.transcript_digest`, by which a copy in another run is found.
    digest = models.CharField(max_length=32, blank=True, db_index=True)

    objects = TrialQuerySet.as_manager()

    class Meta:
        ordering = ["run_id", "position"]
        # With the outcome in it, a task's page counts thousands of trials without reading their rows.
        indexes = [models.Index(fields=["task", "run", "reward", "cause"])]
        constraints = [models.UniqueConstraint(fields=["run", "position"], name="one_trial_per_position")]

    def __str__(self) -> str:
        return f"Task {self.task_key}, trial {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("trial", args=[self.pk])

    @property
    def passed(self) -> bool:
        return is_pass(self.reward)

    @property
    def failure_group(self) -> FailureGroup | None:
        return FailureGroup(cast(Blame, self.blame), self.group) if self.group else None

    @property
    def flag_list(self) -> list[str]:
        return self.flags.split()


class Transcript(models.Model):
    """Kept apart, so that listing trials reads no dialogue."""

    trial = models.OneToOneField(Trial, models.CASCADE, primary_key=True, related_name="transcript")
    packed = models.BinaryField()

    def __str__(self) -> str:
        return f"Transcript of trial {self.pk}"

    @cached_property
    def trajectory(self) -> Trajectory:
        return unpack(self.packed, Trajectory)


class Trace(models.Model):
    """A hash that a trial is likely to share with an edited copy of itself, by which one is found in another run."""

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="traces")
    value = models.BigIntegerField(db_index=True)

    def __str__(self) -> str:
        return f"Trace of trial {self.trial_id}"
