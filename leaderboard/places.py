"""The few places in which a web process works on requests, each with its own connection to the database.

The process has many more threads than places, because a hosted episode's request may wait a long time for the
simulated user. It leaves its place meanwhile, and so holds up no page and no connection.
"""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from queue import LifoQueue
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

WORKING = 8
#: Requests that may wait at once in one process. Any more are told to ask again.
WAITING = 256
_free: LifoQueue[BaseDatabaseWrapper] = LifoQueue()
_held = threading.local()


def in_places(application: WSGIApplication) -> WSGIApplication:
    for _ in range(WORKING):
        place = connections.create_connection(DEFAULT_DB_ALIAS)
        place.inc_thread_sharing()
        _free.put(place)

    def placed(environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        _take()
        try:
            response: Any = application(environ, start_response)
            # A download goes on reading the database as it is sent.
            with closing(response):
                yield from response
        finally:
            _leave()

    return placed


@contextmanager
def left() -> Iterator[None]:
    """Lets another request have this one's place, if it has any. No transaction may be open."""
    if had_place := getattr(_held, "place", None):
        _leave()
    try:
        yield
    finally:
        if had_place:
            _take()


def _take() -> None:
    connections[DEFAULT_DB_ALIAS] = _held.place = _free.get()


def _leave() -> None:
    del connections[DEFAULT_DB_ALIAS]
    place, _held.place = _held.place, None
    _free.put(place)
