from typing import Any

from django import template

from leaderboard.models import Run
from leaderboard.queries.jobs.progress import Panel, panel_of
from leaderboard.templatetags.figures import UNKNOWN

register = template.Library()


@register.simple_tag(takes_context=True)
def job_panel(context: template.Context, run: Run) -> Panel:
    request: Any = context["request"]
    return panel_of(run, request.user)


@register.filter
def points(gap: float | None) -> str:
    """A difference of scores, with its sign."""
    return UNKNOWN if gap is None else f"{round(gap * 100, 1) + 0.0:+.1f}".replace("-", "−")
