"""What a player does to an episode: start it, take a step, give it up. Each is harmless when it is done again."""

from datetime import timedelta
from typing import Any

from django.db import IntegrityError, transaction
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


class OutOfTurnError(Exception):
    """The episode or its run is not where the player took it to be. Nothing was changed."""


def start(episode: HostedEpisode) -> HostedEpisode:
    if episode.play.state != Play.State.UNSTARTED:
        return episode
    with transaction.atomic():
        # The lock keeps a run from being closed as unplayed at this moment.
        _check_not_cancelled(Job.objects.select_for_update().get(pk=episode.play.job_id))
        if _hand_over(episode, Play.State.UNSTARTED):
            starts.record(episode.hosted)
    return episode.again()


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


def take_if_next(episode: HostedEpisode, reply: Reply, **remembered: Any) -> bool:
    """Steps the episode as it was read, and saves `remembered` to its play in the same transaction.

    False if another step got there first. The episode must then be read again: it shows a step that was never taken.
    """
    _check_turn(episode)
    play, trial = episode.play, episode.trial
    reply = _timed(replace(reply, calls=_with_ids(reply.calls, play, len(trial.steps))), episode)
    saved = SavedReply(play=play, number=trial.taken, role="agent", packed=pack(reply))
    trial.take(reply)
    try:
        with transaction.atomic():
            return _hand_over(episode, Play.State.WITH_AGENT, remembered, saved)
    except IntegrityError:
        return False


def says_the_same(one: Reply, other: Reply) -> bool:
    one_calls, other_calls = ([(call.name, call.arguments) for call in each.calls] for each in (one, other))
    return (one.content or "", one_calls) == (other.content or "", other_calls)


def give_up(episode: HostedEpisode) -> HostedEpisode:
    """Fails it, unless it is over."""
    episode = start(episode)
    if not episode.trial.is_over:
        forfeit(episode.hosted, Play.objects.filter(pk=episode.play.pk), "given_up")
    return episode.again()


def give_up_run(hosted: HostedRun) -> None:
    """Fails every episode that is not over."""
    plays = job_of(hosted).plays
    positions = plays.filter(state__in=SITES_TURN).values_list("position", flat=True)
    judged = [position for position in positions if episode_of(hosted, position + 1).trial.is_over]
    forfeit(hosted, plays.exclude(position__in=judged), "given_up")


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


def turn_after(trial: HostedTrial, step_seconds: float | None) -> dict[str, Any]:
    """The fields of a play whose trial has got this far."""
    if trial.awaits == "agent":
        return {"state": Play.State.WITH_AGENT, "due": timezone.now() + timedelta(seconds=step_seconds or 0)}
    return {"state": Play.State.WAITING if trial.awaits else Play.State.DONE, "attempts": 0}


def _check_not_cancelled(job: Job) -> None:
    if job.state == Job.State.CANCELLED:
        raise OutOfTurnError("This run has been cancelled.")


def _check_turn(episode: HostedEpisode) -> None:
    _check_not_cancelled(job_of(episode.hosted))
    refusals = {
        "unstarted": "This episode has not been started.",
        "waiting": "The customer has yet to answer, so this step was not taken.",
        "done": f"This episode is over, and takes no more steps. {episode.trial.why_forfeited or ''}".strip(),
    }
    if episode.state in refusals:
        raise OutOfTurnError(refusals[episode.state])


def _hand_over(
    episode: HostedEpisode, was: Play.State, remembered: dict[str, Any] | None = None, saved: SavedReply | None = None
) -> bool:
    """Gives the episode to whoever is next, if it is still as it `was`."""
    play, fields = episode.play, turn_after(episode.trial, episode.hosted.step_seconds) | (remembered or {})
    if fields["state"] != Play.State.WITH_AGENT:
        # Before the play's, as everywhere, so that two writers cannot deadlock.
        control.lock(play.job_id)
    if not Play.objects.filter(pk=play.pk, state=was).update(**fields):
        return False
    if saved:
        saved.save(force_insert=True)
    for name, value in fields.items():
        setattr(play, name, value)
    if play.state != Play.State.WITH_AGENT:
        control.advance(play.job_id)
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
        made = salted_hmac(__name__, f"{play.pk} {step} {len(ids)}").hexdigest()[:24]
        ids.append(call.id if call.id and call.id not in ids else f"call_{made}")
    return [replace(call, id=each) for call, each in zip(calls, ids, strict=True)]
