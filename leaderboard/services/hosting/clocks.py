"""Fails the episodes whose time has run out. The clocks run only while the site is seen to be able to play them."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from leaderboard.models import HostedRun, Job, Play
from leaderboard.queries.hosting.episodes import SITES_TURN
from leaderboard.services.hosting import stepping
from leaderboard.services.jobs import control, workers

#: Between tries at a model that keeps failing. The wait doubles from a second up to this.
LONGEST_RETRY_SECONDS = 900


def sweep() -> None:
    """A worker calls it, and it goes by when the web server was last seen. So time passes only while both are up."""
    served = workers.web_last_seen()
    for hosted_id in HostedRun.objects.in_play().values_list("pk", flat=True):
        _look_at(hosted_id, served)


@transaction.atomic
def _look_at(hosted_id: int, served: datetime | None) -> None:
    job = Job.objects.select_for_update(of=["self"]).filter(hosting=hosted_id).first()
    if job is None:
        return
    hosted = job.hosting
    is_failing = job.plays.filter(Q(state=Play.State.FAILED) | Q(state__in=SITES_TURN, attempts__gt=1)).exists()
    if is_failing:
        _try_again(job)
    if not (served and hosted.watched and hosted.expires and served > hosted.watched):
        return
    passed = served - hosted.watched
    was_away = job.state != Job.State.RUNNING or passed.total_seconds() > 0.75 * settings.TAUBOARD_LEASE_SECONDS
    with_agent = job.plays.filter(state=Play.State.WITH_AGENT)
    if was_away:
        with_agent.update(due=F("due") + passed)
    if was_away or is_failing:
        hosted.expires += passed
    hosted.watched = served
    hosted.save(update_fields=["watched", "expires"])
    if served >= hosted.expires:
        stepping.forfeit(hosted, job.plays.exclude(state__in=SITES_TURN), "expired")
    elif (late := with_agent.filter(due__lte=served)).exists():
        stepping.forfeit(hosted, late, "timed_out")


def _try_again(job: Job) -> None:
    failed, now = job.plays.filter(state=Play.State.FAILED), timezone.now()
    due = [
        pk
        for pk, since, attempts in failed.values_list("pk", "lease_until", "attempts")
        if since + timedelta(seconds=min(2 ** max(attempts - 1, 0), LONGEST_RETRY_SECONDS)) <= now
    ]
    if failed.filter(pk__in=due).update(state=Play.State.WAITING):
        control.advance(job.pk)
