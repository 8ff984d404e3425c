"""Writes a run in the reference's format. It keeps the rewards that the run claimed, so it verifies the same."""

import json
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from domains.tasks import Task
from harness.results.formats.overlay import StandIn, overlaid
from harness.results.labels import labels_for_file
from harness.results.trajectory import INFRASTRUCTURE_ENDINGS, SCORING_ENDINGS, Message, Results, Settings, Trajectory

KNOWN_ENDINGS = {
    *SCORING_ENDINGS,
    *INFRASTRUCTURE_ENDINGS,
    *("max_steps", "timeout", "too_many_errors", "agent_error", "user_error", "context_window_exceeded"),
}
#: How a ReAct or Act agent of 2024 is given a tool's result.
API_OUTPUT = "API output: "
encode = msgspec.json.encode


def export(results: Results, checks_of: Callable[[Trajectory], dict[str, Any]] = lambda _: {}) -> Iterator[bytes]:
    """The file in pieces, one trial at a time. `checks_of` completes the `reward_info` of a trial that lacks them."""
    if results.settings.format == "tau-bench":
        tasks = {task.id: task for task in reversed(results.tasks)}
        header = _info(replace(results.settings, policy=None)) if results.settings.agent else None
        yield from _array(
            _labelled(
                _with_kept(record_2024(trial, trial.task or tasks.get(trial.task_id), header), trial.kept), results
            )
            for trial in results.trials
        )
        return
    yield encode(header_as_sent(results))[:-1] + b',"simulations":'
    yield from _array(_simulation(trial, index, checks_of) for index, trial in enumerate(results.trials))
    yield b"}"


def header_as_sent(results: Results) -> dict[str, Any]:
    """A run's header and tasks in the reference's format, with every field that was kept."""
    return _labelled(_with_kept(header_record(results.settings, results.tasks), results.kept), results)


def _labelled(record: dict[str, Any], results: Results) -> dict[str, Any]:
    """With the labels that the run has now, and not those that were kept from its file."""
    if isinstance(info := record.get("info"), dict):
        info.pop("tauboard_labels", None)
        info |= _present(tauboard_labels=labels_for_file(results.settings) or None)
    return record


def trial_as_sent(trial: Trajectory, index: int = 0) -> dict[str, Any]:
    """A trial in the reference's format, with every field that was kept, such as its ticks."""
    record, rest = trial_record(trial, index), msgspec.json.decode(trial.kept or b"{}")
    if rest.get("ticks"):
        # Ours were joined from the ticks.
        record["messages"] = None
    whole: dict[str, Any] = overlaid(record, rest)
    return whole


def _simulation(trial: Trajectory, index: int, checks_of: Callable[[Trajectory], dict[str, Any]]) -> dict[str, Any]:
    whole = trial_as_sent(trial, index)
    if trial.claimed_reward is None:
        whole["reward_info"] = None
    elif whole["reward_info"].keys().isdisjoint(("db_check", "reward_breakdown")):
        whole["reward_info"] |= checks_of(trial)
    return whole


def _with_kept(record: dict[str, Any], kept: Raw) -> dict[str, Any]:
    whole: dict[str, Any] = overlaid(record, msgspec.json.decode(kept or b"{}"))
    return whole


def header_record(settings: Settings, tasks: list[Task]) -> dict[str, Any]:
    plain = msgspec.to_builtins([_with_basis(task) for task in tasks])
    return {"timestamp": settings.timestamp, "info": _info(settings), "tasks": plain}


def _array(items: Iterable[Any]) -> Iterator[bytes]:
    yield b"["
    for index, item in enumerate(items):
        yield (b",\n" if index else b"\n") + encode(item)
    yield b"\n]"


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None and value is not False}


def _info(settings: Settings) -> dict[str, Any]:
    """A file's `info`. The reference requires each field, so an unknown one is empty or zero, and reads back so."""
    return {
        "git_commit": settings.commit or "",
        "num_trials": settings.num_trials or 0,
        "max_steps": settings.max_steps or 0,
        "max_errors": settings.max_errors or 0,
        "seed": settings.seed,
        "agent_info": {
            "implementation": settings.agent or "",
            "llm": settings.agent_llm,
            "llm_args": settings.agent_args,
        },
        "user_info": {
            "implementation": settings.user or "",
            "llm": settings.user_llm,
            "llm_args": settings.user_args,
            "global_simulation_guidelines": settings.guidelines,
            "persona_config": settings.user_persona or None,
        },
        "environment_info": {"domain_name": settings.domain, "policy": settings.policy or "", "tool_defs": None},
        **({} if settings.send_reasoning is None else {"send_reasoning": settings.send_reasoning}),
    } | _present(
        edition=settings.edition,
        retrieval_config=settings.retrieval_config,
        retrieval_config_kwargs=settings.retrieval_options or None,
        agent_prompt=settings.agent_prompt,
        timeout=settings.timeout,
        max_retries=settings.max_retries,
        retry_delay=settings.retry_delay,
        enforce_communication_protocol=settings.enforce_communication_protocol,
        voice=settings.voice,
        tasks_inferred=settings.tasks_inferred,
        secrets_removed=settings.secrets_removed,
    )


def _with_basis(task: Task) -> Task:
    """The task with a reward basis. Some forks write null, which the reference does not load."""
    if not task.evaluation_criteria:
        return task
    return replace(task, evaluation_criteria=replace(task.criteria, reward_basis=list(task.basis)))


def _notes(trial: Trajectory) -> dict[str, Any]:
    return _present(
        error=trial.error,
        damage=trial.damage,
        judge_cost=trial.judge_cost,
        restarts=msgspec.to_builtins(trial.restarts) or None,
        inconsistencies=msgspec.to_builtins(trial.inconsistencies) or None,
        discarded_cost=trial.discarded_cost,
        refused=trial.refused,
        secrets_removed=trial.secrets_removed,
    )


def trial_record(trial: Trajectory, index: int = 0) -> dict[str, Any]:
    """What a trial's own fields say, with stand-ins for the rest of what the reference requires."""
    verdicts = [
        {"nl_assertion": verdict.nl_assertion, "met": verdict.met, "justification": verdict.justification or ""}
        for verdict in trial.verdicts
    ]
    reward = {"reward": trial.claimed_reward, "nl_assertions": verdicts or None, "reward_basis": None}
    messages = [
        each | {"turn_idx": StandIn(each["turn_idx"]), "timestamp": each["timestamp"] or StandIn(None)}
        for each in messages_as_tau2(trial.messages)
    ]
    return {
        "id": StandIn(str(uuid.uuid5(uuid.NAMESPACE_OID, f"{index}/{trial.task_id}/{trial.trial}/{trial.started}"))),
        "task_id": trial.task_id,
        "trial": trial.trial,
        "seed": trial.seed,
        "timestamp": StandIn(trial.started or ""),
        "start_time": trial.started or "",
        "end_time": StandIn(next((each.timestamp for each in reversed(trial.messages) if each.timestamp), "")),
        "duration": trial.seconds or 0.0,
        "termination_reason": trial.ending if trial.ending in KNOWN_ENDINGS else "agent_error",
        "agent_cost": trial.agent_cost,
        "user_cost": trial.user_cost,
        "reward_info": None if trial.claimed_reward is None else reward,
        "messages": messages,
        "policy": trial.policy or StandIn(None),
        "info": _notes(trial) or None,
    }


def messages_as_tau2(messages: list[Message]) -> Iterator[dict[str, Any]]:
    side = "assistant"
    for turn, message in enumerate(messages):
        entry = {"role": message.role, "content": message.content, "turn_idx": turn, "timestamp": message.timestamp}
        if message.role == "tool":
            yield entry | {"id": message.call_id, "requestor": side, "error": message.error}
            continue
        side = "user" if message.role == "user" else "assistant"
        calls = [msgspec.structs.asdict(call) | {"requestor": side} for call in message.calls]
        yield entry | {
            "tool_calls": calls or None,
            "cost": message.cost,
            "usage": _present(prompt_tokens=message.prompt_tokens, completion_tokens=message.completion_tokens) or None,
            "generation_time_seconds": message.seconds,
            "raw_data": _present(reasoning_content=message.reasoning, written=message.written) or None,
        }


def record_2024(trial: Trajectory, task: Task | None, header: dict[str, Any] | None = None) -> dict[str, Any]:
    """A trial in τ-bench's format. That has no place for a run's `header` or a failure's kind, so `info` gets them."""
    is_evident = trial.ending in (*SCORING_ENDINGS, "max_steps", "infrastructure_error")
    info = _notes(trial) | _present(
        user_cost=trial.user_cost,
        tauboard_agent_cost=trial.agent_cost,
        tauboard_ending=None if is_evident else trial.ending,
        tauboard_run=header,
    )
    if trial.ending in INFRASTRUCTURE_ENDINGS:
        info.setdefault("error", "")
    if task:
        info["task"] = {
            "user_id": StandIn(""),
            "actions": [{"name": action.name, "kwargs": action.arguments} for action in task.actions],
            "instruction": str(task.user_scenario.instructions),
            "outputs": task.criteria.communicate_info or [],
        }
    in_text = any(message.written is not None for message in trial.messages)
    return {
        "task_id": int(trial.task_id) if trial.task_id.isdecimal() else trial.task_id,
        "reward": trial.claimed_reward or 0.0,
        "info": info,
        "traj": [_message_2024(message, in_text=in_text) for message in trial.messages],
        "trial": trial.trial,
    }


def _message_2024(message: Message, *, in_text: bool) -> dict[str, Any]:
    if message.role == "tool" and in_text:
        return {"role": "user", "content": f"{API_OUTPUT}{message.content}"}
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.content}
    if message.written is not None:
        return {"role": message.role, "content": message.written}
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": json.dumps(call.arguments)}}
        for call in message.calls
    ]
    return {"role": message.role, "content": message.content} | _present(
        tool_calls=calls or None, reasoning_content=message.reasoning
    )
