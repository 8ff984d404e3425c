"""A hosted episode, rebuilt from its saved replies, and the part of it that its player may know."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal, NamedTuple, cast

from django.db import connection
from msgspec.structs import replace

from harness.live.calls import Chat, Reply
from harness.live.hosted import Forfeit, HostedTrial
from harness.replay.grading import grade
from harness.results.formats.stored import unpack
from harness.results.trajectory import Trajectory
from leaderboard.models import HostedRun, Job, Play, SavedReply
from leaderboard.models.runs import Viewer
from leaderboard.queries.jobs.setups import RunSetup, setup_of
from leaderboard.queries.missing import LARGEST_ID, NotFoundError

EpisodeState = Literal["unstarted", "your_turn", "waiting", "done"]
#: While an episode is in one of these, the simulated user or the judge has yet to speak.
SITES_TURN = (Play.State.WAITING, Play.State.ACTIVE, Play.State.FAILED)
_STATES: dict[str, EpisodeState] = {
    Play.State.UNSTARTED: "unstarted",
    Play.State.WITH_AGENT: "your_turn",
    Play.State.DONE: "done",
}
# Read at every step, where building each query anew would take longer than the step.
_HOSTED = f"SELECT * FROM {HostedRun._meta.db_table} WHERE run_id = %s AND owner_id = %s AND job_id IS NOT NULL"
_JOB = f"SELECT * FROM {Job._meta.db_table} WHERE id = %s"
_PLAY = f"SELECT * FROM {Play._meta.db_table} WHERE job_id = %s AND position = %s"
_REPLIES = f"SELECT packed, request FROM {SavedReply._meta.db_table} WHERE play_id = %s ORDER BY number"


class HostedEpisode(NamedTuple):
    """An episode as it stood when it was read."""

    hosted: HostedRun
    play: Play
    trial: HostedTrial
    #: For each step, the mark of the MCP request that took it, if that was of the present connection.
    requests: list[str]

    @property
    def number(self) -> int:
        return self.play.position + 1

    @property
    def state(self) -> EpisodeState:
        if self.trial.is_over:
            return "done"
        state = state_of(self.play.state)
        # Its replies are read after its row, so they may be ahead of it.
        return "waiting" if state == "your_turn" and self.trial.awaits != "agent" else state

    @property
    def due(self) -> datetime | None:
        return self.play.due if self.state == "your_turn" else None

    @property
    def is_shown(self) -> bool:
        """False for one that was never started, though it may have been forfeited."""
        return self.state != "unstarted" and not (self.play.forfeit and self.play.due is None)

    @property
    def messages(self) -> list[Chat]:
        return self.trial.view().messages if self.is_shown else []

    @property
    def tools(self) -> list[dict[str, Any]]:
        return (self.trial.view().tools or []) if self.is_shown else []

    def again(self) -> "HostedEpisode":
        return episode_of(self.hosted, self.number)


def state_of(state: str) -> EpisodeState:
    return _STATES.get(state, "waiting")


def played_by(player: Viewer, run_id: int) -> HostedRun:
    """A hosted run, for its player alone. Nobody else is told that there is one, not even staff."""
    for hosted in HostedRun.objects.raw(_HOSTED, [min(run_id, LARGEST_ID), player.pk]):
        for job in Job.objects.raw(_JOB, [hosted.job_id]):
            hosted.job = job
            return hosted
    raise NotFoundError("This account has no hosted run at this address.")


def job_of(hosted: HostedRun) -> Job:
    assert hosted.job is not None
    return hosted.job


def episode_of(hosted: HostedRun, number: int) -> HostedEpisode:
    job = job_of(hosted)
    for play in Play.objects.raw(_PLAY, [job.pk, min(number - 1, LARGEST_ID)]):
        return _read(hosted, play)
    raise NotFoundError(f"This run has no episode {number}.")


def trajectories_of(job: Job) -> list[Trajectory]:
    """The trials of a hosted run whose episodes are all over, each with the reward that the site gives it."""
    setup, found = setup_of(job.run_id, job.created), []
    for play in job.plays.order_by("position"):
        trajectory = _read(job.hosting, play).trial.trajectory()
        graded = grade(trajectory, setup.expectation(play.task_key), solo=setup.settings.solo)
        found.append(replace(trajectory, claimed_reward=graded.reward))
    return found


def rebuilt(setup: RunSetup, play: Play, replies: Iterable[Reply]) -> HostedTrial:
    trial = HostedTrial(setup.settings, setup.expectation(play.task_key), play.number)
    for reply in replies:
        trial.take(reply)
    if play.forfeit:
        trial.forfeit = cast(Forfeit, play.forfeit)
    return trial


def _read(hosted: HostedRun, play: Play) -> HostedEpisode:
    with connection.cursor() as cursor:
        cursor.execute(_REPLIES, [play.pk])
        saved = cursor.fetchall()
    job = job_of(hosted)
    trial = rebuilt(setup_of(job.run_id, job.created), play, (unpack(packed, Reply) for packed, _ in saved))
    return HostedEpisode(hosted, play, trial, [request for _, request in saved if request is not None])
