"""Steps for a caller that does not number them, as an MCP client does not. Each takes the episode's next."""

import hashlib
import time

import msgspec

from harness.live.calls import Reply
from harness.live.hosted_forms import MAX_WAIT_SECONDS
from leaderboard.queries.hosting.episodes import HostedEpisode
from leaderboard.services.hosting import stepping, waiting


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
    request = hashlib.sha256(msgspec.json.encode([request_id, reply])).hexdigest()[:16]
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    episode = stepping.start(episode)
    while True:
        steps = episode.trial.steps
        step = episode.requests.index(request) if request in episode.requests else None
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
