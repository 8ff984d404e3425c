"""Lets a request wait for the simulated user. One thread looks at the database for all that wait in this process."""

import logging
import threading
import time

from django.db import Error, connection

from leaderboard import places
from leaderboard.models import Play
from leaderboard.queries.hosting.episodes import SITES_TURN, HostedEpisode, job_of
from leaderboard.services.hosting import stepping

log = logging.getLogger(__name__)
SECONDS_BETWEEN_LOOKS = 0.04
#: The ids of their plays, by event, since two requests may wait for one episode.
_waiting: dict[threading.Event, int] = {}
_changing = threading.Lock()
_is_watched = False
_SITES_TURN = ", ".join(f"'{state}'" for state in SITES_TURN)


def answered(episode: HostedEpisode, seconds: float) -> HostedEpisode:
    """The episode once it is no longer waiting, or as it is after that long, or at once if too many wait.

    Raises `OutOfTurnError` if its run is cancelled, since no answer will come.
    """
    global _is_watched
    if episode.state != "waiting":
        return episode
    stepping.check_not_cancelled(job_of(episode.hosted))
    if seconds <= 0:
        return episode
    event = threading.Event()
    with _changing:
        if len(_waiting) >= places.WAITING:
            return episode
        _waiting[event] = episode.play.pk
        if not _is_watched:
            _is_watched = True
            threading.Thread(target=_watch, name="hosted-waits", daemon=True).start()
    with places.left():
        event.wait(seconds)
    with _changing:
        del _waiting[event]
    return episode.again()


def _watch() -> None:
    global _is_watched
    while True:
        time.sleep(SECONDS_BETWEEN_LOOKS)
        with _changing:
            if not (waiting := _waiting.copy()):
                _is_watched = False
                break
        try:
            still = _with_the_site(list(waiting.values()))
        except Error as error:
            log.warning("Hosted episodes could not be looked at: %s", error)
            connection.close()
            time.sleep(1)
            continue
        for event, pk in waiting.items():
            if pk not in still:
                event.set()
    connection.close()


def _with_the_site(play_ids: list[int]) -> set[int]:
    with connection.cursor() as cursor:
        listed = ", ".join(map(str, play_ids))
        cursor.execute(f"SELECT id FROM {Play._meta.db_table} WHERE id IN ({listed}) AND state IN ({_SITES_TURN})")
        return {pk for (pk,) in cursor.fetchall()}
