"""Keeps a voice trial's ticks as fast as they are read.

A trial has some 50,000 fields, and few distinct values that could be a secret. So ticks in the reference's own shape
are copied through these types, which leave out audio and provider events, and only those values are looked at.
"""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType

from harness.results.secrets import Scrubber

_Plain = int | float | bool | UnsetType | None
_Text = str | UnsetType | None
#: Deletes all that a timestamp is made of.
_IN_TIMESTAMPS = str.maketrans("", "", "0123456789-T:.+Z")


class _Known(Struct, forbid_unknown_fields=True, gc=False):
    """A field of type `Any` may hold anything, and is checked in full."""


class RawData(Struct, gc=False):
    """What a voice agent's `raw_data` holds of the harness's own making. The official interaction metrics read it."""

    cumulative_user_audio_at_tick_start_ms: _Plain = UNSET
    proportional_transcript: _Text = UNSET
    vad_events: Any = UNSET
    was_truncated: _Plain = UNSET


_NO_RAW_DATA = RawData()


class _Action(_Known):
    action: Any = UNSET
    info: Any = UNSET
    interrupt_check_seconds: _Plain = UNSET
    interrupt_check_cost: _Plain = UNSET
    interrupt_check_usage: "_Usage | UnsetType | None" = UNSET
    backchannel_check_seconds: _Plain = UNSET
    backchannel_check_cost: _Plain = UNSET
    backchannel_check_usage: "_Usage | UnsetType | None" = UNSET
    llm_generation_seconds: _Plain = UNSET
    tts_synthesis_seconds: _Plain = UNSET


class _Usage(_Known):
    completion_tokens: _Plain = UNSET
    prompt_tokens: _Plain = UNSET


class _Format(_Known):
    encoding: Any = UNSET
    sample_rate: _Plain = UNSET
    channels: _Plain = UNSET
    sample_width: _Plain = UNSET
    bits_per_sample: _Plain = UNSET
    bytes_per_sample: _Plain = UNSET


class _Chunk(_Known):
    role: Any = UNSET
    content: _Text = UNSET
    tool_calls: Any = UNSET
    is_audio: _Plain = UNSET
    turn_idx: _Plain = UNSET
    timestamp: _Text = UNSET
    cost: _Plain = UNSET
    usage: Any = UNSET
    raw_data: RawData | UnsetType | None = UNSET
    generation_time_seconds: _Plain = UNSET
    audio_format: _Format | UnsetType | None = UNSET
    audio_content: Raw | UnsetType = UNSET
    audio_path: Any = UNSET
    audio_script_gold: _Text = UNSET
    speech_effects: Any = UNSET
    source_effects: Any = UNSET
    channel_effects: Any = UNSET
    turn_taking_action: _Action | UnsetType | None = UNSET
    utterance_ids: Any = UNSET
    chunk_id: _Plain = UNSET
    is_final_chunk: _Plain = UNSET
    source: Any = UNSET
    contains_speech: _Plain = UNSET


class _Tick(_Known):
    tick_id: _Plain = UNSET
    timestamp: _Text = UNSET
    agent_chunk: _Chunk | UnsetType | None = UNSET
    user_chunk: _Chunk | UnsetType | None = UNSET
    agent_tool_calls: Any = UNSET
    user_tool_calls: Any = UNSET
    agent_tool_results: Any = UNSET
    user_tool_results: Any = UNSET
    user_transcript: _Text = UNSET
    tick_duration_seconds: _Plain = UNSET
    wall_clock_duration_seconds: _Plain = UNSET


_OPEN_FIELDS = [
    [field.name for field in msgspec.structs.fields(kind) if field.type is Any]
    for kind in (_Tick, _Chunk, _Action, RawData, _Format)
]


def copied(raw: Raw, clean: Callable[[Any], Any], scrubber: Scrubber) -> list[_Tick] | None:
    """A trial's ticks, ready to encode. None if they have another shape, or anything to clean."""
    try:
        ticks = msgspec.json.decode(raw, type=list[_Tick])
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    chunks = [*_column(ticks, "agent_chunk"), *_column(ticks, "user_chunk")]
    for chunk in chunks:
        chunk.audio_content = UNSET
        if chunk.raw_data == _NO_RAW_DATA:
            chunk.raw_data = None
    actions, responses = _column(chunks, "turn_taking_action"), _column(chunks, "raw_data")
    spoken = {*_column(chunks, "content"), *_column(chunks, "audio_script_gold")}
    spoken |= {*_column(ticks, "user_transcript"), *_column(responses, "proportional_transcript")}
    times = "".join([*_column(ticks, "timestamp"), *_column(chunks, "timestamp")])
    if times.translate(_IN_TIMESTAMPS) or scrubber.finds_in("\n".join(spoken)):
        return None
    formats = _column(chunks, "audio_format")
    tables: list[list[Any]] = [ticks, chunks, actions, responses, formats]
    for rows, names in zip(tables, _OPEN_FIELDS, strict=True):
        for name in names:
            values = [{name: value} for value in _distinct(_column(rows, name))]
            if clean(values) != values:
                return None
    return ticks


def _column(rows: Iterable[Any], name: str) -> list[Any]:
    """The values of one field that are not empty."""
    return list(filter(None, map(attrgetter(name), rows)))


def _distinct(values: list[Any]) -> Iterable[Any]:
    try:
        return set(values)
    except TypeError:
        return dict(zip(map(msgspec.json.encode, values), values, strict=True)).values()
