"""Asking for a hosted run, and what its player and staff then do on the site. It is played through the API."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from harness.live.specs import SpecError
from leaderboard.forms.hosting import HostingRequestForm
from leaderboard.models import HostedRun
from leaderboard.models.jobs import may_spend
from leaderboard.services.hosting import granting, showing, stepping

_LISTED = 100


@login_required
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def hosted_runs(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    linked = {name: request.GET[name] for name in ("board", "mode") if name in request.GET}
    form = HostingRequestForm(request.user, request.POST if request.method == "POST" else None, initial=linked)
    if form.is_valid():
        try:
            granting.ask(form.save(commit=False), request.user)
        except SpecError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, "Staff have your request. Once they grant it, its run appears here.")
            return redirect("hosted-runs")
    own = request.user.hosted_runs.exclude(state=HostedRun.State.WITHDRAWN).select_related("run", "job")[:_LISTED]
    return render(request, "leaderboard/hosting/hosted_runs.html", {"form": form, "own": own, "section": "submit"})


@login_required
@require_http_methods(["GET", "POST"])
def give_up(request: HttpRequest, pk: int) -> HttpResponse:
    """Its player gives a run up, or staff have it expire now. That cannot be undone, so a page asks first."""
    hosted = get_object_or_404(HostedRun.objects.visible_to(request.user), pk=pk, job__isnull=False)
    is_players = hosted.owner_id == request.user.pk
    if not (is_players or may_spend(request.user)):
        raise PermissionDenied
    if not HostedRun.objects.in_play().contains(hosted):
        return redirect(hosted)
    if request.method == "GET":
        return render(request, "leaderboard/hosting/give_up.html", {"hosted": hosted, "is_players": is_players})
    stepping.give_up_run(hosted, "given_up" if is_players else "expired")
    return redirect(hosted)


@login_required
@require_POST
def act(request: HttpRequest, pk: int, action: str) -> HttpResponse:
    hosted = get_object_or_404(HostedRun.objects.visible_to(request.user), pk=pk)
    if not (request.user.is_staff if action == "decline" else hosted.owner_id == request.user.pk):
        raise PermissionDenied
    try:
        if action == "decline":
            granting.decline(hosted, request.POST.get("reason", "").replace("\0", "")[:2000])
        elif action == "withdraw":
            granting.withdraw(hosted)
        elif action in ("publish", "unpublish"):
            showing.set_public(hosted, is_public=action == "publish")
        else:
            raise Http404
    except SpecError as error:
        messages.error(request, str(error))
    return redirect("review" if action == "decline" else hosted)
