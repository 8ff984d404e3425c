from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Count, Model, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import URLPattern, path

from harness.live.specs import SpecError
from leaderboard.admin.evidence import RefreshesMarks
from leaderboard.admin.spending import spending_page
from leaderboard.forms.jobs import JudgeForm, ModelReviewForm, RerunForm, SpendingForm, StartForm
from leaderboard.models import Claim, Endpoint, Job, Play, Rerun, RerunOutcome, Run
from leaderboard.models.jobs import may_spend
from leaderboard.queries.jobs.progress import deletion_obstacles, progress_of
from leaderboard.services.jobs import control
from leaderboard.templatetags.figures import dollars, percent
from leaderboard.templatetags.jobs import points

LIMITS = ["budget", "token_cap", "concurrency"]


@admin.register(Endpoint)
class EndpointAdmin(admin.ModelAdmin[Endpoint]):
    list_display = ["name", "litellm_name", "base_url", "key_variable", "price"]
    search_fields = ["name", "litellm_name"]

    @admin.display(description="Price a million tokens")
    def price(self, endpoint: Endpoint) -> str:
        price = endpoint.spec().price
        return f"{dollars(price.input * 1e6)} in, {dollars(price.output * 1e6)} out" if price else "unknown"


class LimitsForm(forms.ModelForm[Job]):
    def clean_budget(self) -> float | None:
        budget: float | None = self.cleaned_data["budget"]
        if budget is None and self.instance.budget is not None:
            raise forms.ValidationError("A budget can be raised, but not removed.")
        return budget


def _spend_on_an_entry(
    request: HttpRequest, pk: int, verb: str, model: type[Model], form: Callable[..., SpendingForm]
) -> HttpResponse:
    source = get_object_or_404(model, pk=pk)
    return spending_page(request, f"{verb} {source}", lambda data: form(data, source))


@admin.register(Job)
class JobAdmin(RefreshesMarks):
    form = LimitsForm
    list_display = ["id", "__str__", "state", "trials", "spent", "budget", "reason", "started_by", "created"]
    list_display_links = ["id", "__str__"]
    list_filter = ["state", "kind"]
    list_select_related = ["run", "started_by"]
    readonly_fields = ["run", "kind", "state", "reason", "trials", "spent", "tokens", "started_by", "created"]
    fields = [*LIMITS, *readonly_fields]
    actions = ["pause", "resume", "cancel"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        jobs: QuerySet[Job] = super().get_queryset(request)
        done = Count("plays", Q(plays__state=Play.State.DONE))
        return jobs.annotate(done=done, total=Count("plays"))

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(_spend_on_an_entry)
        return [
            path("rerun/run/<int:pk>/", view, {"verb": "Rerun", "model": Run, "form": RerunForm}, "rerun_run"),
            path("rerun/claim/<int:pk>/", view, {"verb": "Rerun", "model": Claim, "form": RerunForm}, "rerun_claim"),
            path("judge/<int:pk>/", view, {"verb": "Judge", "model": Run, "form": JudgeForm}, "judge_run"),
            path("review/<int:pk>/", view, {"verb": "Review", "model": Run, "form": ModelReviewForm}, "review_run"),
            *super().get_urls(),
        ]

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        return spending_page(request, "Start a run", partial(StartForm, initial=request.GET.dict()))

    def has_change_permission(self, request: HttpRequest, obj: Job | None = None) -> bool:
        """To raise a budget, or to resume, is to spend."""
        return may_spend(request.user)

    def save_model(self, request: HttpRequest, obj: Job, form: Any, change: bool) -> None:
        control.set_limits(obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        *deleted, protected = super().get_deleted_objects(objs, request)
        return *deleted, [*protected, *deletion_obstacles(Job.objects.filter(pk__in=[job.pk for job in objs]))]

    def trials(self, job: Any) -> str:
        return f"{job.done:,} of {job.total:,}"

    def spent(self, job: Job) -> str:
        return f"{'at least ' if job.unpriced_replies else ''}{dollars(job.spent)}"

    @admin.action(description="Pause", permissions=["change"])
    def pause(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        self._apply(request, jobs, control.pause, "Paused")

    @admin.action(description="Resume", permissions=["change"])
    def resume(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        self._apply(request, jobs, control.resume, "Resumed")

    @admin.action(description="Cancel for good", permissions=["change"])
    def cancel(self, request: HttpRequest, jobs: QuerySet[Job]) -> HttpResponse | None:
        if "confirmed" not in request.POST:
            context = {"jobs": list(map(progress_of, jobs)), "back": request.get_full_path()}
            return render(request, "leaderboard/jobs/cancel.html", context)
        self._apply(request, jobs, control.cancel, "Cancelled")
        return None

    def _apply(self, request: HttpRequest, jobs: QuerySet[Job], change: Callable[[Job], None], done: str) -> None:
        for job in jobs:
            try:
                change(job)
            except SpecError as error:
                self.message_user(request, f"Job {job.pk}: {error}", messages.ERROR)
            else:
                self.log_change(request, job, f"{done}.")
                self.message_user(request, f"{done} job {job.pk}.")


@admin.register(Rerun)
class RerunAdmin(RefreshesMarks):
    list_display = ["id", "__str__", "verdict", "result"]
    list_display_links = ["id", "__str__"]
    list_filter = ["outcomes__verdict"]
    list_select_related = ["original", "claim__model__organisation"]
    fields = ["job", "original", "claim", "verdict", "result", "declaration"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Rerun]:
        return super().get_queryset(request).prefetch_related("outcomes")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Rerun | None = None) -> bool:
        return False

    def verdict(self, rerun: Rerun) -> str | None:
        outcome = _own_outcome(rerun)
        return outcome.get_verdict_display() if outcome else None

    def result(self, rerun: Rerun) -> str | None:
        outcome = _own_outcome(rerun)
        if outcome is None or outcome.confidence is None:
            return outcome.outlook if outcome else None
        gap = f"{points(outcome.gap)} ({points(outcome.gap_low)} to {points(outcome.gap_high)})"
        return f"{percent(outcome.score)}% against {percent(outcome.original_score)}%: {gap}. {outcome.outlook}"


def _own_outcome(rerun: Rerun) -> RerunOutcome | None:
    entry = rerun.original_id, rerun.claim_id
    return next((each for each in rerun.outcomes.all() if (each.run_id, each.claim_id) == entry), None)
