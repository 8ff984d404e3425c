from django import template

from leaderboard.models import Run, Submission
from leaderboard.models.runs import Viewer

register = template.Library()


@register.simple_tag
def submissions_of(run: Run, viewer: Viewer) -> list[Submission]:
    if run.origin != Run.Origin.UPLOAD:
        return []
    return list(Submission.objects.visible_to(viewer).holding(run).select_related("owner")[:5])
