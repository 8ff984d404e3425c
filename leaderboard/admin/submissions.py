"""The review queue, its log, and accounts."""

from collections.abc import Callable, Iterator
from typing import Any, cast

from django.contrib import admin, messages
from django.contrib.admin.helpers import ActionForm
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import timezone

from leaderboard.forms.submissions import DecisionForm
from leaderboard.models import Decision, Submission, Upload
from leaderboard.models.accounts import Token
from leaderboard.queries.submissions import contents as queries
from leaderboard.services.submissions import removal, review, vouching
from leaderboard.templatetags.markup import draw


class ReadOnly:
    """What is published changes only through review, and the log not at all."""

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ForAllStaff(ReadOnly):
    """Any member of staff reviews, as on the site's own pages."""

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff


class UploadInline(ForAllStaff, admin.TabularInline[Upload, Submission]):
    model = Upload
    fields = ["name", "size", "state", "reason"]
    can_delete = False


class DecisionInline(ForAllStaff, admin.TabularInline[Decision, Submission]):
    model = Decision
    fields = readonly_fields = ("created", "review", "by", "note")
    can_delete = False


class QueueFilter(admin.SimpleListFilter):
    """Shows what awaits review, unless it is told otherwise."""

    title = parameter_name = "review"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [*((value, str(label)) for value, label in Submission.Review.choices), ("all", "All")]

    def value(self) -> str:
        return super().value() or Submission.Review.REQUESTED

    def choices(self, changelist: Any) -> Iterator[Any]:
        _, *named = super().choices(changelist)
        return iter(named)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Submission]) -> QuerySet[Submission]:
        return queryset if self.value() == "all" else queryset.filter(review=self.value())


class QueueActionForm(DecisionForm, ActionForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["seen"] = timezone.now().isoformat()
        self.fields["seen"].label = ""


@admin.register(Submission)
class SubmissionAdmin(ForAllStaff, admin.ModelAdmin[Submission]):
    list_display = ["__str__", "sender", "report"]
    list_filter = [QueueFilter]
    list_per_page = 20
    list_select_related = ["owner"]
    search_fields = ["model_name", "organisation", "owner__username"]
    fields = [
        *("page", "review", "sender", "model_name"),
        *("user_model", "links", "notes", "claimed", "report"),
    ]
    inlines = [UploadInline, DecisionInline]
    actions = ["approve", "decline", "withdraw", "vouch"]
    action_form = QueueActionForm

    class Media:
        css = {"all": ["leaderboard/css/review.css"]}

    def has_delete_permission(self, request: HttpRequest, obj: Submission | None = None) -> bool:
        """One that is published must be withdrawn first, also when its owner's account is deleted."""
        is_idle = obj and obj.is_editable and obj.state != Upload.State.WAITING
        return bool(is_idle and super().has_delete_permission(request, obj))

    def delete_model(self, request: HttpRequest, obj: Submission) -> None:
        removal.delete(obj)

    def page(self, submission: Submission) -> str:
        return draw("figures", "links", {"Read and decide on the site": submission.get_absolute_url()})

    def sender(self, submission: Submission) -> str:
        if not submission.organisation:
            return str(submission.owner)
        standing = "who speaks" if queries.speaks_for_organisation(submission) else "not known to speak"
        return f"{submission.owner}, {standing} for {submission.organisation}"

    def report(self, submission: Submission) -> str:
        context = {"submission": submission, "reports": queries.reviewers_reports(submission)}
        return render_to_string("leaderboard/submissions/reports.html", context)

    @admin.action(description="Approve and publish")
    def approve(self, request: HttpRequest, chosen: QuerySet[Submission]) -> None:
        self._decide(request, chosen, review.approve)

    @admin.action(description="Decline")
    def decline(self, request: HttpRequest, chosen: QuerySet[Submission]) -> None:
        self._decide(request, chosen, review.decline)

    @admin.action(description="Withdraw")
    def withdraw(self, request: HttpRequest, chosen: QuerySet[Submission]) -> None:
        self._decide(request, chosen, lambda submission, by, seen, note: review.take_down(submission, by, note=note))

    @admin.action(description="Mark the owner as speaking for the organisation")
    def vouch(self, request: HttpRequest, chosen: QuerySet[Submission]) -> None:
        for submission in chosen.exclude(organisation=""):
            said = vouching.vouch(submission.owner, submission.organisation, cast(User, request.user))
            self.message_user(request, said)

    def _decide(self, request: HttpRequest, chosen: QuerySet[Submission], step: Callable[..., None]) -> None:
        form = DecisionForm(request.POST)
        for submission in chosen if form.is_valid() else ():
            try:
                step(submission, request.user, **form.cleaned_data)
            except review.WrongStateError as error:
                self.message_user(request, f"{submission}: {error}", messages.ERROR)
            else:
                self.log_change(request, submission, f"{submission.get_review_display()}.")
                self.message_user(request, f"{submission} is {submission.review}.")


@admin.register(Decision)
class DecisionAdmin(ForAllStaff, admin.ModelAdmin[Decision]):
    list_display = ["created", "submission", "review", "by", "note"]
    list_filter = ["review"]
    list_select_related = ["submission", "by"]
    ordering = ["-id"]
    actions = None


@admin.register(Token)
class TokenAdmin(ReadOnly, admin.ModelAdmin[Token]):
    """Deleting a token revokes it."""

    list_display = fields = ("owner", "name", "hint", "created")
    search_fields = ["owner__username", "hint"]
