"""Lets a player publish their hosted run, or make it private. Staff saw its name when they granted it."""

from django.db import transaction

from harness.live.specs import SpecError
from leaderboard.models import HostedRun, Run
from leaderboard.services.runs import publishing


@transaction.atomic
def set_public(hosted: HostedRun, *, is_public: bool) -> None:
    run = Run.objects.select_for_update().filter(hosting=hosted).first()
    if run is None or (is_public and not run.witnessed):
        raise SpecError("Only a run that is over has a score to publish.")
    if is_public and hosted.is_taken_down:
        raise SpecError("Staff made this run private, so only they can publish it.")
    (publishing.publish if is_public else publishing.unpublish)(run)


def take_down(run: Run) -> None:
    """Staff make any run private. A hosted one then stays so, whatever its player does."""
    publishing.unpublish(run)
    HostedRun.objects.filter(run=run).update(is_taken_down=True)


def put_up(run: Run) -> None:
    """Staff publish any run. A hosted one is then its player's to show or hide again."""
    publishing.publish(run)
    HostedRun.objects.filter(run=run).update(is_taken_down=False)
