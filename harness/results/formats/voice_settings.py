"""Tells whether a run is voice, and under what settings, from its header and its first dialogue."""

import re
from typing import Any

from msgspec import Raw, Struct

from harness.results.formats.parsing import Sources, WrongTypeError
from harness.results.formats.ticks import Tick
from harness.results.formats.trials import amount, decode_trial
from harness.results.voice import TICK_SECONDS, VoiceSettings

_THRESHOLD = re.compile(r"(wait_to|yield|interruption|integration|silence|backchannel)_\w{1,50}")
_NAME = re.compile(r"\w{1,40}", re.ASCII)


class _Trial(Struct):
    ticks: list[Tick[Raw]] | None = None
    messages: list[Raw] | None = None
    speech_environment: Any = None


def plain_word(value: Any) -> str | None:
    """A speech complexity names a board and is part of its address, so it must be one."""
    return value if isinstance(value, str) and _NAME.fullmatch(value) else None


def voice_settings(sources: Sources, config: Any, complexity: Any) -> VoiceSettings | None:
    """A voice run's settings, or None if its first dialogue is not in ticks.

    `config` and `complexity` are the header's, and may be anything.
    """
    trial = _first_played(sources)
    if not (trial.ticks or (config and not trial.messages)):
        return None
    ticks, config = trial.ticks or [Tick()], config if isinstance(config, dict) else {}
    own = trial.speech_environment if isinstance(trial.speech_environment, dict) else {}
    lengths = (amount(config.get("tick_duration_seconds")), amount(ticks[0].tick_duration_seconds))
    chunks = (chunk for tick in ticks for chunk in (tick.agent_chunk, tick.user_chunk) if chunk)
    thresholds = {name: amount(value) for name, value in config.items() if _THRESHOLD.fullmatch(name)}
    return VoiceSettings(
        complexity=plain_word(complexity) or plain_word(own.get("complexity")),
        tick_seconds=next((each for each in lengths if each and 0.001 <= each <= 60), TICK_SECONDS),
        turn_taking={name: value for name, value in thresholds.items() if value is not None},
        reasoning_effort=plain_word(config.get("reasoning_effort")),
        has_words=not trial.ticks or any(chunk.content is not None for chunk in chunks),
    )


def _first_played(sources: Sources) -> _Trial:
    for _, load in sources:
        try:
            trial = decode_trial(load(), _Trial, "$")
        except WrongTypeError:
            continue
        if trial.ticks or trial.messages:
            return trial
    return _Trial()
