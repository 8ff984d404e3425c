"""Steps for a caller that does not number them, as an MCP client does not. Each takes the episode's next."""

import hashlib
import time

import msgspec

from harness.live.calls import Reply
from harness.live.hosted_forms import MAX_WAIT_SECONDS
from leaderboard.queries.hosting.episodes import HostedEpisode
from leaderboard.services.hosting import stepping, waiting

_MARK_LENGTH = 8


def connect(episode: HostedEpisode) -> HostedEpisode:
    """Starts the episode for a new connection, whose requests are numbered afresh, and waits for the customer."""
    if any(episode.requests):
        episode.play.replies.filter(role="agent").update(request="")
    return waiting.answered(stepping.start(episode), MAX_WAIT_SECONDS)


def take_next_step(episode: HostedEpisode, reply: Reply, request_id: object) -> tuple[HostedEpisode, int]:
    """Gives the episode once the step is answered, or the wait is over, and the step's number.

    It takes no step for a request that has been here before, nor for words that the customer is answering now.
    Calls that arrive together are taken one after another. Raises `OutOfTurnError`.
    """
    request = _mark(request_id) + _mark(reply)
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    episode = stepping.start(episode)
    while True:
        steps = episode.trial.steps
        step = _step_taken_by(request, episode.requests)
        if step is None and episode.state == "waiting" and steps and stepping.says_the_same(steps[-1], reply):
            step = len(steps) - 1
        if step is not None:
            break
        if episode.state == "waiting" and (left := deadline - time.monotonic()) > 0:
            episode = waiting.answered(episode, left)
            if episode.state != "waiting":
                continue
        step = len(steps)
        if stepping.take_if_next(episode, reply, request):
            break
        episode = episode.again()
    is_latest = step + 1 == len(episode.trial.steps)
    return waiting.answered(episode, deadline - time.monotonic() if is_latest else 0), step


def _mark(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:_MARK_LENGTH]


def _step_taken_by(request: str, earlier: list[str]) -> int | None:
    """Only the last use of its id counts: a client that makes no handshake numbers afresh without saying so."""
    uses = [step for step, each in enumerate(earlier) if each[:_MARK_LENGTH] == request[:_MARK_LENGTH]]
    return uses[-1] if uses and earlier[uses[-1]] == request else None
