"""A worker's part in a hosted episode: it has the simulated user, or the judge, speak, and hands the episode back."""

from harness.live.judge import TRIES
from harness.live.trial import SimulatorError, kept_failing
from leaderboard.models import Play
from leaderboard.queries.hosting.episodes import rebuilt
from leaderboard.queries.jobs.setups import RunSetup
from leaderboard.services.hosting.stepping import move_on, turn_after
from leaderboard.services.jobs import database_threads
from leaderboard.services.jobs.journal import Journal, warming
from leaderboard.services.jobs.leases import Lease
from leaderboard.services.jobs.workers import stopping


def answer_agent(play: Play, lease: Lease, setup: RunSetup, journal: Journal) -> None:
    """Raises `CallError` if that has to be tried again later."""
    with warming:
        trial = rebuilt(setup, play, journal.take_saved())
    faults = 0
    while (role := trial.awaits) and role != "agent":
        if faults == TRIES:
            raise SimulatorError(kept_failing(role, trial.fault))
        trial.take(journal.ask(role, trial.request))
        faults = faults + 1 if trial.fault else 0
    state, due = turn_after(trial, play.job.hosting)
    database_threads.run_statement(lease.release, state=state, due=due or play.due, error="")
    # A worker that is stopping would take the next message, and drop it.
    if not stopping.is_set():
        database_threads.run_statement(move_on, play.job, state)
