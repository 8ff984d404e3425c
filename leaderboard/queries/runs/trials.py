"""One trial, and what surrounds it: its siblings, and the trials to go to next."""

from typing import NamedTuple

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When

from harness.explain.reviews import ModelReview
from leaderboard.models import Run, Trial, TrialReview
from leaderboard.models.runs import Viewer
from leaderboard.queries.runs.outcomes import with_outcome
from leaderboard.queries.runs.tasks import same_tasks

MAX_SIBLINGS = 50


class Neighbours(NamedTuple):
    #: The run's trials of this task, with this one.
    siblings: list[Trial]
    previous_failure: int | None
    next_failure: int | None
    #: A trial of this task with the other outcome, from this run if it has one, and else from the likest run.
    counterpart: int | None


def whole_trials(viewer: Viewer) -> QuerySet[Trial]:
    trials = Trial.objects.visible_to(viewer).select_related("run__model", "task", "transcript")
    return trials.annotate(is_reviewed=Exists(TrialReview.objects.filter(trial=OuterRef("pk"))))


def reviews_of(trial: Trial) -> list[ModelReview]:
    """Those that the site asked for, of one of the `whole_trials`. Most have none, and cost no query."""
    return [row.review for row in trial.reviews.all()] if vars(trial)["is_reviewed"] else []


def neighbours_of(trial: Trial, viewer: Viewer) -> Neighbours:
    in_run = Trial.objects.filter(run=trial.run_id)
    of_task = in_run.filter(task_key=trial.task_key).only("number", "reward", "claimed_reward")
    siblings = list(of_task.order_by("number", "position")[:MAX_SIBLINGS])
    failures = with_outcome(in_run, passed=False).values_list("pk", flat=True)
    counterpart = next((each.pk for each in siblings if each.passed != trial.passed), None)
    if counterpart is None and trial.task and trial.reward is not None:
        others = Trial.objects.visible_to(viewer).filter(task__in=same_tasks(trial.task), turns__gt=0)
        run, solo = trial.run, Q(run__mode__startswith="no-user")
        likeness = Case(
            When(run__origin=Run.Origin.BASELINE, then=3),
            When(run__mode=run.mode, then=0),
            When(~solo if run.has_user else solo, then=1),
            default=2,
        )
        opposite = with_outcome(others, passed=not trial.passed).order_by(likeness, "-pk")
        counterpart = opposite.values_list("pk", flat=True).first()
    return Neighbours(
        siblings,
        failures.filter(position__lt=trial.position).order_by("-position").first(),
        failures.filter(position__gt=trial.position).order_by("position").first(),
        counterpart,
    )
