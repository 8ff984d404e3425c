"""Sending results, and following them through verification and review."""

from contextlib import suppress
from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.exceptions import BadRequest, PermissionDenied, ValidationError
from django.forms import Form
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from harness.results.limits import UnreadableError
from leaderboard.forms.submissions import DecisionForm, NoteForm, RemovalForm, SubmissionForm, as_inputs
from leaderboard.models import Submission, Upload
from leaderboard.queries.claims import ledger
from leaderboard.queries.submissions import contents as queries
from leaderboard.queues import SMALL_UPLOADS
from leaderboard.services.jobs import workers
from leaderboard.services.site.rates import OverLimitError
from leaderboard.services.submissions import intake, labels, removal, review, vouching


@require_http_methods(["GET", "HEAD", "POST"])
def submit(request: HttpRequest) -> HttpResponse:
    if isinstance(request.user, User):
        return _form_page(request, Submission(owner=request.user))
    if request.method == "POST":
        return login_required(submit)(request)
    context = {"section": "submit", "sign_up_is_open": settings.TAUBOARD_SIGN_UP}
    return render(request, "leaderboard/submissions/welcome.html", context)


@login_required
@require_POST
def fill(request: HttpRequest) -> HttpResponse:
    """The form's inputs as an official submission.json gives them, and none for any other file."""
    for file in request.FILES.getlist("file"):
        with suppress(UnreadableError):
            return JsonResponse(as_inputs(labels.official_fields(intake.read_official(file))))
    return JsonResponse({})


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    submission = _own(request, pk)
    if not submission.is_editable:
        messages.error(request, "It is published or in review. Withdraw it first.")
        return redirect(submission)
    return _form_page(request, submission)


@require_safe
@never_cache
def submission(request: HttpRequest, pk: int) -> HttpResponse:
    found = _visible(request, pk)
    reports = queries.reports(found, request.user)
    context: dict[str, Any] = {
        "section": "submit",
        "submission": found,
        "reports": reports,
        "claims": ledger.assess(found.claims.all(), request.user) if found.claimed else [],
        "speaks_for_organisation": queries.speaks_for_organisation(found),
    }
    if found.shows_workings_to(request.user):
        is_owner = found.owner_id == request.user.pk
        context |= {
            "shows_workings": True,
            "is_owner": is_owner,
            "may_change": is_owner and found.is_editable and found.state != Upload.State.WAITING,
            "standing": queries.standing(found, [report.run for report in reports]),
            "is_all_read": all(each.state == Upload.State.DONE and not each.reason for each in found.uploads.all()),
            "obstacle": review.obstacle(found),
            "has_worker": SMALL_UPLOADS in workers.live_queues(),
            "decisions": found.decisions.select_related("by"),
            "decision_form": DecisionForm(initial={"seen": found.changed.isoformat()}, label_suffix=""),
        }
    return render(request, "leaderboard/submissions/submission.html", context)


@require_POST
def act(request: HttpRequest, pk: int) -> HttpResponse:
    """The buttons on a submission's page."""
    found, user = _visible(request, pk), cast(User, request.user)
    is_owner = found.owner_id == user.pk
    try:
        match request.POST.get("action"):
            case "publish" if is_owner:
                review.ask(found, user)
            case "withdraw" if is_owner:
                review.withdraw(found, user)
            case "withdraw" if user.is_staff:
                review.take_down(found, user, note=_cleaned(NoteForm(request.POST))["note"])
            case "remove-file" if is_owner:
                removal.remove_file(found, _cleaned(RemovalForm(request.POST))["id"])
                messages.success(request, "The file is removed.")
            case "remove-run" if is_owner:
                removal.remove_run(found, _cleaned(RemovalForm(request.POST))["id"])
                messages.success(request, "The run is removed.")
            case "delete" if is_owner:
                removal.delete(found)
                messages.success(request, "The submission is deleted.")
                return redirect("account")
            case "approve" if user.is_staff:
                review.approve(found, user, **_cleaned(DecisionForm(request.POST)))
            case "decline" if user.is_staff:
                review.decline(found, user, **_cleaned(DecisionForm(request.POST)))
            case "vouch" if user.is_staff and found.organisation:
                review.require_as_seen(found, _cleaned(DecisionForm(request.POST))["seen"])
                messages.success(request, vouching.vouch(found.owner, found.organisation, user))
            case _:
                raise PermissionDenied
    except review.WrongStateError as error:
        messages.error(request, str(error))
    return redirect(found)


def _form_page(request: HttpRequest, submission: Submission) -> HttpResponse:
    sent = (request.POST, request.FILES) if request.method == "POST" else ()
    form, status = SubmissionForm(*sent, instance=submission), 200
    try:
        if form.is_valid():
            given = form.cleaned_data
            intake.save(submission, given["file"], domain=given["domain"], edition=given["edition"])
            return redirect(submission)
    except ValidationError as error:
        form.add_error(None, error)
    except (OverLimitError, review.WrongStateError) as error:
        form.add_error(None, str(error))
        status = 429 if isinstance(error, OverLimitError) else 409
    context = {"section": "submit", "form": form, "limit_mb": settings.TAUBOARD_UPLOAD_MB}
    return render(request, "leaderboard/submissions/submit.html", context, status=status)


def _cleaned(form: Form) -> dict[str, Any]:
    if not form.is_valid():
        raise BadRequest
    return form.cleaned_data


def _visible(request: HttpRequest, pk: int) -> Submission:
    return get_object_or_404(Submission.objects.visible_to(request.user).prefetch_related("uploads"), pk=pk)


def _own(request: HttpRequest, pk: int) -> Submission:
    found = _visible(request, pk)
    if found.owner_id != request.user.pk:
        raise PermissionDenied
    return found
