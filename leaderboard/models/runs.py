from functools import cached_property
from typing import Any, Self, TypeVar

from django.conf import settings
from django.contrib.auth.models import AnonymousUser, User
from django.db import models, transaction
from django.db.models import Q
from django.urls import reverse

from harness.audit import voice_conditions
from harness.audit.findings import CODES, only_agent_differs
from harness.results.formats.stored import unpack
from harness.results.model_names import model_key, short_name
from harness.results.trajectory import AGENT_MODES, IN_PLACE_OF
from harness.wording import counted
from leaderboard import text_index
from leaderboard.models.catalogue import LanguageModel
from leaderboard.models.revisions import Revised, RevisedQuerySet, derived
from leaderboard.models.tasks import StoredTask, TaskSet
from leaderboard.summaries import Breakdowns, Scores

Viewer = User | AnonymousUser
_Summary = TypeVar("_Summary", Scores, Breakdowns)


def may_see(viewer: Viewer, run: str = "") -> Q:
    """Who may see a run's scores. `run` is the path to it from another model, such as `run__`."""
    if viewer.is_staff:
        return Q()
    public = Q(**{f"{run}is_public": True})
    return public | Q(**{f"{run}owner": viewer}) if viewer.is_authenticated else public


def may_open(viewer: Viewer, run: str = "") -> Q:
    """Who may see a run's tasks, transcripts, findings and seed as well."""
    if viewer.is_staff:
        return Q()
    has_open_tasks = Q(**{f"{run}task_set": None}) | Q(**{f"{run}task_set__is_private": False})
    is_being_hosted = Q(**{f"{run}origin": Run.Origin.HOSTED, f"{run}status": Run.Status.INCOMPLETE})
    return may_see(viewer, run) & has_open_tasks & ~is_being_hosted


def witness_mark(starts: int) -> str:
    return f"witnessed, {counted(starts, 'start')}"


class RerunVerdict(models.TextChoices):
    REPRODUCED = "reproduced", "reproduced"
    NOT_REPRODUCED = "not_reproduced", "not reproduced"
    INCONCLUSIVE = "inconclusive", "inconclusive"


class RunQuerySet(RevisedQuerySet["Run"]):
    def visible_to(self, viewer: Viewer) -> Self:
        return self.filter(may_see(viewer))

    def open_to(self, viewer: Viewer) -> Self:
        return self.filter(may_open(viewer))

    def published(self) -> Self:
        return self.filter(is_public=True)

    def for_listing(self) -> Self:
        """The runs, with all that their names, makers and boards need."""
        return self.select_related("model__organisation", "task_set").defer("task_set__packed_tasks")

    def delete(self) -> tuple[int, dict[str, int]]:
        with transaction.atomic():
            for run in self.all():
                run.unindex()
            return super().delete()


class Run(Revised):
    class Status(models.TextChoices):
        VERIFIED = "verified"
        NONSTANDARD = "nonstandard"
        DOUBTFUL = "doubtful"
        MISMATCHED = "mismatched"
        UNCHECKED = "unchecked"
        #: Being played here, or stopped before its end. It has no score.
        INCOMPLETE = "incomplete"

    class Origin(models.TextChoices):
        UPLOAD = "upload", "Uploaded"
        IMPORT = "import", "Imported by the operator"
        HARNESS = "harness", "Run by this site"
        HOSTED = "hosted", "Played on this site by an outside agent"
        BASELINE = "baseline", "Baseline, computed with no model"

    origin = models.CharField(max_length=20, choices=Origin)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="runs")
    is_public = models.BooleanField(default=False)
    file_name = models.TextField(blank=True)
    #: The owner and the contents, so that one file sent twice is one run.
    identity = models.CharField(max_length=100, unique=True, null=True, editable=False)  # noqa: DJ001
    created = models.DateTimeField(auto_now_add=True)

    #: As the submitter gave it, or else as the file does.
    model_name = models.CharField(max_length=200)
    #: Set on publication.
    model = models.ForeignKey(LanguageModel, models.SET_NULL, null=True, blank=True, related_name="runs")
    organisation = models.CharField(max_length=200, blank=True)
    reasoning_effort = models.CharField(max_length=200, blank=True)
    #: The `model_key` of the user's model. Empty when there is no user, or its model is unknown.
    simulator = models.CharField(max_length=200, blank=True)
    #: The user's model as a sender or staff wrote it. Empty where the file's word stands.
    user_model = models.CharField(max_length=200, blank=True)
    #: `harness.results.trajectory.Settings` without its long texts, which are in the `RunHeader`.
    settings = models.JSONField(default=dict)
    #: Whether `custom` is in its settings by a submission's word, and not by its own file's.
    declared_custom = models.BooleanField(default=False, editable=False)
    date = models.DateField(null=True, blank=True)

    domain = models.CharField(max_length=200)
    edition = models.CharField(max_length=200, blank=True)
    split = models.CharField(max_length=200, blank=True)
    mode = models.CharField(max_length=30)
    task_set = models.ForeignKey(TaskSet, models.PROTECT, null=True, blank=True, related_name="runs")

    status = models.CharField(max_length=20, choices=Status, default=Status.INCOMPLETE)
    #: The `harness.audit.findings.AUDIT_VERSION` that gave its status.
    audit_version = models.PositiveSmallIntegerField(default=0, editable=False)
    #: The public reason for which staff set aside a doubtful run's signs, and when they did.
    clearance = models.TextField(blank=True)
    cleared = models.DateTimeField(null=True, blank=True)
    #: What its reruns say, which `services.jobs.marks` alone writes. Empty until one is done.
    rerun_verdict = models.CharField(max_length=20, choices=RerunVerdict, blank=True, editable=False)
    #: For a hosted run: how many its owner has started on its board. `services.hosting.starts` alone writes it.
    hosted_starts = models.PositiveIntegerField(default=0, editable=False)
    #: Recomputed, by k as text.
    pass_k = models.JSONField(default=dict)
    #: pass^1, counting only passes that broke no rule of the policy. Null where the rules cannot all be checked.
    clean_pass = models.FloatField(null=True, blank=True, editable=False)
    task_count = models.PositiveIntegerField(default=0)
    trial_count = models.PositiveIntegerField(default=0)
    #: Means over trials, in dollars. Null is unknown.
    agent_cost = models.FloatField(null=True, blank=True)
    user_cost = models.FloatField(null=True, blank=True)
    judge_cost = models.FloatField(null=True, blank=True)
    mean_turns = models.FloatField(null=True, blank=True)
    packed_scores = models.BinaryField(default=b"")
    packed_breakdowns = models.BinaryField(default=b"")

    objects = RunQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["domain", "edition", "split", "mode"]),
            models.Index(fields=["is_public", "revision"]),
        ]

    def __str__(self) -> str:
        return f"{self.model_name} on {self.domain}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    def delete(self, *args: Any, **options: Any) -> tuple[int, dict[str, int]]:
        with transaction.atomic():
            self.unindex()
            return super().delete(*args, **options)

    def unindex(self) -> None:
        """Takes its trials out of the text index, which no cascade reaches."""
        text_index.remove(list(self.trials.order_by("pk").values_list(*text_index.ENTRY)))

    @derived
    def is_baseline(self) -> bool:
        return self.origin == self.Origin.BASELINE

    @property
    def witnessed(self) -> bool:
        """Whether an outside agent played it on this site, to its end. No file can give a run that origin."""
        return self.origin == self.Origin.HOSTED and self.status != self.Status.INCOMPLETE

    @property
    def witness_mark(self) -> str:
        """The mark in words, with its count of starts. Empty for any other run."""
        return witness_mark(self.hosted_starts) if self.witnessed else ""

    @property
    def is_own_play(self) -> bool:
        """Whether this site itself called both the agent and the user. No file can give a run these origins."""
        is_standard = self.settings.get("agent") in AGENT_MODES and not self.settings.get("custom")
        return self.is_baseline or (self.origin == self.Origin.HARNESS and is_standard)

    @property
    def reproduced(self) -> bool:
        return self.rerun_verdict == RerunVerdict.REPRODUCED

    @property
    def failed_rerun(self) -> bool:
        return self.rerun_verdict == RerunVerdict.NOT_REPRODUCED

    @derived
    def standing(self) -> str:
        """Its status for ranking.

        Once reproduced or cleared, a doubtful run stands as its other findings leave it. A run that would stand as
        verified but failed a rerun stands as "not reproduced".
        """
        status = self.status
        if status == self.Status.DOUBTFUL and (self.reproduced or self.cleared):
            departs = set(self.breakdowns.departures) - {"implausible_play"}
            status = self.Status.NONSTANDARD if departs else self.Status.VERIFIED
        return RerunVerdict.NOT_REPRODUCED.label if status == self.Status.VERIFIED and self.failed_rerun else status

    @derived
    def ranks(self) -> bool:
        return self.is_public and self.standing == self.Status.VERIFIED and not self.is_baseline

    @derived
    def differs_only_in_agent(self) -> bool:
        """Whether it belongs among custom agents. Signs of unreal play or a rerun may still keep it unranked."""
        may_differ = self.status in (self.Status.NONSTANDARD, self.Status.DOUBTFUL) and not self.is_baseline
        return may_differ and only_agent_differs(self.breakdowns.departures)

    @property
    def stands_among_custom(self) -> bool:
        """Whether it is ranked among custom agents, or will be once it is public."""
        return self.differs_only_in_agent and self.standing == self.Status.NONSTANDARD and not self.failed_rerun

    @derived
    def board_parts(self) -> tuple[str, str, str, str, str]:
        """What `BoardKey.of` names."""
        split = self.task_set.slug if self.task_set else self.split
        return self.domain, self.edition, split, self.mode, self.settings.get("variant", "")

    @derived
    def name(self) -> str:
        return self.model.name if self.model else self.model_name

    @property
    def label(self) -> str:
        """The name that the run itself was given, if any."""
        return str(self.settings.get("name", ""))

    @property
    def own_agent(self) -> str:
        """What stands in for the standard agent, in a word or two, for a run among custom agents."""
        agent = (self.settings.get("agent") or "").partition(IN_PLACE_OF)[0]
        if self.origin == self.Origin.HOSTED:
            return "outside agent"
        if agent and agent not in (*AGENT_MODES, voice_conditions.AGENT):
            return str(agent)
        return "declared scaffold" if self.settings.get("custom") else "own prompt"

    @property
    def tags(self) -> dict[str, str]:
        return dict(self.tag_pairs)

    @property
    def tag_pairs(self) -> list[tuple[str, str]]:
        """The tags as pairs, for templates, where a tag called `items` would hide that method."""
        return sorted(self.settings.get("tags", {}).items())

    @property
    def maker(self) -> str:
        # A player chooses a hosted run's name, so it shows nothing of who made the agent.
        known = self.model.organisation if self.model and self.origin != self.Origin.HOSTED else None
        return self.organisation or (known.name if known else "")

    @property
    def has_user(self) -> bool:
        return not self.mode.startswith("no-user")

    def name_simulator(self, name: str) -> None:
        """Unsaved. Says which model played the user, in place of what the file says or leaves out."""
        self.user_model, self.simulator = name, model_key(name) if name else ""

    @property
    def simulator_as_written(self) -> str:
        """Empty when there is none, or it is unknown."""
        name: str = self.user_model or self.settings.get("user_llm") or ""
        return name if model_key(name) == self.simulator else self.simulator

    @cached_property
    def simulator_name(self) -> str:
        return short_name(self.simulator_as_written)

    @cached_property
    def scores(self) -> Scores:
        return self._summary(self.packed_scores, Scores)

    @cached_property
    def breakdowns(self) -> Breakdowns:
        return self._summary(self.packed_breakdowns, Breakdowns)

    def score(self, k: int) -> float | None:
        return None if self.status == self.Status.INCOMPLETE else self.pass_k.get(str(k))

    @property
    def cost_per_pass(self) -> float | None:
        """Of the agent alone: the simulator and the judge belong to the benchmark."""
        score = self.score(1)
        return self.agent_cost / score if self.agent_cost is not None and score else None

    def _summary(self, packed: bytes | memoryview, kind: type[_Summary]) -> _Summary:
        return unpack(packed, kind) if packed and self.status != self.Status.INCOMPLETE else kind()


class RunHeader(models.Model):
    """A run's settings and tasks as its file gave them, for export and for verifying it again."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="header")
    packed = models.BinaryField()

    def __str__(self) -> str:
        return f"Header of run {self.pk}"


class StoredFinding(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="findings")
    code = models.CharField(max_length=30)
    message = models.TextField()
    task_key = models.CharField(max_length=500, blank=True)
    trial = models.PositiveIntegerField(null=True)
    turn = models.PositiveIntegerField(null=True)
    #: Which sign of unreal play it is, if it is one.
    sign = models.CharField(max_length=30, blank=True)

    class Meta:
        #: They are stored worst first.
        ordering = ["id"]

    def __str__(self) -> str:
        return self.message

    @property
    def status(self) -> str:
        return CODES[self.code]


class TaskScore(models.Model):
    """A run's counts on one task, so that no ranking or chart reads a transcript."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="task_scores")
    task_key = models.CharField(max_length=500)
    #: Null when every trial of the task crashed before it was recorded.
    task = models.ForeignKey(StoredTask, models.PROTECT, null=True, related_name="scores")
    passes = models.PositiveIntegerField()
    trials = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"{self.passes} of {self.trials} on task {self.task_key}"
