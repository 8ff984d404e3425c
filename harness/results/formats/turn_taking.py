"""Counts, from a trial's ticks, the events behind the official interaction metrics (version 1.0)."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from harness.results.formats.ticks import Chunk, Tick
from harness.results.voice import Distraction, Interaction

#: In seconds: the time that the agent has to yield to an interruption, and those within which it is taken to have
#: stopped for a distraction or answered one.
YIELD_WINDOW, STOP_WINDOW, ANSWER_WINDOW = 2.0, 1.0, 2.0
_SPEECH = re.compile(b"\1+")


def interaction_in(ticks: list[Tick[Any]], tick_seconds: float) -> Interaction:
    return _Timeline(ticks, tick_seconds).count()


def _speaking(chunks: list[Chunk | None]) -> bytes:
    """A byte for each tick, which is 1 while a side speaks."""
    return bytes([bool(chunk and chunk.contains_speech) for chunk in chunks])


class _Timeline:
    def __init__(self, ticks: list[Tick[Any]], tick_seconds: float) -> None:
        if _speaking([tick.user_chunk for tick in ticks[-2:]]) == b"\0\1":
            # The stop token counts as speech, but nobody says it.
            ticks = ticks[:-1]
        self._chunks = [tick.user_chunk for tick in ticks]
        self._user, self._agent = _speaking(self._chunks), _speaking([tick.agent_chunk for tick in ticks])
        self._agent_starts = [speech.start() for speech in _SPEECH.finditer(self._agent)]
        self._seconds, self._counts = tick_seconds, Interaction()

    def count(self) -> Interaction:
        turns = []
        for speech in _SPEECH.finditer(self._user):
            start, end = speech.span()
            chunks = list(filter(None, self._chunks[start:end]))
            inserts = {insert.kind for chunk in chunks for insert in chunk.inserts}
            insert = max(inserts, key=lambda kind: kind == "vocal_tic", default=None)
            if self._agent[start]:
                self._over_agent(start, "backchannel" if chunks[0].is_backchannel else insert)
            elif insert:
                self._distracted(insert, ignored=not self._answers(start, end))
            if not chunks[0].is_backchannel and self._agent[end : end + 1] != b"\1":
                turns.append((start, end))
        self._responses(turns)
        for kind, start, end in self._out_of_turn():
            if not self._agent[start]:
                self._distracted(kind, ignored=not self._answers(start, end))
            elif self._ticks_to_silence(start) * self._seconds <= STOP_WINDOW:
                # Officially, talking through one of these is not counted as a success.
                self._distracted(kind, ignored=False)
        self._counts.agent_interruptions = sum(self._user[start] for start in self._agent_starts)
        return self._counts

    def _over_agent(self, start: int, distraction: Distraction | None) -> None:
        window = int((STOP_WINDOW if distraction else YIELD_WINDOW) / self._seconds)
        silence = self._agent.find(0, start, start + window)
        if distraction:
            self._distracted(distraction, ignored=silence < 0)
            return
        self._counts.user_interruptions += 1
        if silence >= 0:
            self._counts.yields += 1
            self._counts.yield_seconds += (silence - start) * self._seconds

    def _responses(self, turns: list[tuple[int, int]]) -> None:
        for index, (_, end) in enumerate(turns, 1):
            answer, again = self._next_start(end), turns[index][0] if index < len(turns) else None
            self._counts.user_turns += answer is not None or again is not None
            if answer is not None and (again is None or answer <= again):
                self._counts.responses += 1
                self._counts.response_seconds += (answer - end) * self._seconds

    def _out_of_turn(self) -> Iterator[tuple[Distraction, int, int]]:
        """Each cough or aside that is made while the user is not taking a turn."""
        began: list[tuple[Any, int]] = []
        for now, chunk in enumerate([*self._chunks, None]):
            has_effects = chunk and not chunk.contains_speech and (chunk.speech_effects or chunk.source_effects)
            new = chunk.inserts if chunk and has_effects else []
            if began or new:
                lasting = []
                for insert, start in began:
                    if insert in new:
                        new.remove(insert)
                        lasting.append((insert, start))
                    else:
                        yield insert.kind, start, now
                began = [*lasting, *((insert, now) for insert in new)]

    def _next_start(self, since: int) -> int | None:
        index = bisect_left(self._agent_starts, since)
        return self._agent_starts[index] if index < len(self._agent_starts) else None

    def _answers(self, start: int, end: int) -> bool:
        answer = self._next_start(start)
        return answer is not None and answer <= end + int(ANSWER_WINDOW / self._seconds)

    def _ticks_to_silence(self, start: int) -> int:
        silence = self._agent.find(0, start)
        return (silence if silence >= 0 else len(self._agent)) - start

    def _distracted(self, kind: Distraction, *, ignored: bool) -> None:
        counts = self._counts
        if kind == "backchannel":
            counts.backchannels += 1
            counts.backchannels_ignored += ignored
        elif kind == "vocal_tic":
            counts.vocal_tics += 1
            counts.vocal_tics_ignored += ignored
        else:
            counts.asides += 1
            counts.asides_ignored += ignored
