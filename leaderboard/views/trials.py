from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from leaderboard.queries.runs.trials import are_of_one_task, findings_of, neighbours_of, policy_of, whole_trials
from leaderboard.viewer.markdown import Markdown
from leaderboard.viewer.side_by_side import SideBySide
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


@require_safe
def side_by_side_page(request: HttpRequest, pk: int, other: int) -> HttpResponse:
    trials = [get_object_or_404(whole_trials(request.user), pk=each) for each in (pk, other)]
    context = {"section": "runs", "left": trials[0], "right": trials[1], "markdown": Markdown()}
    if not are_of_one_task(*trials):
        return render(request, "leaderboard/viewer/side_by_side.html", context, status=400)
    context["pair"] = SideBySide(*(Story(trial, findings_of(trial)) for trial in trials))
    return render(request, "leaderboard/viewer/side_by_side.html", context)
