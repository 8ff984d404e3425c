"""Has a model review a stored run's trials, as a job or for a command."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from django.db.models import QuerySet

from harness.explain.reviews import ModelReview
from harness.live.reviewer import review
from harness.live.specs import SpecError
from harness.live.trial import ReplySource
from harness.report.reviews import case_of
from harness.results.formats.stored import pack
from leaderboard.models import Play, Run, Trial, TrialReview
from leaderboard.queries.runs.outcomes import with_outcome
from leaderboard.queries.runs.stories import story_of
from leaderboard.services.jobs import database_threads


def trials_to_review(run: Run, model: str, *, passes: bool = False, tasks: Collection[str] = ()) -> list[Trial]:
    """Its failures, and its passes if asked, that the model has not reviewed as they stand. Raises `SpecError`."""
    if run.status == Run.Status.INCOMPLETE:
        raise SpecError("A run is reviewed once it is complete.")
    trials: QuerySet[Trial] = run.trials.filter(turns__gt=0)
    trials = trials.filter(task_key__in=tasks) if tasks else trials
    done = set(TrialReview.objects.filter(trial__run=run, model=model).values_list("trial", "reward"))
    chosen = trials if passes else with_outcome(trials, passed=False)
    return [trial for trial in chosen if (trial.pk, trial.reward) not in done]


def case_at(run: Run, position: int) -> dict[str, Any]:
    return case_of(story_of(run.trials.select_related("task", "transcript").get(position=position)))


def save_review(run: Run, position: int, given: ModelReview) -> None:
    trial, values = run.trials.get(position=position), {"reward": given.reward, "packed": pack(given)}
    TrialReview.objects.update_or_create(trial=trial, model=given.model[:200], defaults=values)


def review_play(play: Play, source: ReplySource) -> Callable[[], None]:
    """A worker's part in one trial's review. Gives what stores it."""
    run = play.job.run
    given = review(database_threads.run(case_at, run, play.position), play.job.specs["judge"].name, source)
    return partial(save_review, run, play.position, given)
