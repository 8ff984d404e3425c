from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from harness.live.specs import SpecError
from leaderboard.models import Job, Run
from leaderboard.models.jobs import may_spend
from leaderboard.queries.jobs.progress import progress_of
from leaderboard.services.jobs import control

_CHANGES = {"pause": control.pause, "resume": control.resume, "cancel": control.cancel}


@require_safe
@never_cache
def progress(request: HttpRequest, pk: int) -> HttpResponse:
    """The part of a run's page that changes while a job runs."""
    run = get_object_or_404(Run.objects.visible_to(request.user), pk=pk)
    return render(request, "leaderboard/jobs/run_panel.html", {"run": run})


@require_http_methods(["GET", "POST"])
def steer(request: HttpRequest, pk: int, change: str) -> HttpResponse:
    """Pauses, resumes or cancels a job. Cancelling cannot be undone, so it has a page that asks first."""
    if not may_spend(request.user):
        raise PermissionDenied
    if change not in _CHANGES:
        raise Http404
    job = get_object_or_404(Job, pk=pk)
    if request.method == "GET":
        if change != "cancel":
            return HttpResponseNotAllowed(["POST"])
        return render(
            request, "leaderboard/jobs/cancel.html", {"jobs": [progress_of(job)], "back": job.get_absolute_url()}
        )
    try:
        _CHANGES[change](job)
    except SpecError as error:
        messages.error(request, str(error))
    return redirect(job)
