import re

from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString

from leaderboard.models import Run, Submission
from leaderboard.models.runs import Viewer
from leaderboard.queries.submissions import waiting

register = template.Library()
register.filter(waiting.unvouched)


@register.simple_tag
def waiting_count() -> int:
    return waiting.for_staff().count


@register.filter
def with_code(message: str) -> SafeString:
    """One of Tauboard's own messages, with what it puts between backticks set as code."""
    return SafeString(re.sub("`([^`\n]+)`", r"<code>\1</code>", escape(message)))


@register.simple_tag
def submissions_of(run: Run, viewer: Viewer) -> list[Submission]:
    if run.origin != Run.Origin.UPLOAD:
        return []
    return list(Submission.objects.visible_to(viewer).holding(run).select_related("owner")[:5])
