"""Trials that their agent's function failed by raising."""

from django.db.models import F

from harness.live.agent_functions import FIRST_TRIALS, all_raised
from leaderboard.models import Play, Run
from leaderboard.services.jobs import control
from leaderboard.services.runs.rows import storable


def record(play: Play, traceback: str) -> None:
    """Keeps the traceback of a trial that has just been stored, and stops a job whose first trials all have one.

    Such an agent is broken rather than weak, so its trials are taken back, to be played when the job is resumed.
    """
    plays = Play.objects.filter(job=play.job_id)
    plays.filter(pk=play.pk).update(error=Play.RAISED + storable(traceback))
    first = plays.filter(position__lt=FIRST_TRIALS)
    if first.exclude(error__startswith=Play.RAISED).exists():
        return
    raised = plays.filter(error__startswith=Play.RAISED, state=Play.State.DONE)
    run = play.job.run
    run.trials.filter(position__in=raised.values("position")).delete()
    Run.objects.filter(pk=run.pk).update(trial_count=F("trial_count") - raised.update(state=Play.State.FAILED))
    control.stop(play.job_id, all_raised(first.count()))
