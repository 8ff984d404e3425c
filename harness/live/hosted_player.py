"""Plays the open episodes of a hosted run with an agent of one's own. The site holds all that there is to resume."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import NamedTuple

from harness.live.agent_functions import FIRST_TRIALS, traceback_of
from harness.live.awaiting import resolved
from harness.live.calls import CallError
from harness.live.dialogue import DialogueOverError
from harness.live.episode import AgentFunction, Episode
from harness.live.hosted_client import HostedSeat, HostingSite, Listing, RefusedError
from harness.live.trial import Referee, ReplySource
from harness.wording import counted

SECONDS_BETWEEN_LOOKS = 5
#: Plays a seat to its end.
SeatPlayer = Callable[[HostedSeat], object]
_LEFT_OPEN = "The episodes that were started stay open until their time for a step runs out. Play again to go on."


class PlayStoppedError(Exception):
    """Playing cannot go on for now, and no episode was given up for it."""


class _Ended(NamedTuple):
    number: int
    is_done: bool = False
    notice: str | None = None
    #: What the agent raised.
    traceback: str = ""
    #: Why no episode can be played, if none can.
    obstacle: str = ""
    #: The site has it at another step than this player has.
    is_out_of_step: bool = False


def function_player(function: AgentFunction) -> SeatPlayer:
    return lambda seat: resolved(function(Episode.at(seat)))


def standard_player(models: Callable[[], ReplySource]) -> SeatPlayer:
    def play(seat: HostedSeat) -> None:
        referee = Referee(models())
        try:
            while not seat.done:
                seat.step(referee.ask("agent", seat.view))
        except CallError as error:
            raise PlayStoppedError(f"The agent's model cannot be called. {error}") from None

    return play


class HostedPlayer:
    def __init__(self, site: HostingSite, play: SeatPlayer, concurrency: int, tell: Callable[[str], None]) -> None:
        self._site, self._play, self._concurrency, self._tell = site, play, concurrency, tell
        self._ended: SimpleQueue[_Ended] = SimpleQueue()
        #: The episodes in which the agent has raised. The cause may be one that passes or is quickly mended, as an
        #: outage of its model is, so they are given up only when all the others are over.
        self._raised: list[int] = []
        self._raised_in_a_row = 0
        self._has_worked = self._has_shown_traceback = False

    def play(self, listing: Listing, on_done: Callable[[], None]) -> None:
        """Returns once it has nothing left to play. Raises `PlayStoppedError` or `RefusedError`."""
        # Those whose clocks are running come first.
        ordered = sorted(listing.episodes, key=lambda each: each.state == "unstarted")
        to_play = [each.number for each in reversed(ordered) if each.state != "done"]
        in_play: set[int] = set()
        while to_play or in_play:
            while to_play and len(in_play) < self._concurrency and not self._is_in_doubt(len(in_play)):
                in_play.add(number := to_play.pop())
                threading.Thread(target=self._play_one, args=[number], name="tauboard-agent", daemon=True).start()
            if not in_play:
                break
            for ended in self._next_to_end(in_play):
                in_play.remove(ended.number)
                if self._settle(ended):
                    on_done()
        if self._raised_in_a_row >= (FIRST_TRIALS if self._has_worked else 1):
            which = f"{'last' if self._has_worked else 'first'} {counted(self._raised_in_a_row, 'episode')}"
            raise PlayStoppedError(f"The agent raised in the {which}. {_LEFT_OPEN}")
        for number in self._raised:
            self._site.give_up(number)
            on_done()

    def _is_in_doubt(self, in_play: int) -> bool:
        """Whether to start no more, until one of those in play has shown that the agent works."""
        return self._raised_in_a_row > 0 and self._raised_in_a_row + in_play >= FIRST_TRIALS

    def _next_to_end(self, in_play: set[int]) -> list[_Ended]:
        """An agent that hangs is left behind, once the site has ended its episode."""
        with suppress(Empty):
            ended = self._ended.get(timeout=SECONDS_BETWEEN_LOOKS)
            return [ended] if ended.number in in_play else []
        over = (each.number for each in self._look().episodes if each.state == "done")
        return [_Ended(number, is_done=True) for number in over if number in in_play]

    def _look(self) -> Listing:
        if (listing := self._site.listing()).state == "cancelled":
            raise PlayStoppedError("The run has been cancelled.")
        return listing

    def _settle(self, ended: _Ended) -> bool:
        """Whether that episode is now over."""
        if ended.obstacle or ended.is_out_of_step:
            self._look()
        if ended.obstacle:
            raise PlayStoppedError(f"{ended.obstacle} {_LEFT_OPEN}")
        if ended.is_out_of_step:
            self._tell(f"Episode {ended.number} is left as it is: another player has it, or the site was restored.")
            return False
        if ended.traceback:
            shown = ended.traceback.splitlines()[-1] if self._has_shown_traceback else ended.traceback
            self._tell(f"The agent raised in episode {ended.number}:\n{shown}")
            self._has_shown_traceback = True
            if not ended.is_done:
                self._raised.append(ended.number)
                self._raised_in_a_row += 1
                return False
        elif not ended.is_done:
            self._tell(f"The agent returned before episode {ended.number} had ended, so it is given up.")
            self._site.give_up(ended.number)
        elif ended.notice:
            self._tell(f"Episode {ended.number}: {ended.notice}")
        if not ended.notice:
            self._has_worked, self._raised_in_a_row = True, 0
        return True

    def _play_one(self, number: int) -> None:
        seat, ended = None, partial(_Ended, number)
        traceback = ""
        try:
            seat = HostedSeat(self._site, number)
            with suppress(DialogueOverError):
                if not seat.done:
                    self._play(seat)
        except BaseException as error:
            if seat is None or isinstance(error, PlayStoppedError | KeyboardInterrupt):
                return self._ended.put(ended(obstacle=str(error) or "Interrupted."))
            traceback = traceback_of(error)
        refusal: RefusedError | None = seat.failure
        if refusal and refusal.status == 409:
            return self._ended.put(ended(is_out_of_step=True))
        if refusal:
            return self._ended.put(ended(obstacle=str(refusal)))
        return self._ended.put(ended(seat.done, seat.notice, traceback))


def graded(site: HostingSite) -> Listing:
    """The run, once the site has nothing more to do for the episodes that are over."""
    wait = 0.1
    while _is_with_the_site(listing := site.listing()):
        time.sleep(wait := min(1.5 * wait, SECONDS_BETWEEN_LOOKS))
    return listing


def _is_with_the_site(listing: Listing) -> bool:
    has_ended = listing.state in ("done", "cancelled")
    return not has_ended and all(each.state in ("done", "waiting") for each in listing.episodes)
