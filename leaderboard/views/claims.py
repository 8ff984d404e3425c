from typing import Any, cast

from django.contrib import messages
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from domains import registry
from leaderboard.charts.claims import gaps
from leaderboard.forms.claims import AttachmentForm, ProposalForm
from leaderboard.models import Claim, Run
from leaderboard.models.jobs import may_spend
from leaderboard.queries.claims import attachments, backing, ledger, lists
from leaderboard.queries.claims.verdicts import ClaimVerdict
from leaderboard.services.claims import lifecycle
from leaderboard.services.site.rates import OverLimitError
from leaderboard.views.errors import error_page
from leaderboard.views.refusals import reading_page

_ROWS = 50
_MOST_GAPS = 25


@reading_page
def claims_page(request: HttpRequest) -> HttpResponse:
    found = lists.matching(request.GET, request.user)
    measured = lists.against_measured(found)
    context = {
        "section": "claims",
        "measured": measured[:_MOST_GAPS],
        "measured_count": len(measured),
        "chart": gaps(measured[:_MOST_GAPS]) if measured else None,
        "unpublished": [each for each in found if not each.claim.is_public][:_ROWS],
        "page": Paginator([each for each in found if each.claim.is_public], _ROWS).get_page(request.GET.get("page")),
        "domains": sorted({*registry.BUILT_IN, *(each.claim.domain for each in found)}),
        "parties": Claim.Party.choices,
        "verdicts": ClaimVerdict.values,
    }
    return render(request, "leaderboard/claims/claims.html", context)


@reading_page
def claim_page(request: HttpRequest, pk: int) -> HttpResponse:
    assessment = ledger.assess_one(pk, request.user)
    context = {"section": "claims", "assessment": assessment, "claim": assessment.claim}
    if request.user.is_authenticated:
        context |= _attaching(request.user, assessment.claim) | {"may_rerun": may_spend(request.user)}
    return render(request, "leaderboard/claims/claim.html", context)


def _attaching(account: User, claim: Claim) -> dict[str, Any]:
    return {
        "form": AttachmentForm(claim=claim, account=account),
        "speaks": attachments.speaks_for_claimant(account, claim),
        "may_back": claim.agent == Claim.Agent.CUSTOM and claim in backing.backable_by(account),
        "attached": attachments.made_by(account, claim).select_related("run"),
        "removable": set(attachments.removable_by(account, claim).values_list("pk", flat=True)),
    }


@login_required
@require_http_methods(["GET", "HEAD", "POST"])
def propose(request: HttpRequest) -> HttpResponse:
    form = ProposalForm(request.POST if request.method == "POST" else None)
    if not form.is_valid():
        context = {"section": "claims", "form": form, "domains": registry.names()}
        return render(request, "leaderboard/claims/propose.html", context)
    try:
        lifecycle.propose(form.instance, _account(request))
    except OverLimitError as error:
        return error_page(request, 429, "Too many claims", str(error))
    return redirect(form.instance)


@login_required
@require_POST
def decide(request: HttpRequest, pk: int) -> HttpResponse:
    claim, account, state = _claim(request, pk), _account(request), request.POST.get("state")
    if not account.is_staff or claim.submission_id:
        raise PermissionDenied
    if state not in (Claim.State.APPROVED, Claim.State.REJECTED):
        return error_page(request, 400, "Bad request", "A claim is either approved or rejected.")
    lifecycle.decide(claim, str(state))
    LogEntry.objects.log_actions(account.pk, Claim.objects.filter(pk=pk), CHANGE, f"{claim.get_state_display()}.")
    return redirect(claim)


@login_required
@require_POST
def retract(request: HttpRequest, pk: int) -> HttpResponse:
    claim = _claim(request, pk)
    if not lifecycle.retract(claim, _account(request)):
        raise PermissionDenied
    messages.success(request, "The proposal is deleted.")
    return redirect("claims")


@login_required
@require_POST
def attach(request: HttpRequest, pk: int) -> HttpResponse:
    claim, account = _claim(request, pk), _account(request)
    form = AttachmentForm(request.POST, claim=claim, account=account)
    if not form.is_valid():
        return error_page(request, 400, "Bad request", "Choose a run of yours, of this claim’s model and domain.")
    run = form.runs[form.cleaned_data["run"]]
    lifecycle.attach(claim, run, account, on_behalf=form.cleaned_data.get("on_behalf", False))
    messages.success(request, "The run is attached." + ("" if run.is_public else " It counts once it is published."))
    return redirect(claim)


@login_required
@require_POST
def detach(request: HttpRequest, pk: int, run: int) -> HttpResponse:
    claim, account = _claim(request, pk), _account(request)
    if not lifecycle.detach(claim, get_object_or_404(Run.objects.visible_to(account), pk=run), account):
        raise PermissionDenied
    return redirect(claim)


def _claim(request: HttpRequest, pk: int) -> Claim:
    return get_object_or_404(Claim.objects.visible_to(request.user).select_related("model__organisation"), pk=pk)


def _account(request: HttpRequest) -> User:
    return cast(User, request.user)
