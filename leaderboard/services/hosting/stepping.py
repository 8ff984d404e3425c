"""What a player does to an episode: start it, take a step, give it up. Each is harmless when it is done again."""

from datetime import datetime, timedelta
from typing import Any

from django.db import IntegrityError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac
from msgspec.structs import replace

from harness.live.calls import RawCall, Reply
from harness.live.hosted import Forfeit, HostedTrial
from harness.results.formats.stored import pack
from leaderboard.models import HostedRun, Job, Play, SavedReply
from leaderboard.queries.hosting.episodes import SITES_TURN, HostedEpisode, episode_of, job_of
from leaderboard.services.hosting import starts
from leaderboard.services.jobs import control
from leaderboard.services.runs import publishing

# SQLite has one writer, so every player waits while a step is written. The ORM would hold it several times as long.
_HAND_OVER = (
    f"UPDATE {Play._meta.db_table} SET state = %s, due = COALESCE(%s, due), attempts = 0 WHERE id = %s AND state = %s"
)
_SAVE = (
    f"INSERT INTO {SavedReply._meta.db_table} (play_id, number, role, packed, request) VALUES (%s, %s, 'agent', %s, %s)"
)


class OutOfTurnError(Exception):
    """The episode or its run is not where the player took it to be. Nothing was changed."""


def start(episode: HostedEpisode) -> HostedEpisode:
    if episode.play.state != Play.State.UNSTARTED:
        return episode
    if episode.hosted.started is None:
        with transaction.atomic():
            # The lock keeps a run from being closed as unplayed at this moment.
            check_not_cancelled(Job.objects.select_for_update().get(pk=episode.play.job_id))
            starts.record(episode.hosted)
    check_not_cancelled(job_of(episode.hosted))
    return episode if _handed_over(episode) else episode.again()


def take_step(episode: HostedEpisode, step: int, reply: Reply) -> HostedEpisode:
    """Takes the agent's reply as that step, unless it has been taken."""
    while step >= (taken := len(episode.trial.steps)):
        if step > taken:
            raise OutOfTurnError(f"The next step of this episode is {taken}, and not {step}.")
        if take_if_next(episode, reply):
            return episode
        episode = episode.again()
    if not says_the_same(episode.trial.steps[step], reply):
        raise OutOfTurnError(f"Step {step} has been taken, with another message. A step cannot be taken back.")
    return episode


def take_if_next(episode: HostedEpisode, reply: Reply, request: str = "") -> bool:
    """Steps the episode as it was read. `request` is saved with the step, for a caller that has to know it again.

    False if another step got there first. The episode must then be read again: it shows a step that was never taken.
    """
    _check_turn(episode)
    play, trial = episode.play, episode.trial
    reply = _timed(replace(reply, calls=_with_ids(reply.calls, play, len(trial.steps))), episode)
    saved = [play.pk, trial.taken, pack(reply), request]
    trial.take(reply)
    return _handed_over(episode, saved)


def says_the_same(one: Reply, other: Reply) -> bool:
    one_calls, other_calls = ([(call.name, call.arguments) for call in each.calls] for each in (one, other))
    return (one.content or "", one_calls) == (other.content or "", other_calls)


def give_up(episode: HostedEpisode) -> HostedEpisode:
    """Fails it, unless it is over."""
    episode = start(episode)
    if not episode.trial.is_over:
        forfeit(episode.hosted, Play.objects.filter(pk=episode.play.pk), "given_up")
    return episode.again()


def give_up_run(hosted: HostedRun, why: Forfeit = "given_up") -> None:
    """Fails every episode that is not over."""
    plays = job_of(hosted).plays
    positions = plays.filter(state__in=SITES_TURN).values_list("position", flat=True)
    judged = [position for position in positions if episode_of(hosted, position + 1).trial.is_over]
    forfeit(hosted, plays.exclude(position__in=judged), why)


@transaction.atomic
def forfeit(hosted: HostedRun, plays: QuerySet[Play], why: Forfeit) -> None:
    """Fails these episodes. A run in which none was ever started is cancelled instead, and has no score."""
    job = control.unfinished().select_for_update().filter(pk=hosted.job_id or 0).first()
    if job is None:
        return
    if not HostedRun.objects.started().filter(pk=hosted.pk).exists():
        control.cancel(job)
        publishing.unpublish(job.run)
    elif plays.exclude(state=Play.State.DONE).update(
        state=Play.State.DONE, forfeit=why, lease="", lease_until=timezone.now(), error=""
    ):
        control.advance(job.pk)


def turn_after(trial: HostedTrial, hosted: HostedRun) -> tuple[Play.State, datetime | None]:
    """The state of a play whose trial has got this far and, if that is its agent's turn, when its reply is due."""
    if trial.awaits == "agent":
        return Play.State.WITH_AGENT, timezone.now() + timedelta(seconds=hosted.step_seconds or 0)
    return Play.State.WAITING if trial.awaits else Play.State.DONE, None


def move_on(job: Job, state: Play.State) -> None:
    """Follows a play's change to that state. If this is lost, a worker's sweep does the same."""
    if state == Play.State.DONE:
        control.advance(job.pk)
    elif job.state == Job.State.RUNNING:
        control.admit(job)


def check_not_cancelled(job: Job) -> None:
    if job.state == Job.State.CANCELLED:
        raise OutOfTurnError("This run has been cancelled.")


def _check_turn(episode: HostedEpisode) -> None:
    check_not_cancelled(job_of(episode.hosted))
    refusals = {
        "unstarted": "This episode has not been started.",
        "waiting": "The customer has yet to answer, so this step was not taken.",
        "done": f"This episode is over, and takes no more steps. {episode.trial.why_forfeited or ''}".strip(),
    }
    if episode.state in refusals:
        raise OutOfTurnError(refusals[episode.state])


def _handed_over(episode: HostedEpisode, saved: list[Any] | None = None) -> bool:
    """Gives the episode to whoever is next, and saves the step that led there, unless it has changed since it was read.

    The step's number is unique, so of two that were made from one reading only the first is saved.
    """
    play, (state, due) = episode.play, turn_after(episode.trial, episode.hosted)
    change = [state.value, connection.ops.adapt_datetimefield_value(due), play.pk, str(play.state)]
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(_HAND_OVER, change)
            if not cursor.rowcount:
                return False
            if saved:
                cursor.execute(_SAVE, saved)
    except IntegrityError:
        return False
    play.state, play.due = state, due or play.due
    if state != Play.State.WITH_AGENT:
        move_on(job_of(episode.hosted), state)
    return True


def _timed(reply: Reply, episode: HostedEpisode) -> Reply:
    """By the site's clock, less any time that the site was away."""
    now = timezone.now()
    left = (episode.play.due - now).total_seconds() if episode.play.due else 0
    seconds = max(0.0, (episode.hosted.step_seconds or 0) - left)
    return replace(reply, seconds=round(seconds, 4), timestamp=now.isoformat())


def _with_ids(calls: list[RawCall], play: Play, step: int) -> list[RawCall]:
    """The dialogue would name a call by its turn, which tells how many calls the user has made."""
    ids: list[str] = []
    for call in calls:
        if call.id and call.id not in ids:
            ids.append(call.id)
        else:
            ids.append("call_" + salted_hmac(__name__, f"{play.pk} {step} {len(ids)}").hexdigest()[:24])
    return [replace(call, id=each) for call, each in zip(calls, ids, strict=True)]
