from typing import Any

from django import template
from django.conf import settings

from leaderboard.models import Run
from leaderboard.queries.jobs.progress import Panel, panel_of
from leaderboard.templatetags.figures import UNKNOWN

register = template.Library()


@register.simple_tag(takes_context=True)
def job_panel(context: template.Context, run: Run) -> Panel:
    request: Any = context["request"]
    return panel_of(run, request.user)


@register.simple_tag(takes_context=True)
def site_address(context: template.Context) -> str:
    request: Any = context["request"]
    return str(settings.TAUBOARD_URL or request.build_absolute_uri("/").rstrip("/"))


@register.filter
def duration(seconds: float) -> str:
    return f"{seconds:g} s" if seconds < 120 else f"{seconds / 60:g} minutes"


@register.filter
def points(gap: float | None) -> str:
    """A difference of scores, with its sign."""
    return UNKNOWN if gap is None else f"{round(gap * 100, 1) + 0.0:+.1f}".replace("-", "−")
