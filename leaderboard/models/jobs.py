"""Work that calls models. It costs money, so each reply is a row, and no key is ever one."""

from typing import Any

import msgspec
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models

from harness.live.budget import Balance, Spending
from harness.live.options import MAX_CONCURRENCY
from harness.live.pace import FIRST_PACE
from harness.live.prices import Price
from harness.live.specs import ModelSpec, SpecError, SpecsByRole, with_official_temperature
from leaderboard.models.runs import Run, Viewer
from leaderboard.models.work import Leased


def may_spend(viewer: Viewer) -> bool:
    return viewer.is_staff and viewer.has_perm("leaderboard.add_job")


class Endpoint(models.Model):
    name = models.CharField(max_length=200, unique=True, help_text="For the admin's lists.")
    litellm_name = models.CharField(
        "LiteLLM name", max_length=200, help_text="Such as anthropic/claude-sonnet-4-5. Runs carry this name."
    )
    base_url = models.CharField(
        "base URL", max_length=500, blank=True, help_text="Only for a server of your own: http://127.0.0.1:8080/v1."
    )
    key_variable = models.CharField(
        max_length=100,
        blank=True,
        validators=[
            RegexValidator(
                r"\A(?!TAUBOARD_)[A-Z][A-Z0-9_]*(KEY|TOKEN)[A-Z0-9_]*\Z",
                "Give the name of a variable with KEY or TOKEN in it, such as OPENAI_API_KEY, and not the key.",
            )
        ],
        help_text="The name of the workers' environment variable that holds the key. Without one, a provider's own "
        "address gets its usual variable, and a base URL gets no key.",
    )
    input_price = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text="Dollars a million tokens. Leave both prices empty to use LiteLLM's list.",
    )
    output_price = models.FloatField(null=True, blank=True, validators=[MinValueValidator(0)])
    arguments = models.JSONField(default=dict, blank=True, help_text='For LiteLLM: {"reasoning_effort": "high"}.')

    class Meta:
        ordering = ["name"]
        verbose_name = "model endpoint"

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if (self.input_price is None) != (self.output_price is None):
            raise ValidationError("Give both prices, or neither.")
        self.arguments = self.arguments or {}
        if not isinstance(self.arguments, dict):
            raise ValidationError({"arguments": "Give a JSON object."})
        try:
            spec = self.spec()
        except SpecError as error:
            raise ValidationError(str(error)) from error
        if spec.base_url != self.base_url:
            raise ValidationError({"base_url": "Give the http(s) address here, with no password or query in it."})
        if spec.secrets_variable:
            raise ValidationError({"arguments": "Keys, headers and addresses are not stored. Name a key variable."})

    def spec(self, inherited: dict[str, Any] | None = None) -> ModelSpec:
        """How to reach it, with its own arguments laid over the `inherited` ones, or else over the official default."""
        address = {"api_base": self.base_url} if self.base_url else {}
        # A null leaves an argument out.
        given = self.arguments if inherited is None else {"temperature": None} | inherited | self.arguments
        spec, _ = ModelSpec.parse(self.litellm_name, with_official_temperature(given) | address, "agent")
        spec.key_variable, spec.keyless = self.key_variable, bool(self.base_url)
        if self.input_price is not None and self.output_price is not None:
            spec.own_price = Price(self.input_price / 1e6, self.output_price / 1e6)
        return spec


class Job(Leased):
    """The playing, judging or review of a run, with its models and limits. It is leased only to be concluded."""

    class Kind(models.TextChoices):
        PLAY = "play", "Play"
        HOST = "host", "Host"
        JUDGE = "judge", "Judge again"
        REVIEW = "review", "Review"

    class State(models.TextChoices):
        RUNNING = "running"
        PAUSED = "paused"
        #: By its budget, a refused key or failed trials, as `reason` says. It can be resumed.
        STOPPED = "stopped"
        CANCELLED = "cancelled"
        DONE = "done"

    kind = models.CharField(max_length=10, choices=Kind, default=Kind.PLAY)
    run = models.ForeignKey(Run, models.CASCADE, related_name="jobs")
    state = models.CharField(max_length=20, choices=State, default=State.RUNNING, db_index=True)
    reason = models.TextField(blank=True)
    #: A `harness.live.specs.ModelSpec` by role.
    stored_specs = models.JSONField()
    #: The ids of the `Endpoint`s that those came from, by role, if they came from any.
    endpoints = models.JSONField(default=dict, editable=False)
    #: A command whose keys the site's workers lack has a queue of its own.
    queue = models.CharField(max_length=30)
    concurrency = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_CONCURRENCY)],
        help_text="Calls at once. Leave it empty for as many as the provider allows.",
    )
    #: With no `concurrency`, the one that its workers have found.
    pace = models.PositiveIntegerField(default=FIRST_PACE, editable=False)
    budget = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text="In dollars. No call starts that is likely to exceed it.",
    )
    token_cap = models.PositiveBigIntegerField(
        null=True, blank=True, help_text="The same, in tokens. A model of unknown price needs one."
    )

    #: Dollars so far, over the replies whose price is known.
    agent_spent = models.FloatField(default=0)
    user_spent = models.FloatField(default=0)
    judge_spent = models.FloatField(default=0)
    unpriced_replies = models.PositiveIntegerField(default=0)
    tokens = models.PositiveBigIntegerField(default=0)
    #: Of trials, for faults that were not the agent's.
    restarts = models.PositiveIntegerField(default=0, editable=False)
    #: The file that its command was to write, by which `--auto-resume` finds it.
    save_to = models.TextField(blank=True, editable=False)
    failures_in_a_row = models.PositiveIntegerField(default=0)

    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")
    #: Of the form that started it, so that a form sent twice starts one job.
    confirmation = models.CharField(max_length=32, unique=True, null=True, editable=False)  # noqa: DJ001
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()}: {self.run}"

    def get_absolute_url(self) -> str:
        return self.run.get_absolute_url()

    @property
    def specs(self) -> SpecsByRole:
        return msgspec.convert(self.stored_specs, SpecsByRole)

    @property
    def agent_function(self) -> str:
        """The code that plays its agent, as `MODULE:FUNCTION`, if any does. Only a command line can name it."""
        return str(self.stored_specs.get("agent", {}).get("function", ""))

    def present_specs(self) -> SpecsByRole:
        """Its specs, reached and priced as their endpoints are now. What is played stays as its run records it."""
        specs = self.specs
        for role, spec in specs.items():
            if endpoint := Endpoint.objects.filter(pk=self.endpoints.get(role)).first():
                now = endpoint.spec()
                if now.name != spec.name:
                    raise SpecError(
                        f"The endpoint {endpoint} now names {now.name}, and this run is of {spec.name}. "
                        "Change the name back, or start a new run."
                    )
                specs[role] = msgspec.structs.replace(now, arguments=spec.arguments)
        return specs

    @property
    def spent(self) -> float:
        return self.agent_spent + self.user_spent + self.judge_spent

    @property
    def balance(self) -> Balance:
        return Balance(self.budget, self.token_cap, Spending(self.spent, self.tokens), self.unpriced_replies)

    @property
    def is_resumable(self) -> bool:
        return self.state in (Job.State.PAUSED, Job.State.STOPPED)


class Play(Leased):
    """The work on one trial."""

    class State(models.TextChoices):
        WAITING = "waiting"
        #: Sent to the workers.
        ACTIVE = "active"
        DONE = "done"
        #: For infrastructure. Resuming its job carries on from its last reply.
        FAILED = "failed"
        #: An episode of a hosted run, before its agent starts it, and whenever it is that agent's turn.
        UNSTARTED = "unstarted"
        WITH_AGENT = "with_agent"

    #: How `error` begins where it is a traceback of the agent's function. Such a play is done, and its trial failed.
    RAISED = "Raised:\n"

    job = models.ForeignKey(Job, models.CASCADE, related_name="plays", db_index=False)
    #: That of its `Trial`.
    position = models.PositiveIntegerField()
    task_key = models.CharField(max_length=500)
    number = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    error = models.TextField(blank=True)
    #: Set aside for its call in flight. It counts only while the lease holds, so a dead worker's lapses.
    reserved_dollars = models.FloatField(default=0)
    reserved_tokens = models.PositiveBigIntegerField(default=0)
    #: In judging again: the transcript with its new verdicts and, once the job is done, the one that it replaced.
    other_transcript = models.BinaryField(null=True)
    #: In a hosted run: when the agent's time for its reply runs out.
    due = models.DateTimeField(null=True)
    #: A key of `harness.live.hosted.FORFEITS`, if it was given up or ran out of time.
    forfeit = models.CharField(max_length=20, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "position"], name="one_play_per_position")]
        indexes = [models.Index(fields=["state", "job"])]

    def __str__(self) -> str:
        return f"Task {self.task_key}, trial {self.number}"

    @property
    def traceback(self) -> str:
        return self.error.removeprefix(self.RAISED) if self.error.startswith(self.RAISED) else ""


class SavedReply(models.Model):
    """A reply, kept from the moment it arrives until its trial's transcript is stored. A hosted run's are kept on."""

    play = models.ForeignKey(Play, models.CASCADE, related_name="replies", db_index=False)
    number = models.PositiveIntegerField()
    role = models.CharField(max_length=10)
    packed = models.BinaryField()
    #: Null but for a hosted agent's. It marks the MCP request that sent it, so that the same again takes no step.
    request = models.CharField(max_length=16, null=True)  # noqa: DJ001

    class Meta:
        constraints = [models.UniqueConstraint(fields=["play", "number"], name="one_reply_per_number")]

    def __str__(self) -> str:
        return f"Reply {self.number} of play {self.play_id}"
