from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from leaderboard.queries.trials import findings_of, neighbours_of, policy_of, whole_trials
from leaderboard.viewer.markdown import Markdown
from leaderboard.viewer.story import Story


@require_safe
def trial_page(request: HttpRequest, pk: int) -> HttpResponse:
    trial = get_object_or_404(whole_trials(request.user), pk=pk)
    findings = findings_of(trial)
    story = Story(trial, findings)
    context = {
        "section": "runs",
        "trial": trial,
        "story": story,
        "verdict": story.verdict,
        "near": neighbours_of(trial, request.user),
        "policy": policy_of(trial, story.played, findings),
        "markdown": Markdown(),
    }
    return render(request, "leaderboard/viewer/trial.html", context)
