"""For staff: what waits for them, and their word on who speaks for a claimant."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from leaderboard.models import Attachment
from leaderboard.queries.submissions import waiting
from leaderboard.services.submissions import vouching


@login_required
@require_safe
@never_cache
def queue(request: HttpRequest) -> HttpResponse:
    _staff(request)
    return render(request, "leaderboard/submissions/queue.html", {"section": "review", "waiting": waiting.for_staff()})


@login_required
@require_POST
def vouch(request: HttpRequest, pk: int) -> HttpResponse:
    staff, attachment = _staff(request), get_object_or_404(Attachment, pk=pk)
    messages.success(request, vouching.answer(attachment, staff, speaks=request.POST.get("speaks") == "yes"))
    return redirect(attachment.claim)


def _staff(request: HttpRequest) -> User:
    if not request.user.is_staff:
        raise PermissionDenied
    return request.user
