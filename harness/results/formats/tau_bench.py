"""Reads the original τ-bench format: a list of trials that names no model and no domain."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import replace

from domains.edition2024 import Task2024
from domains.environment import MALFORMED
from domains.rules import STOP, TRANSFER_TOOL
from domains.tasks import Task
from harness.results.formats.export import API_OUTPUT, KNOWN_ENDINGS, record_2024
from harness.results.formats.keeping import keep_trial
from harness.results.formats.parsing import Fields, Sources, WrongTypeError, decode, lenient_json
from harness.results.formats.task_files import check_task
from harness.results.formats.tau2_settings import settings_in
from harness.results.formats.trials import ReadOptions, Trials, amount, note_error, note_restarts, scrub_dialogue, text
from harness.results.labels import labels_in_file
from harness.results.limits import (
    ASK_FOR_DOMAIN,
    MAX_MESSAGES,
    MAX_TRIAL_NUMBER,
    UnreadableError,
    check_count,
    check_nesting,
)
from harness.results.secrets import Scrubber
from harness.results.trajectory import SCORING_ENDINGS, Message, Results, Settings, ToolCall, Trajectory

TOOLS_IN_PROMPT = "#Available tools"
RESPOND = "respond"


class _Function(Struct):
    name: str
    arguments: str | dict[str, Any] = "{}"


class _Call(Struct):
    id: str | None = None
    function: _Function | None = None


class _Message(Struct, gc=False):
    role: Literal["assistant", "user", "tool", "system"]
    content: str | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None
    reasoning_content: Any = None


class _Entry(Struct):
    task_id: str | int
    reward: Annotated[float, Meta(ge=-1e12, le=1e12)]
    traj: list[_Message]
    trial: Annotated[int, Meta(ge=0, le=MAX_TRIAL_NUMBER)] | None = None
    info: dict[str, Any] | None = None


class _Info(Struct):
    task: Task2024 | None = None
    tauboard_run: Raw = Raw()
    tauboard_labels: Any = None


class _Head(Struct):
    task_id: str | int
    info: _Info | None = None


def read(name: str, sources: Sources, reading: ReadOptions) -> Results:
    sources = reading.whole(sources)
    tasks = _tasks(sources)
    disputed = {task_id for task_id, copies in Counter(task.id for task in tasks).items() if copies > 1}
    scrubber, by_id = Scrubber(), {task.id: task for task in tasks}

    def keep(trial: Trajectory, raw: bytes) -> None:
        keep_trial(trial, raw, scrubber, lambda _: record_2024(trial, trial.task or by_id.get(trial.task_id)))

    trials = Trials(sources, partial(_trajectory, scrubber=scrubber, disputed=disputed), keep if reading.keep else None)
    first = next((trial.messages[0] for trial in trials if trial.messages), None)
    policy = first.content if first and first.role == "system" else None
    title = (policy or "").strip().partition("\n")[0].lower()
    domain = next((known for known in ("airline", "retail") if known in title), reading.domain)
    if not domain:
        why = "its policy is not one that Tauboard knows" if first else "every trial crashed before its first message"
        raise UnreadableError(f"It does not name its domain, as {why}. {ASK_FOR_DOMAIN}")
    stated = _stated(sources, reading, scrubber) or Settings(domain=domain)
    settings = replace(stated, domain=domain, format="tau-bench", edition="2024", policy=policy)
    if sources and (info := _head(sources[0][1]).info):
        settings = labels_in_file(info.tauboard_labels).over(settings)
    return Results(name=name, settings=settings, tasks=tasks, trials=trials)


def _stated(sources: Sources, reading: ReadOptions, scrubber: Scrubber) -> Settings | None:
    """The settings that Tauboard's export gives with each trial, unless the trials are of different runs."""
    headers = (bytes(info.tauboard_run) if (info := _head(load).info) else b"" for _, load in sources)
    if not (first := next(headers, b"")) or any(each != first for each in headers):
        return None
    settings = settings_in(Fields(info=Raw(first)), reading, scrubber)
    # The edition has one mode, and the audit checks only a header that names its agent.
    is_usable = settings.agent and settings.mode == "default"
    return replace(settings, voice=False, tasks_inferred=False) if is_usable else None


def _head(load: Callable[[], bytes]) -> _Head:
    try:
        return decode(load(), _Head, "$")
    except WrongTypeError:
        return _Head("")


def _tasks(sources: Sources) -> list[Task]:
    """Every distinct copy of a task that the trials carry, so that an edited one shows."""
    return list({msgspec.json.encode(task): task for _, load in sources if (task := _task(load))}.values())


def _task(load: Callable[[], bytes]) -> Task | None:
    head = _head(load)
    if not head.info or not head.info.task:
        return None
    task = head.info.task.as_task(str(head.task_id))
    check_task(task)
    return task


def _trajectory(raw: bytes, where: str, *, scrubber: Scrubber, disputed: set[str]) -> Trajectory:
    entry = decode(raw, _Entry, where)
    check_count(len(entry.traj), MAX_MESSAGES, "messages in a trial")
    info = entry.info or {}
    messages = _messages(entry.traj)
    check_nesting([call.arguments for message in messages for call in message.calls])
    trajectory = Trajectory(
        task_id=str(entry.task_id),
        trial=-1 if entry.trial is None else entry.trial,
        ending=_ending(messages, info),
        messages=messages,
        claimed_reward=entry.reward,
        agent_cost=amount(info.get("tauboard_agent_cost")),
        user_cost=amount(info.get("user_cost")),
        task=_task(lambda: raw) if str(entry.task_id) in disputed else None,
        secrets_removed=info.get("secrets_removed") is True,
    )
    note_error(trajectory, info, scrubber)
    note_restarts(trajectory, info, scrubber)
    scrub_dialogue(trajectory, raw, scrubber)
    return trajectory


def _messages(traj: list[_Message]) -> list[Message]:
    in_text = any(
        TOOLS_IN_PROMPT in (entry.content or "") if entry.role == "system" else _is_api_output(entry) for entry in traj
    )
    messages = []
    for entry in traj:
        content = entry.content
        if entry.role == "assistant":
            message = text_action(content or "") if in_text and not entry.tool_calls else _tool_action(entry)
            message.reasoning = text(entry.reasoning_content) or message.reasoning
        elif entry.role == "tool" or _is_api_output(entry):
            content = (content or "").removeprefix("" if entry.role == "tool" else API_OUTPUT)
            failed = content.startswith(("Error", "Unknown action"))
            message = Message(role="tool", content=content, call_id=entry.tool_call_id or "", error=failed)
        else:
            message = Message(role=entry.role, content=content)
        messages.append(message)
    return messages


def _is_api_output(entry: _Message) -> bool:
    return entry.role == "user" and (entry.content or "").startswith(API_OUTPUT)


def _tool_action(entry: _Message) -> Message:
    """Reads a tool-calling agent's message. Only its first call runs."""
    call = entry.tool_calls[0] if entry.tool_calls else None
    if not call or not call.function:
        return Message(role="assistant", content=entry.content)
    given = call.function.arguments
    arguments = lenient_json(given) if isinstance(given, str) else given
    arguments = arguments if isinstance(arguments, dict) else {MALFORMED: given}
    return acting(ToolCall(id=call.id or "", name=call.function.name, arguments=arguments), entry.content)


def text_action(written: str) -> Message:
    """Reads a ReAct or Act message. The JSON after the last `Action:` is the call; anything else there is said."""
    thought, _, action = written.rpartition("Action:")
    parsed = lenient_json(action)
    if is_action(parsed):
        message = acting(ToolCall(name=parsed["name"], arguments=parsed["arguments"]), None)
    else:
        message = Message(role="assistant", content=action.strip())
    message.written = written
    message.reasoning = thought.strip().removeprefix("Thought:").strip() or None
    return message


def is_action(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("name"), str) and isinstance(value.get("arguments"), dict)


def acting(call: ToolCall, content: str | None) -> Message:
    """The message that makes a call. A call to `respond` is words for the user."""
    if call.name == RESPOND:
        return Message(role="assistant", content=text(call.arguments.get("content")))
    return Message(role="assistant", content=content, calls=[call])


def _ending(messages: list[Message], info: dict[str, Any]) -> str:
    """How a trial ended. Only Tauboard's export says, and only of a failure, so the rest goes by its last messages."""
    if (stated := text(info.get("tauboard_ending"))) in KNOWN_ENDINGS and stated not in SCORING_ENDINGS:
        return str(stated)
    if "error" in info:
        return "infrastructure_error"
    if len(messages) > 2 and messages[-1].role == "user" and STOP in (messages[-1].content or ""):
        return "user_stop"
    if len(messages) > 2 and any(call.name == TRANSFER_TOOL for call in messages[-2].calls):
        return "agent_stop"
    return "max_steps"
