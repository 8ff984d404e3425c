from typing import NamedTuple
from urllib.parse import quote, urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from harness.report.side_by_side import SideBySide
from leaderboard.markdown import Markdown
from leaderboard.models import Trial
from leaderboard.queries.boards.listing import board_key_of
from leaderboard.queries.runs.pairing import are_of_one_task
from leaderboard.queries.runs.stories import story_of
from leaderboard.queries.runs.trials import neighbours_of, reviews_of, whole_trials
from leaderboard.report_file import report_of_trial


class TrialLinks(NamedTuple):
    """Where a trial's page leads on the site. Its body renders without them."""

    run: str
    #: Empty for a task that has no page.
    task: str
    json: str
    run_search: str
    task_trials: str


def _links(trial: Trial) -> TrialLinks:
    scope = {"task": trial.task_id} if trial.task_id else {"run": trial.run_id, "task_key": trial.task_key}
    search = reverse("search")
    return TrialLinks(
        run=trial.run.get_absolute_url(),
        task=trial.task.get_absolute_url() if trial.task and trial.task.edition else "",
        json=reverse("api-trial", args=[trial.pk]),
        run_search=f"{search}?run={trial.run_id}",
        task_trials=f"{search}?{urlencode({**scope, 'against': trial.pk}, quote_via=quote)}",
    )


@require_safe
def trial_page(request: HttpRequest, pk: int) -> HttpResponse:
    trial = get_object_or_404(whole_trials(request.user), pk=pk)
    context = {
        "section": "runs",
        "story": story_of(trial),
        "stored_reviews": reviews_of(trial),
        "markdown": Markdown(),
        "links": _links(trial),
        "near": neighbours_of(trial, request.user),
        "pk": pk,
        "board_key": board_key_of(trial.run),
    }
    return render(request, "leaderboard/viewer/trial.html", context)


@require_safe
def trial_report(request: HttpRequest, pk: int) -> HttpResponse:
    trial = get_object_or_404(whole_trials(request.user), pk=pk)
    page = report_of_trial(story_of(trial), reviews_of(trial))
    return HttpResponse(page, headers={"Content-Disposition": f'attachment; filename="trial-{pk}.html"'})


@require_safe
def side_by_side_page(request: HttpRequest, pk: int, other: int) -> HttpResponse:
    trials = [get_object_or_404(whole_trials(request.user), pk=each) for each in (pk, other)]
    context = {"section": "runs", "left": trials[0], "right": trials[1], "markdown": Markdown()}
    context["board_key"] = board_key_of(trials[0].run)
    if not are_of_one_task(*trials):
        return render(request, "leaderboard/viewer/side_by_side.html", context, status=400)
    pair = SideBySide(*map(story_of, trials))
    context |= {"pair": pair, "sides": list(zip(trials, pair.stories, strict=True)), "links": _links(trials[0])}
    return render(request, "leaderboard/viewer/side_by_side.html", context)
