from typing import Self

from django.conf import settings
from django.core.validators import MaxLengthValidator, URLValidator
from django.db import models
from django.db.models import Q
from django.urls import reverse

from leaderboard.models.runs import Run, RunQuerySet, Viewer
from leaderboard.models.work import Leased

#: In characters.
MAX_LINKS, MAX_NOTES = 4000, 20_000
#: Each ends a line of the reason of an upload that can be read once it has been given that.
NEEDS_DOMAIN = "The submission must give one."
NEEDS_EDITION = "Send it with its tasks, or give the submission’s edition."
_NEEDS = {"domain": NEEDS_DOMAIN, "edition": NEEDS_EDITION}


def validate_links(links: str) -> None:
    for link in links.split():
        URLValidator(["http", "https"], message="%(value)s is not an http or https address.")(link)


class SubmissionQuerySet(models.QuerySet["Submission"]):
    def visible_to(self, viewer: Viewer) -> Self:
        if viewer.is_staff:
            return self.all()
        published = Q(review=Submission.Review.PUBLISHED)
        return self.filter(published | Q(owner=viewer) if viewer.is_authenticated else published)

    def holding(self, run: Run) -> Self:
        return self.filter(pk__in=run.uploads.values("submission"))


class Submission(models.Model):
    """Results files, and what their sender says of them. Its labels reach a public run only through review."""

    class Review(models.TextChoices):
        PRIVATE = "private"
        REQUESTED = "requested", "In review"
        PUBLISHED = "published"
        DECLINED = "declined"
        WITHDRAWN = "withdrawn"

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="submissions")
    model_name = models.CharField("model", max_length=200, blank=True, help_text="Left empty, it is the files’ own.")
    organisation = models.CharField(max_length=200, blank=True, help_text="Who ran it.")
    user_model = models.CharField(
        "user simulator", max_length=200, blank=True, help_text="Its model, for files that do not name it."
    )
    custom = models.BooleanField(
        "custom agent",
        default=False,
        help_text="A scaffold stood behind the model’s endpoint, so these runs rank among custom agents.",
    )
    links = models.TextField(
        blank=True, validators=[MaxLengthValidator(MAX_LINKS), validate_links], help_text="One address a line."
    )
    notes = models.TextField(blank=True, validators=[MaxLengthValidator(MAX_NOTES)])
    #: The `harness.claims.figures.Figures` that the sender states, by domain.
    claimed = models.JSONField(default=dict, blank=True)
    #: They came as JSON numbers, which lose the zero of 98.0, and were not typed.
    drops_zeros = models.BooleanField(default=False, editable=False)
    #: By field, the names that the site took from the files. They describe the submission, and label no run.
    filled = models.JSONField(default=dict, editable=False)
    review = models.CharField(max_length=20, choices=Review, default=Review.PRIVATE, db_index=True)
    created = models.DateTimeField(auto_now_add=True)
    changed = models.DateTimeField(auto_now=True)

    objects = SubmissionQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.model_name or f"Submission {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("submission", args=[self.pk])

    @property
    def runs(self) -> RunQuerySet:
        return Run.objects.filter(pk__in=self.uploads.values("runs")).order_by("pk")

    def stated(self, field: str) -> str:
        """What the sender gave in a field, which is nothing if the site filled it in."""
        value: str = getattr(self, field)
        return "" if value == self.filled.get(field) else value

    @property
    def link_list(self) -> list[str]:
        return self.links.split()

    @property
    def is_editable(self) -> bool:
        return self.review not in (self.Review.REQUESTED, self.Review.PUBLISHED)

    @property
    def state(self) -> str:
        """How far its files have got: waiting while any is, and then done if any gave a run."""
        states = {upload.state for upload in self.uploads.all()}
        order = (Upload.State.WAITING, Upload.State.DONE, Upload.State.FAILED)
        return next((state for state in order if state in states), Upload.State.REFUSED)

    def shows_workings_to(self, viewer: Viewer) -> bool:
        """Files and decisions are never public."""
        return viewer.is_staff or viewer.pk == self.owner_id


class Decision(models.Model):
    """Who moved a submission through review, and why."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="decisions")
    review = models.CharField("outcome", max_length=20, choices=Submission.Review)
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    note = models.TextField(blank=True)
    created = models.DateTimeField("when", auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.get_review_display()


class Upload(Leased):
    class State(models.TextChoices):
        WAITING = "waiting"
        DONE = "done"
        REFUSED = "refused"
        FAILED = "failed"

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="uploads")
    name = models.CharField(max_length=255)
    #: Deleted once it has been read, since it may hold keys. If it `lacks` something, a scrubbed copy takes its place.
    file = models.FileField(blank=True)
    size = models.PositiveBigIntegerField()
    #: By what it unpacks to.
    is_large = models.BooleanField(default=False)
    #: For a file that does not name its own.
    domain = models.CharField(max_length=200, blank=True)
    #: For a file that holds no tasks, and whose replay does not show it.
    edition = models.CharField(max_length=200, blank=True)
    #: The models that a submission.json names: under "" for one sent with this file, and by run for those inside it.
    #: A run goes by its id, or by its name until it is stored.
    names = models.JSONField(default=dict, editable=False)
    state = models.CharField(max_length=20, choices=State, default=State.WAITING, db_index=True)
    reason = models.TextField(blank=True)
    #: The `name` and `reason` of the files in it that hold no run.
    passed_over = models.JSONField(default=list, blank=True)
    trials_done = models.PositiveIntegerField(default=0)
    trials_total = models.PositiveIntegerField(default=0)
    runs = models.ManyToManyField(Run, blank=True, related_name="uploads")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    @property
    def lacks(self) -> list[str]:
        """The fields for want of which runs in it were refused."""
        return [field for field, words in _NEEDS.items() if words in self.reason]

    @property
    def other_refusals(self) -> list[str]:
        """The lines of its reason that giving those fields would not answer."""
        return [line for line in self.reason.splitlines() if not line.endswith(tuple(_NEEDS.values()))]
