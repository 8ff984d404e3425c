"""A worker's part in a hosted episode: it has the simulated user, or the judge, speak, and hands the episode back."""

from typing import Any

from harness.live.judge import TRIES
from harness.live.trial import SimulatorError, kept_failing
from leaderboard.models import Play
from leaderboard.queries.hosting.episodes import rebuilt
from leaderboard.queries.jobs.setups import RunSetup
from leaderboard.services.hosting.stepping import turn_after
from leaderboard.services.jobs.journal import Journal, warming


def answer_agent(play: Play, setup: RunSetup, journal: Journal) -> dict[str, Any]:
    """Gives the play's next fields. Raises `CallError` if that has to be tried again later."""
    with warming:
        trial = rebuilt(setup, play, journal.take_saved())
    faults = 0
    while (role := trial.awaits) and role != "agent":
        if faults == TRIES:
            raise SimulatorError(kept_failing(role, trial.fault))
        trial.take(journal.ask(role, trial.request))
        faults = faults + 1 if trial.fault else 0
    return turn_after(trial, play.job.hosting.step_seconds)
