"""Counts the hosted runs that an account has started on a board, so that a best of many is seen to be one."""

from django.contrib.auth.models import User
from django.utils import timezone

from leaderboard.models import HostedRun, Run


def record(hosted: HostedRun) -> None:
    """Notes that a run's first episode has begun. It is to be called in a transaction."""
    if hosted.started is None and HostedRun.objects.filter(pk=hosted.pk, started=None).update(started=timezone.now()):
        recount(hosted)


def recount(hosted: HostedRun) -> None:
    """Writes the count to each of the owner's hosted runs on this one's board."""
    # Two that start together must each see the other.
    User.objects.select_for_update(no_key=True).filter(pk=hosted.owner_id or 0).first()
    siblings = HostedRun.objects.filter(owner=hosted.owner_id).on_board_of(hosted)
    Run.objects.filter(pk__in=siblings.values("run")).update(hosted_starts=siblings.started().count())
