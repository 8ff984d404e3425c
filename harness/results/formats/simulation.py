"""Reads one trial of a τ²-bench file. Raw provider responses are dropped, apart from their reasoning."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct, ValidationError, convert

from harness.results.formats.consistency import departs_from_response
from harness.results.formats.parsing import WrongTypeError, decode
from harness.results.formats.trials import amount, count, note_error, note_restarts, scrub_dialogue, text
from harness.results.limits import MAX_MESSAGES, MAX_TRIAL_NUMBER, check_count, check_nesting
from harness.results.secrets import Scrubber
from harness.results.trajectory import Inconsistency, JudgeVerdict, Message, ToolCall, Trajectory

#: In a voice trial, this many ticks of silence end a speaker's message. A tick is about 0.2 s.
PAUSE_TICKS = 8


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


class _Chunk(Struct):
    content: str | None = None


class _Tick(Struct):
    agent_chunk: _Chunk | None = None
    user_chunk: _Chunk | None = None
    agent_tool_calls: list[ToolCall] | None = None
    user_tool_calls: list[ToolCall] | None = None
    agent_tool_results: list[_Message] | None = None
    user_tool_results: list[_Message] | None = None


class _Reward(Struct):
    reward: Annotated[float, Meta(ge=-1e12, le=1e12)] | None = None
    nl_assertions: list[JudgeVerdict] | None = None
    reward_breakdown: Any = None


class _Simulation(Struct):
    task_id: str | int
    termination_reason: Annotated[str, Meta(max_length=100)]
    trial: Annotated[int, Meta(ge=0, le=MAX_TRIAL_NUMBER)] | None = None
    messages: list[_Message] | None = None
    ticks: list[_Tick] | None = None
    reward_info: _Reward | None = None
    policy: str | None = None
    seed: Any = None
    start_time: Any = None
    duration: Any = None
    agent_cost: Any = None
    user_cost: Any = None
    info: Any = None


class _Modality(Struct):
    mode: Any = None
    ticks: list[Raw] | None = None


class _Response(Struct):
    """Where providers and versions put a model's reply and its reasoning."""

    content: Any = None
    tool_calls: Any = None
    reasoning_content: Any = None
    thinking_blocks: list[dict[str, Any]] | None = None
    written: Any = None
    message: "_Response | None" = None
    choices: "list[_Response] | None" = None


def is_voice(load: Callable[[], bytes]) -> bool:
    try:
        modality = decode(load(), _Modality, "$")
    except WrongTypeError:
        return False
    return modality.mode == "full_duplex" or bool(modality.ticks)


def read_simulation(raw: bytes, where: str, *, scrubber: Scrubber, policy: str | None) -> Trajectory:
    simulation = decode(raw, _Simulation, where)
    check_count(
        max(len(simulation.messages or []), len(simulation.ticks or []) // 5), MAX_MESSAGES, "messages in a trial"
    )
    edited: list[Message] = []
    messages = _spoken(simulation.ticks) if simulation.ticks else list(_messages(simulation.messages or [], edited))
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
    if len(entries) == len(messages) and numbers != list(range(len(numbers))) and set(map(type, numbers)) == {int}:
        gaps = (turn for turn, (before, after) in enumerate(pairwise(numbers), 1) if after != before + 1)
        found += [Inconsistency("turn_gap", turn) for turn in islice(gaps, 1)]
    if edited:
        found.append(Inconsistency("edited_reply", next(at for at, each in enumerate(messages) if each is edited[0])))
    reward = simulation.reward_info or _Reward()
    if reward.reward == 1 and isinstance(reward.reward_breakdown, dict) and 0 in reward.reward_breakdown.values():
        found.append(Inconsistency("contrary_breakdown", last))
    return list({each.kind: each for each in found if 0 <= each.turn <= last}.values())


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
    blocks = (text(block.get("thinking")) for block in response.thinking_blocks or [])
    return text(response.reasoning_content) or "\n\n".join(filter(None, blocks)) or None


def _spoken(ticks: list[_Tick]) -> list[Message]:
    """Joins each speaker's fragments into messages, in the order in which they began."""
    messages: list[Message] = []
    fragments: list[tuple[Message, list[str]]] = []
    speaking: dict[str, tuple[int, list[str]]] = {}
    for now, tick in enumerate(ticks):
        sides: list[tuple[Literal["assistant", "user"], Any, Any, Any]] = [
            ("user", tick.user_chunk, tick.user_tool_calls, tick.user_tool_results),
            ("assistant", tick.agent_chunk, tick.agent_tool_calls, tick.agent_tool_results),
        ]
        for role, chunk, calls, results in sides:
            if chunk and chunk.content:
                last, parts = speaking.get(role, (-PAUSE_TICKS - 1, []))
                if now - last > PAUSE_TICKS:
                    messages.append(Message(role=role))
                    fragments.append((messages[-1], parts := []))
                parts.append(chunk.content)
                speaking[role] = (now, parts)
            if calls:
                messages.append(Message(role=role, calls=calls))
            messages += _messages(results or [], [])
    for message, parts in fragments:
        message.content = "".join(parts)
    return messages
