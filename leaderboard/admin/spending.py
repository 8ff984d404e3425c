"""The page on which staff see an estimate and start a job, and the actions that lead to it."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from domains.data import DataError
from harness.live.specs import SpecError
from leaderboard import queues
from leaderboard.forms.jobs import SpendingForm
from leaderboard.models import Endpoint
from leaderboard.models.jobs import may_spend
from leaderboard.services.jobs import workers


class SpendingActions(admin.ModelAdmin[Any]):
    """For the admins of runs and claims, which list the actions that they offer."""

    def has_spend_permission(self, request: HttpRequest) -> bool:
        return may_spend(request.user)

    @admin.action(description="Rerun", permissions=["spend"])
    def rerun(self, request: HttpRequest, chosen: QuerySet[Any]) -> HttpResponse | None:
        return self._open(request, chosen, f"admin:rerun_{self.opts.model_name}")

    @admin.action(description="Judge again", permissions=["spend"])
    def judge_again(self, request: HttpRequest, chosen: QuerySet[Any]) -> HttpResponse | None:
        return self._open(request, chosen, "admin:judge_run")

    @admin.action(description="Review with a model", permissions=["spend"])
    def review_with_model(self, request: HttpRequest, chosen: QuerySet[Any]) -> HttpResponse | None:
        return self._open(request, chosen, "admin:review_run")

    def _open(self, request: HttpRequest, chosen: QuerySet[Any], page: str) -> HttpResponse | None:
        if chosen.count() == 1:
            return redirect(reverse(page, args=[chosen.get().pk]))
        self.message_user(request, "Choose one at a time, since each has its own estimate.", messages.ERROR)
        return None


def spending_page(request: HttpRequest, title: str, make_form: Callable[[Any], SpendingForm]) -> HttpResponse:
    if not isinstance(request.user, User) or not may_spend(request.user):
        raise PermissionDenied
    context = admin.site.each_context(request) | {
        "title": title,
        "has_endpoints": Endpoint.objects.exists(),
        "has_worker": queues.MODELS in workers.live_queues(),
    }
    try:
        context["form"] = form = make_form(request.POST or None)
        if form.is_valid():
            confirmation = request.POST.get("confirm", "")
            if form.is_confirmed_by(confirmation):
                return redirect(form.start(request.user, confirmation))
            context |= {"confirmation": form.new_confirmation(), "has_changed": bool(confirmation)}
    except (SpecError, DataError) as error:
        context["refusal"] = str(error)
    return TemplateResponse(request, "leaderboard/jobs/spend.html", context)
