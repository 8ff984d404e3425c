"""For staff: importing the official leaderboard."""

from collections.abc import Callable
from functools import partial

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from leaderboard.services.claims import official_job

_ACTIONS: dict[str, Callable[[], None]] = {
    "measure": official_job.measure,
    "text": partial(official_job.start, with_voice=False),
    "all": partial(official_job.start, with_voice=True),
    "stop": official_job.stop,
}


@login_required
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def import_page(request: HttpRequest) -> HttpResponse:
    if not request.user.is_staff:
        raise PermissionDenied
    if request.method == "POST":
        if not (action := _ACTIONS.get(request.POST.get("action", ""))):
            raise BadRequest("There is no such action.")
        action()
        return redirect("official-import")
    context = {"section": "claims", "job": official_job.current(), "source": settings.TAUBOARD_OFFICIAL_URL}
    return render(request, "leaderboard/claims/official.html", context)
