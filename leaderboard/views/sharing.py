"""What people take away from the site: badges, and a run's own file."""

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from leaderboard.models import Run
from leaderboard.queries.claims import badges
from leaderboard.queries.claims.ledger import assess_one
from leaderboard.queries.runs.transcripts import exported

_PADDING = 7


@require_safe
@never_cache
def run_badge(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.visible_to(request.user).select_related("model"), pk=pk)
    return _drawn(request, badges.of_run(run))


@require_safe
@never_cache
def claim_badge(request: HttpRequest, pk: int) -> HttpResponse:
    return _drawn(request, badges.of_claim(assess_one(pk, request.user)))


def _drawn(request: HttpRequest, badge: badges.Badge) -> HttpResponse:
    left, right = (width + 2 * _PADDING for width in badge.widths)
    context = {"badge": badge, "padding": _PADDING, "left": left, "right": right}
    return render(request, "leaderboard/claims/badge.svg", context, content_type="image/svg+xml")


@require_safe
def download_run(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    run = get_object_or_404(Run.objects.open_to(request.user).exclude(status=Run.Status.INCOMPLETE), pk=pk)
    name = slugify(f"run {run.pk} {run.domain[:40]} {run.model_name.rpartition('/')[2][:60].replace('.', '-')}")
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}.json")}
    return StreamingHttpResponse(exported(run), content_type="application/json", headers=headers)
