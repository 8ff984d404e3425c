"""Figures that someone has published. A verdict is never stored: see `leaderboard.queries.claims`."""

from typing import Self
from urllib.parse import unquote

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, URLValidator
from django.db import models
from django.db.models import Q
from django.urls import reverse

from harness.claims.figures import Figures, figures_of, in_order, padded
from harness.results.limits import MAX_TASKS
from harness.results.trajectory import AGENT_MODES
from leaderboard.models.catalogue import LanguageModel
from leaderboard.models.revisions import Revised, RevisedQuerySet
from leaderboard.models.runs import Run, Viewer

MAX_STATED_TRIALS = 1000
SETTINGS = ("edition", "split", "mode", "agent", "tasks", "trials", "simulator", "reasoning_effort", "retrieval")


class ClaimQuerySet(RevisedQuerySet["Claim"]):
    def published(self) -> Self:
        return self.filter(state=Claim.State.APPROVED)

    def visible_to(self, viewer: Viewer) -> Self:
        if viewer.is_staff:
            return self.all()
        if viewer.is_authenticated:
            return self.filter(Q(state=Claim.State.APPROVED) | Q(proposer=viewer))
        return self.published()


class Claim(Revised):
    class State(models.TextChoices):
        #: Part of a submission that is not published, and decided with it.
        PRIVATE = "private"
        PROPOSED = "proposed"
        APPROVED = "approved"
        REJECTED = "rejected"

    class Party(models.TextChoices):
        VENDOR = "vendor", "The vendor"
        INDEPENDENT = "independent", "An independent party"
        #: Neither is established, so the figure is held against no vendor and measures no other claim.
        SUBMITTER = "submitter", "Its submitter"

    class Agent(models.TextChoices):
        STANDARD = "standard", "standard (tool calling)"
        REACT = "react", "ReAct"
        ACT = "act", "Act"
        CUSTOM = "custom", "custom agent"

    state = models.CharField(max_length=20, choices=State, default=State.PROPOSED)
    proposer = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="claims"
    )
    submission = models.ForeignKey(
        "leaderboard.Submission", models.CASCADE, null=True, blank=True, related_name="claims"
    )
    #: Of an imported claim's contents, so that importing it again adds nothing.
    identity = models.CharField(max_length=64, unique=True, null=True, editable=False)  # noqa: DJ001
    created = models.DateTimeField(auto_now_add=True)

    model_name = models.CharField("model name", max_length=200, help_text="As the source writes it.")
    #: Set on approval.
    model = models.ForeignKey(LanguageModel, models.SET_NULL, null=True, blank=True, related_name="claims")
    organisation = models.CharField("vendor", max_length=200, blank=True, help_text="Who makes the model.")
    domain = models.CharField(max_length=200)
    figures = models.JSONField(help_text='pass^k in percent, by k, as the source rounds it: {"1": "98.2"}.')
    drops_zeros = models.BooleanField(default=False, help_text="The source holds numbers, so its 98 is shown as 98.0.")
    #: Figures on parts of the tasks, by what divides them and then by part.
    breakdowns = models.JSONField(default=dict, blank=True, editable=False)

    measured_by = models.CharField(max_length=20, choices=Party, default=Party.VENDOR)
    measurer = models.CharField(max_length=200, blank=True, help_text="Who measured it, if not the vendor.")
    source = models.CharField(max_length=300, help_text="Its title.")
    source_url = models.CharField("link", max_length=1000, blank=True, validators=[URLValidator(["http", "https"])])
    #: The transcripts that the source lists, whether or not this site has them.
    transcripts_url = models.TextField(blank=True, editable=False)
    date = models.DateField(null=True, blank=True, help_text="When it was published.")
    month_only = models.BooleanField(default=False, help_text="The source gives no day.")
    second_hand = models.BooleanField(
        default=False, help_text="It repeats a figure from elsewhere, so no other claim is measured against it."
    )

    edition = models.CharField(max_length=200, blank=True)
    split = models.CharField(max_length=200, blank=True)
    mode = models.CharField(max_length=30, blank=True, choices=[(mode, mode) for mode in AGENT_MODES.values()])
    voice = models.BooleanField(default=False)
    agent = models.CharField(max_length=20, blank=True, choices=Agent)
    tasks = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1), MaxValueValidator(MAX_TASKS)]
    )
    trials = models.PositiveIntegerField(
        "trials a task", null=True, blank=True, validators=[MinValueValidator(1), MaxValueValidator(MAX_STATED_TRIALS)]
    )
    simulator = models.CharField("user simulator", max_length=200, blank=True)
    reasoning_effort = models.CharField(max_length=200, blank=True)
    retrieval = models.CharField(max_length=200, blank=True, help_text="For banking_knowledge, such as alltools.")
    notes = models.TextField(blank=True, max_length=5000)

    objects = ClaimQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.model_name} on {self.domain}, by {self.who}"

    def get_absolute_url(self) -> str:
        return reverse("claim", args=[self.pk])

    def clean(self) -> None:
        if self.figures is None:
            return
        try:
            self.figures = figures_of(self.figures if isinstance(self.figures, dict) else {})
        except ValueError as error:
            raise ValidationError({"figures": str(error)}) from error
        if not self.figures:
            raise ValidationError({"figures": "Give at least one figure."})

    @property
    def headline(self) -> tuple[str, str]:
        """The lowest k, which is nearly always 1, and its figure."""
        return in_order(self.figures)[0]

    @property
    def shown_figures(self) -> Figures:
        """The figures, with the zeros that their source drops. No verdict rests on those."""
        return {k: padded(figure) for k, figure in self.figures.items()} if self.drops_zeros else dict(self.figures)

    @property
    def is_public(self) -> bool:
        return self.state == Claim.State.APPROVED

    @property
    def name(self) -> str:
        """This and `vendor` make no query when `model__organisation` is selected."""
        return self.model.name if self.model else self.model_name

    @property
    def vendor(self) -> str:
        """The catalogue's word comes first, so that proposing a claim cannot hand a model to another organisation."""
        return self.model.organisation.name if self.model and self.model.organisation else self.organisation

    @property
    def claimant(self) -> str:
        """The organisation that stands behind the figure, if one is known to."""
        return self.vendor if self.measured_by == Claim.Party.VENDOR else self.measurer

    @property
    def who(self) -> str:
        return self.claimant or self.get_measured_by_display().lower()

    @property
    def stated(self) -> list[tuple[str, object]]:
        """Each setting by its label, as the source gives it."""
        labels = {field.name: str(field.verbose_name) for field in self._meta.concrete_fields}
        values = {name: getattr(self, name) for name in SETTINGS} | {"agent": self.get_agent_display()}
        return [(labels[name], value) for name, value in values.items() if value or name != "retrieval"]

    @property
    def transcripts_name(self) -> str:
        return unquote(self.transcripts_url.rpartition("/trajectories/")[2])

    @property
    def when(self) -> str:
        return self.date.isoformat()[: 7 if self.month_only else 10] if self.date else ""


class Attachment(Revised):
    """A run that someone offers as the transcripts behind a claim."""

    claim = models.ForeignKey(Claim, models.CASCADE, related_name="attachments")
    run = models.ForeignKey(Run, models.CASCADE, related_name="attachments")
    attached_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    on_behalf = models.BooleanField(
        "the claimant's own", default=False, help_text="Staff vouch that these are the transcripts behind the figure."
    )
    #: Staff have answered whether the account that attached it speaks for the claimant.
    is_reviewed = models.BooleanField(default=False, editable=False)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["claim", "run"], name="one_attachment_per_run")]

    def __str__(self) -> str:
        return f"Run {self.run_id} for claim {self.claim_id}"


class LoadedContent(models.Model):
    """Built-in content that has been loaded once, and so stays as staff leave it."""

    name = models.CharField(max_length=50, primary_key=True)

    def __str__(self) -> str:
        return self.name
