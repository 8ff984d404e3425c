"""Takes a submission from private to published and back. Each step is recorded with who took it."""

from datetime import datetime

from django.contrib.auth.models import User
from django.db import transaction

from leaderboard.models import Decision, Submission, Upload
from leaderboard.services.claims import lifecycle
from leaderboard.services.runs import publishing
from leaderboard.services.submissions import labels

Review = Submission.Review


class WrongStateError(Exception):
    """The step cannot be taken now. The message says why."""


def lock(submission: Submission) -> None:
    """Reads it afresh, and holds it until the transaction ends."""
    try:
        submission.refresh_from_db(from_queryset=Submission.objects.select_for_update())
    except Submission.DoesNotExist:
        raise WrongStateError("The submission has been deleted.") from None


def require_editable(submission: Submission) -> None:
    """Locks it too."""
    lock(submission)
    if not submission.is_editable:
        raise WrongStateError("It is published or in review. Withdraw it first.")


def require_as_seen(submission: Submission, seen: datetime) -> None:
    if submission.changed > seen:
        raise WrongStateError("It has changed since you saw it. Please read it again.")


def obstacle(submission: Submission) -> str:
    """Why a private submission cannot be published yet, if it cannot."""
    if submission.state == Upload.State.WAITING:
        return "Its files are still being verified."
    runs = list(submission.runs)
    if not runs:
        return "It has no run to publish. Add a results file."
    if not submission.model_name and not all(labels.model_of(submission, run) for run in runs):
        return "Its files do not all name their model, so it needs a model name."
    if not submission.model_name and submission.claimed:
        return "Its files name several models, so its claimed figures need a model name."
    return ""


@transaction.atomic
def ask(submission: Submission, owner: User) -> None:
    """Staff need nobody's approval."""
    lock(submission)
    if submission.is_editable:
        if why := obstacle(submission):
            raise WrongStateError(why)
        if not owner.is_staff:
            _record(submission, Review.REQUESTED, owner)
    if owner.is_staff and submission.review != Review.PUBLISHED:
        _publish(submission, owner)


@transaction.atomic
def approve(submission: Submission, staff: User, *, seen: datetime, note: str = "") -> None:
    """`seen` is when the reviewer was shown it, so that nothing is approved unread."""
    _lock_for_decision(submission, seen)
    _publish(submission, staff, note)


@transaction.atomic
def decline(submission: Submission, staff: User, *, seen: datetime, note: str = "") -> None:
    _lock_for_decision(submission, seen)
    _record(submission, Review.DECLINED, staff, note)


@transaction.atomic
def withdraw(submission: Submission, by: User, *, note: str = "") -> None:
    """A run that another published submission holds too stays public, under that one's labels."""
    lock(submission)
    if submission.is_editable:
        raise WrongStateError("It is neither published nor in review.")
    was_published = submission.review == Review.PUBLISHED
    _record(submission, Review.WITHDRAWN, by, note)
    if not was_published:
        return
    lifecycle.withdraw_claims_of(submission)
    for run in submission.runs.filter(is_public=True).select_for_update():
        if other := Submission.objects.holding(run).filter(review=Review.PUBLISHED).order_by("changed").last():
            labels.relabel(run, other)
            publishing.publish(run)
        else:
            publishing.unpublish(run)


def take_down(submission: Submission, staff: User, *, note: str) -> None:
    """Withdraws it, with the reason that staff owe to another owner."""
    if not note and submission.owner_id != staff.pk:
        raise WrongStateError("Give its owner a reason for withdrawing it.")
    withdraw(submission, staff, note=note)


def _lock_for_decision(submission: Submission, seen: datetime) -> None:
    lock(submission)
    if submission.review != Review.REQUESTED:
        raise WrongStateError("It is not in review.")
    require_as_seen(submission, seen)


def _publish(submission: Submission, staff: User, note: str = "") -> None:
    for run in submission.runs.select_for_update():
        labels.relabel(run, submission)
        publishing.publish(run)
    lifecycle.publish_claims_of(submission)
    _record(submission, Review.PUBLISHED, staff, note)


def _record(submission: Submission, review: str, by: User, note: str = "") -> None:
    submission.review = review
    submission.save(update_fields=["review", "changed"])
    Decision.objects.create(submission=submission, review=review, by=by, note=note)
