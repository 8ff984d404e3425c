"""Reads one trial of a τ²-bench file. Raw provider responses are dropped, apart from their reasoning."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Raw, Struct, ValidationError, convert

from harness.results.formats.consistency import departs_from_response
from harness.results.formats.parsing import WrongTypeError, decode
from harness.results.formats.ticks import Tick, messages_of
from harness.results.formats.trials import amount, count, note_error, note_restarts, scrub_dialogue, text
from harness.results.formats.turn_taking import interaction_in
from harness.results.formats.voice_settings import plain_word
from harness.results.limits import MAX_MESSAGES, MAX_TICKS, MAX_TRIAL_NUMBER, check_count, check_nesting
from harness.results.secrets import Scrubber
from harness.results.trajectory import Inconsistency, JudgeVerdict, Message, ToolCall, Trajectory
from harness.results.voice import TICK_SECONDS, VoiceRecord


class _Message(Struct, gc=False):
    role: Literal["assistant", "user", "tool", "system"]
    content: str | None = None
    tool_calls: list[ToolCall] | None = None
    id: str | None = None
    error: bool | None = None
    tool_messages: "list[_Message] | None" = None
    turn_idx: Any = None
    timestamp: Any = None
    cost: Any = None
    usage: Any = None
    generation_time_seconds: Any = None
    raw_data: Raw = Raw()


class _Reward(Struct):
    reward: Annotated[float, Meta(ge=-1e12, le=1e12)] | None = None
    nl_assertions: list[JudgeVerdict] | None = None
    reward_breakdown: Any = None


class _Simulation(Struct):
    task_id: str | int
    termination_reason: Annotated[str, Meta(max_length=100)]
    trial: Annotated[int, Meta(ge=0, le=MAX_TRIAL_NUMBER)] | None = None
    messages: list[_Message] | None = None
    ticks: list[Any] | None = None
    reward_info: _Reward | None = None
    policy: str | None = None
    seed: Any = None
    start_time: Any = None
    duration: Any = None
    agent_cost: Any = None
    user_cost: Any = None
    info: Any = None


class _Setting(Struct):
    complexity: Any = None


class _VoiceSimulation(_Simulation):
    """Its `messages` only repeat its ticks."""

    messages: Raw = Raw()  # type: ignore[assignment]
    ticks: list[Tick[_Message]] | None = None
    speech_environment: _Setting | None = None


class _Response(Struct):
    """Where providers and versions put a model's reply and its reasoning."""

    content: Any = None
    tool_calls: Any = None
    reasoning_content: Any = None
    thinking_blocks: list[dict[str, Any]] | None = None
    written: Any = None
    message: "_Response | None" = None
    choices: "list[_Response] | None" = None


def read_simulation(
    raw: bytes, where: str, *, scrubber: Scrubber, policy: str | None, tick_seconds: float | None = None
) -> Trajectory:
    """`tick_seconds` is given for a voice run. Without it, a trial that has ticks is still read from them."""
    simulation = decode(raw, _VoiceSimulation if tick_seconds else _Simulation, where)
    if simulation.ticks and not tick_seconds:
        simulation = decode(raw, _VoiceSimulation, where)
    elif tick_seconds and not simulation.ticks:
        simulation = decode(raw, _Simulation, where)
    edited: list[Message] = []
    voice = None
    if isinstance(simulation, _VoiceSimulation) and (ticks := simulation.ticks):
        check_count(len(ticks), MAX_TICKS, "ticks in a trial")
        messages, seconds = messages_of(ticks, lambda results: _messages(results, [])), tick_seconds or TICK_SECONDS
        complexity = simulation.speech_environment and text(simulation.speech_environment.complexity)
        voice = VoiceRecord(len(ticks), seconds, interaction_in(ticks, seconds), plain_word(complexity))
        # The rest is provider events, which are dropped unread.
        simulation.messages, raw = Raw(), msgspec.json.encode(simulation.info)
    else:
        check_count(len(simulation.messages or []), MAX_MESSAGES, "messages in a trial")
        messages = list(_messages(simulation.messages or [], edited))
    check_count(len(messages) + sum(len(message.calls) for message in messages), MAX_MESSAGES, "messages in a trial")
    check_nesting([call.arguments for message in messages for call in message.calls])
    reward = simulation.reward_info or _Reward()
    info = simulation.info if isinstance(simulation.info, dict) else {}
    trajectory = Trajectory(
        task_id=str(simulation.task_id),
        trial=-1 if simulation.trial is None else simulation.trial,
        ending=simulation.termination_reason,
        messages=messages,
        claimed_reward=reward.reward,
        verdicts=reward.nl_assertions or [],
        seed=count(simulation.seed),
        started=text(simulation.start_time),
        seconds=amount(simulation.duration),
        agent_cost=amount(simulation.agent_cost),
        user_cost=amount(simulation.user_cost),
        judge_cost=amount(info.get("judge_cost")),
        inconsistencies=_inconsistencies(simulation, messages, edited, info.get("inconsistencies")),
        policy=simulation.policy if simulation.policy != policy else None,
        secrets_removed=info.get("secrets_removed") is True,
        voice=voice,
    )
    note_error(trajectory, info, scrubber)
    note_restarts(trajectory, info, scrubber)
    scrub_dialogue(trajectory, raw, scrubber)
    return trajectory


def _inconsistencies(
    simulation: _Simulation, messages: list[Message], edited: list[Message], exported: Any
) -> list[Inconsistency]:
    """The first of each kind. Tauboard's export lists them, as it lacks the fields that showed them."""
    found: list[Inconsistency] = []
    if exported:
        with suppress(ValidationError):
            found = convert(exported, Annotated[list[Inconsistency], Meta(max_length=3)])
    last, entries = max(len(messages) - 1, 0), simulation.messages or []
    numbers = [entry.turn_idx for entry in entries]
    if len(entries) == len(messages) and numbers != list(range(len(numbers))):
        found += [Inconsistency("turn_gap", turn) for turn in islice(_gaps(entries), 1)]
    if edited:
        found.append(Inconsistency("edited_reply", next(at for at, each in enumerate(messages) if each is edited[0])))
    reward = simulation.reward_info or _Reward()
    if reward.reward == 1 and isinstance(reward.reward_breakdown, dict) and 0 in reward.reward_breakdown.values():
        found.append(Inconsistency("contrary_breakdown", last))
    return list({each.kind: each for each in found if 0 <= each.turn <= last}.values())


def _gaps(entries: list[_Message]) -> Iterator[int]:
    """The turns at which the numbering skips, or at which a message lacks the number that its side's others have."""
    numbered = {entry.role for entry in entries if type(entry.turn_idx) is int}
    for turn, (before, after) in enumerate(pairwise(entries), 1):
        # A harness that records its prompt adds it once the others have their numbers.
        if "system" in (before.role, after.role):
            continue
        if type(after.turn_idx) is not int:
            if after.role in numbered:
                yield turn
        elif type(before.turn_idx) is int and after.turn_idx != before.turn_idx + 1:
            yield turn


def _messages(entries: list[_Message], edited: list[Message]) -> Iterator[Message]:
    """Adds to `edited` each message that departs from its raw response."""
    for entry in entries:
        if entry.tool_messages is not None:
            yield from _messages(entry.tool_messages, edited)
        elif entry.role == "tool":
            failed = (entry.content or "").startswith("Error") if entry.error is None else entry.error
            yield Message(role="tool", content=entry.content, call_id=entry.id or "", error=failed)
        else:
            usage = entry.usage if isinstance(entry.usage, dict) else {}
            response = _response(entry.raw_data)
            message = Message(
                role=entry.role,
                content=entry.content,
                calls=entry.tool_calls or [],
                reasoning=_reasoning(response) if response else None,
                written=text(response.written) if response else None,
                timestamp=text(entry.timestamp),
                prompt_tokens=count(usage.get("prompt_tokens")),
                completion_tokens=count(usage.get("completion_tokens")),
                cost=amount(entry.cost),
                seconds=amount(entry.generation_time_seconds),
            )
            if response and departs_from_response(message, response.content, response.tool_calls):
                edited.append(message)
            yield message


def _response(raw: Raw) -> _Response | None:
    if len(raw) <= len(b"null"):
        return None
    try:
        response = decode(raw, _Response, "$")
    except WrongTypeError:
        return None
    response = response.choices[0] if response.choices else response
    return response.message or response


def _reasoning(response: _Response) -> str | None:
    if (reasoning := text(response.reasoning_content)) or not response.thinking_blocks:
        return reasoning
    return "\n\n".join(filter(None, (text(block.get("thinking")) for block in response.thinking_blocks))) or None
