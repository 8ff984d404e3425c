"""When each turn of a voice trial was spoken, and whom it spoke over."""

from typing import NamedTuple

from harness.results.trajectory import Message, Trajectory
from harness.results.voice import Utterance

_DISTRACTIONS = {"backchannel": "backchannel", "vocal_tic": "with a vocal tic", "non_directed": "with an aside"}


class Timing(NamedTuple):
    """In seconds from the start of the call."""

    start: float
    end: float
    #: The other side's turn that was being spoken when this one began.
    interrupts: int | None
    #: The other side's first turn to begin while this one was being spoken.
    interrupted_by: int | None
    #: How long both sides spoke at once during it.
    overlap: float
    remarks: list[str]
    #: Where it begins and how long it lasts, as percentages of the call.
    place: tuple[float, float]

    @property
    def clock(self) -> str:
        return clock(self.start)

    @property
    def seconds(self) -> float:
        return self.end - self.start


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def timings_of(trajectory: Trajectory) -> dict[int, Timing]:
    """By turn. A call has a time, and speaks over nobody."""
    if not (voice := trajectory.voice):
        return {}
    timed = {turn: (each, each.spoken) for turn, each in enumerate(trajectory.messages) if each.spoken}
    overlaps = dict.fromkeys(timed, 0)
    interrupts: dict[int, int] = {}
    interrupted: dict[int, int] = {}
    # A side says one thing at a time, and turns are in the order in which they began.
    latest: dict[bool, tuple[int, Utterance]] = {}
    for turn, (message, own) in timed.items():
        if not _is_heard(message, own, voice.ticks):
            continue
        is_user = message.role == "user"
        other, theirs = latest.get(not is_user, (turn, None))
        if theirs and theirs.end > own.start:
            both = min(own.end, theirs.end) - own.start
            overlaps[turn] += both
            overlaps[other] += both
            if "backchannel" not in own.distractions:
                interrupts[turn] = other
                interrupted.setdefault(other, turn)
        latest[is_user] = turn, own
    return {
        turn: Timing(
            start=own.start * voice.tick_seconds,
            end=own.end * voice.tick_seconds,
            interrupts=interrupts.get(turn),
            interrupted_by=interrupted.get(turn),
            overlap=overlaps[turn] * voice.tick_seconds,
            remarks=[_DISTRACTIONS[each] for each in own.distractions],
            place=(100 * own.start / voice.ticks, 100 * (own.end - own.start) / voice.ticks),
        )
        for turn, (_, own) in timed.items()
    }


def _is_heard(message: Message, utterance: Utterance, ticks: int) -> bool:
    """The message by which the user hangs up is recorded in the last tick, and never spoken."""
    return not message.calls and not (message.role == "user" and utterance.start == ticks - 1)
