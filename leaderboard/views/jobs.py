from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from harness.live.specs import SpecError
from leaderboard.models import Job, Run
from leaderboard.models.jobs import may_spend
from leaderboard.services.jobs import control

_CHANGES = {"pause": control.pause, "resume": control.resume, "cancel": control.cancel}


@require_safe
@never_cache
def progress(request: HttpRequest, pk: int) -> HttpResponse:
    """The part of a run's page that changes while a job runs."""
    run = get_object_or_404(Run.objects.visible_to(request.user), pk=pk)
    return render(request, "leaderboard/jobs/run_panel.html", {"run": run})


@require_POST
def steer(request: HttpRequest, pk: int, change: str) -> HttpResponse:
    if not may_spend(request.user):
        raise PermissionDenied
    if change not in _CHANGES:
        raise Http404
    job = get_object_or_404(Job, pk=pk)
    try:
        _CHANGES[change](job)
    except SpecError as error:
        messages.error(request, str(error))
    return redirect(job)
