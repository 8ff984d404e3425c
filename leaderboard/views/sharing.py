"""What people take away from the site: badges, and a run's own file."""

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from rest_framework.exceptions import ValidationError

from domains.data import DataError
from harness.exports import FORMATS
from harness.results.limits import UnreadableError
from leaderboard.models import Run
from leaderboard.queries.boards.choices import DownloadQuery
from leaderboard.queries.claims import badges
from leaderboard.queries.claims.ledger import assess_one
from leaderboard.queries.runs.transcripts import exported
from leaderboard.views.refusals import reading_page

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


@reading_page
def download_page(request: HttpRequest, pk: int) -> HttpResponseBase:
    return download_run(request, pk)


def download_run(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    """Sends a run as a file. Raises `ValidationError` for a form that the run does not have."""
    run = get_object_or_404(Run.objects.open_to(request.user).exclude(status=Run.Status.INCOMPLETE), pk=pk)
    asked = DownloadQuery.read(request.GET)
    form, passed = asked["format"], asked["passed"]
    try:
        export = exported(run, form, passed=passed)
    except (UnreadableError, DataError) as error:
        raise ValidationError(str(error)) from error
    model = run.model_name.rpartition("/")[2][:60].replace(".", "-")
    name = slugify(f"run {run.pk} {run.domain[:40]} {model} {'passed' if passed else ''}")
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}.{FORMATS[form].suffix}")}
    return StreamingHttpResponse(export.pieces, content_type=FORMATS[form].media_type, headers=headers)
