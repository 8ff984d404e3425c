from functools import cached_property
from urllib.parse import urlencode

from django.db import models
from django.urls import reverse

from domains.tasks import Task
from harness.audit.editions import CustomTasks
from harness.results.formats.stored import unpack
from leaderboard.models.revisions import Revised


class TaskSet(Revised):
    """Tasks of the operator's own, with their own board. While a set is private, only its scores are public."""

    name = models.CharField(max_length=200)
    slug = models.SlugField(max_length=100, unique=True, help_text="Stands where an official run has its split.")
    domain = models.CharField(max_length=200)
    edition = models.CharField(max_length=200)
    is_private = models.BooleanField(
        "private", default=True, help_text="Only its name and scores are public. Staff see the rest."
    )
    packed_tasks = models.BinaryField()
    task_count = models.PositiveIntegerField("tasks", default=0)
    #: Of the domain, edition and tasks, so that one file run twice is one set.
    digest = models.CharField(max_length=64, blank=True, editable=False)
    like_split = models.CharField(
        "same mix as", max_length=200, blank=True, help_text="The official split whose scores it is set beside."
    )
    source = models.TextField(blank=True, help_text="How it was made. It may hold a seed, so only the admin shows it.")
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    @property
    def board_page(self) -> str:
        return f"{reverse('home')}?{urlencode({'domain': self.domain, 'edition': self.edition, 'split': self.slug})}"

    def for_audit(self) -> CustomTasks:
        return CustomTasks(self.slug, self.edition, unpack(self.packed_tasks, list[Task]))


class StoredTask(models.Model):
    """One version of a task, shared by every run that was graded on it."""

    #: Of the domain, edition, task set and whole definition.
    digest = models.CharField(max_length=64, unique=True)
    domain = models.CharField(max_length=200)
    edition = models.CharField(max_length=200, blank=True)
    task_set = models.ForeignKey(TaskSet, models.PROTECT, null=True, blank=True, related_name="tasks")
    #: The task's id in the benchmark.
    key = models.CharField(max_length=500)
    #: False for a task that an upload changed or made up, which is as private as that upload.
    is_official = models.BooleanField()
    title = models.TextField()
    persona = models.CharField(max_length=200, blank=True)
    issue = models.CharField(max_length=200, blank=True)
    subtasks = models.PositiveIntegerField(default=0)
    idle_passes = models.BooleanField(default=False)
    #: Labels by name.
    fixable_faults = models.JSONField(default=dict)
    packed = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["domain", "edition", "key"])]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("task", args=[self.pk])

    @cached_property
    def definition(self) -> Task:
        return unpack(self.packed, Task)
