"""What a voice run records beyond its words: its settings, when each utterance was spoken, and how turns were taken."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

TICK_SECONDS = 0.2
#: The speech complexity of the official board.
REGULAR = "regular"
#: The official board hides a figure that rests on fewer events.
LEAST_EVENTS = 10

#: What the user made on purpose, for the agent to ignore.
Distraction = Literal["backchannel", "vocal_tic", "non_directed"]


class VoiceSettings(Struct, kw_only=True, omit_defaults=True):
    complexity: str | None = None
    tick_seconds: float = TICK_SECONDS
    #: The thresholds by which the simulated user takes turns, under the reference's names.
    turn_taking: dict[str, float] = {}
    reasoning_effort: str | None = None
    #: False where the ticks say only when each side spoke.
    has_words: bool = True


class Utterance(Struct, omit_defaults=True):
    """When a message was spoken or a call made, in ticks. `end` is the first tick after it."""

    start: int
    end: int
    distractions: list[Distraction] = []


class Metric(NamedTuple):
    #: The official name.
    name: str
    label: str
    value: float | None
    unit: Literal["seconds", "share", "count"]
    events: int
    #: What one of its events is.
    event: str

    @property
    def text(self) -> str:
        if self.value is None:
            return "–"
        return {"seconds": f"{self.value:.2f} s", "share": f"{self.value:.1%}", "count": f"{self.value:.2f}"}[self.unit]

    @property
    def is_thin(self) -> bool:
        return self.events < LEAST_EVENTS


class Interaction(Struct, omit_defaults=True):
    """The events behind the official interaction metrics, in one trial or summed over a run."""

    user_turns: int = 0
    responses: int = 0
    response_seconds: float = 0.0
    user_interruptions: int = 0
    yields: int = 0
    yield_seconds: float = 0.0
    agent_interruptions: int = 0
    backchannels: int = 0
    backchannels_ignored: int = 0
    vocal_tics: int = 0
    vocal_tics_ignored: int = 0
    asides: int = 0
    asides_ignored: int = 0

    @classmethod
    def total(cls, parts: Iterable["Interaction"]) -> "Interaction":
        return cls(*map(sum, zip(*map(astuple, parts), strict=True)))

    @property
    def metrics(self) -> list[Metric]:
        turns, cuts = self.user_turns, self.user_interruptions
        barging = _share("agent_interruption_rate", "Interrupts per turn", self.agent_interruptions, turns, "user turn")
        return [
            _mean("response_latency_mean", "Time to respond", self.response_seconds, self.responses, "response"),
            _mean("yield_latency_mean", "Time to yield", self.yield_seconds, self.yields, "yield"),
            _share("response_rate", "Turns answered", self.responses, turns, "user turn"),
            _share("yield_rate", "Yields in time", self.yields, cuts, "interruption"),
            barging._replace(unit="count"),
            _share(
                "selectivity_backchannel",
                "Ignores “mm-hmm”",
                self.backchannels_ignored,
                self.backchannels,
                "backchannel",
            ),
            _share("selectivity_vocal_tic", "Ignores vocal tics", self.vocal_tics_ignored, self.vocal_tics, "tic"),
            _share("selectivity_non_directed", "Ignores asides", self.asides_ignored, self.asides, "aside"),
        ]

    @property
    def official(self) -> dict[str, object]:
        """As a submission.json gives one domain's."""
        counts = {
            "response_total": self.user_turns,
            "yield_total": self.user_interruptions,
            "backchannel_total": self.backchannels,
            "vocal_tic_total": self.vocal_tics,
            "non_directed_total": self.asides,
            "agent_interrupts_count": self.agent_interruptions,
        }
        return {**{metric.name: metric.value for metric in self.metrics}, "counts": counts}


def _share(name: str, label: str, part: float, events: int, event: str) -> Metric:
    return Metric(name, label, part / events if events else None, "share", events, event)


def _mean(name: str, label: str, seconds: float, events: int, event: str) -> Metric:
    return _share(name, label, seconds, events, event)._replace(unit="seconds")


class VoiceRecord(Struct, omit_defaults=True):
    """What one trial's ticks show, apart from its messages."""

    ticks: int
    tick_seconds: float
    interaction: Interaction
    complexity: str | None = None
