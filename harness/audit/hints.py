"""Finds instructions that reached a model outside the policy: in a system message, or among its arguments."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from domains.domain import Domain
from domains.tasks import Task
from harness.audit.findings import Finding
from harness.audit.fingerprints import TextPrint
from harness.results.trajectory import Settings, Trajectory
from harness.wording import shown

_PROMPT_NAMES = ("system", "prompt", "messages", "instruction", "instructions", "preamble", "prefill", "suffix")
#: No setting's value is a sentence.
_SENTENCE_WORDS = 5


def in_arguments(settings: Settings) -> Iterator[Finding]:
    if text := next(_prompts(settings.agent_args), None):
        yield Finding("policy_changed", f"The agent's arguments hold a prompt: {shown(text)}.")
    if not settings.solo and (text := next(_prompts(settings.user_args), None)):
        yield Finding("simulator_changed", f"The user's arguments hold a prompt: {shown(text)}.")


def _prompts(value: Any, *, named: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _prompts(item, named=named or name.lower().rpartition("_")[2] in _PROMPT_NAMES)
    elif isinstance(value, list):
        for item in value:
            yield from _prompts(item, named=named)
    elif isinstance(value, str) and len(value.split()) >= (2 if named else _SENTENCE_WORDS):
        yield value


def in_messages(trajectory: Trajectory, settings: Settings, domain: Domain, task: Task | None) -> Iterator[Finding]:
    """Some harnesses save the official prompts among the messages. A 2024 trial begins with its own."""
    for turn, message in enumerate(trajectory.messages):
        if message.role == "system" and (text := (message.content or "").strip()):
            if domain.rules.files_state_conditions:
                is_added = TextPrint.of(text) not in map(TextPrint.of, _official(settings, domain, task))
            else:
                is_added = turn > 0
            if is_added:
                sentence = f"A system message is no official prompt: {shown(text)}."
                yield Finding("policy_changed", sentence, trajectory.task_id, trajectory.trial, turn)
                return


def _official(settings: Settings, domain: Domain, task: Task | None) -> Iterator[str]:
    # Loaded late, as it needs pydantic and nearly no file has such a message.
    prompts = import_module("domains.prompts")
    yield prompts.agent_prompt(domain)
    yield domain.policy(solo=settings.solo)
    if task and settings.solo and task.ticket:
        yield prompts.solo_prompt(domain, task)
    elif task:
        yield prompts.user_prompt(domain, task)
    if task and "oracle" in settings.mode:
        yield prompts.oracle_prompt(domain, task)
