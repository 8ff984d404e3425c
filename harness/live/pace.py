"""How many of a run's calls are in flight: a given number, or as many as its providers turn out to allow."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from harness.live.calls import TransientError

FIRST_PACE = 4
HIGHEST_PACE = 128
BACK_OFF = 0.7
#: Too many requests, Anthropic's "overloaded", and a time-out.
_CROWDED = (429, 529, 408)
#: A server of one's own refuses nothing and queues instead, so a reply this slow is no reason to send it more.
SLOW_SECONDS = 60


def trials_in_play(calls: int, unfinished: int) -> int:
    """How many trials to play where one `Pace` lets through that many calls at once.

    A last few trials that started late would run on alone. So they start early, and take turns with the others.
    """
    return unfinished if unfinished < 2 * calls else calls


class _Waiter(NamedTuple):
    trial_began: float
    admitted: threading.Event


class Pace:
    """A gate for calls. With no `fixed` limit it moves as TCP's window does.

    It doubles with each round of replies until a provider pushes back, then falls, and rises by one a round.
    """

    def __init__(self, fixed: int | None = None) -> None:
        self.fixed = fixed
        self._window, self._doubles_until = float(FIRST_PACE), float(HIGHEST_PACE)
        self._falls = 0
        self._was_answered = True
        self._in_flight = 0
        self._waiting: list[_Waiter] = []
        self._lock = threading.Lock()

    @property
    def limit(self) -> int:
        return self.fixed or int(self._window)

    @contextmanager
    def turn(self, trial_began: float) -> Iterator[None]:
        """Waits for a place among the calls in flight, and holds it."""
        waiter = _Waiter(trial_began, threading.Event())
        with self._lock:
            self._waiting.append(waiter)
            self._admit()
        waiter.admitted.wait()
        try:
            yield
        finally:
            with self._lock:
                self._in_flight -= 1
                self._admit()

    @contextmanager
    def learning(self) -> Iterator[None]:
        """Moves the limit by how the call that is made within it ends."""
        falls, started = self._falls, time.monotonic()
        try:
            yield
        except TransientError as error:
            with self._lock:
                # Calls that were sent before the last fall say nothing of the new limit.
                if error.status in _CROWDED and falls == self._falls:
                    self._fall()
            raise
        with self._lock:
            if falls == self._falls and time.monotonic() - started < SLOW_SECONDS:
                step = 1 if self._window < self._doubles_until else 1 / self._window
                self._window, self._was_answered = min(self._window + step, HIGHEST_PACE), True

    def _fall(self) -> None:
        self._window = max(min(self._window, self._in_flight) * BACK_OFF, 1)
        # A quota that refuses everything for a minute drives it down to 1. It then returns quickly to its first fall.
        if self._was_answered:
            self._doubles_until, self._was_answered = self._window, False
        self._falls += 1

    def _admit(self) -> None:
        while self._waiting and self._in_flight < self.limit:
            # A crowd that took turns would leave every trial half played, so then the oldest go first.
            is_crowd = len(self._waiting) > self.limit
            waiter = min(self._waiting, key=lambda each: each.trial_began) if is_crowd else self._waiting[0]
            self._waiting.remove(waiter)
            self._in_flight += 1
            waiter.admitted.set()
