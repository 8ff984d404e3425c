"""Reads a run's settings from the header of a τ²-bench results file."""

from typing import Any

from msgspec import Raw, Struct

from harness.results.formats.parsing import (
    Fields,
    decode,
)
from harness.results.formats.trials import ReadOptions, amount, count, text
from harness.results.labels import labels_in_file
from harness.results.limits import check_nesting
from harness.results.secrets import Scrubber
from harness.results.trajectory import Settings

MAX_NAME_LENGTH = 200


class Participant(Struct):
    implementation: str | None = None
    llm: str | None = None
    llm_args: dict[str, Any] | None = None
    global_simulation_guidelines: str | None = None
    persona_config: dict[str, Any] | None = None


class EnvironmentInfo(Struct):
    domain_name: str | None = None
    policy: str | None = None


class Info(Struct):
    git_commit: Any = None
    num_trials: int | None = None
    max_steps: int | None = None
    max_errors: int | None = None
    seed: Any = None
    agent_info: Participant | None = None
    user_info: Participant | None = None
    environment_info: EnvironmentInfo | None = None
    audio_native_config: Any = None
    speech_complexity: Any = None
    retrieval_config: Any = None
    retrieval_config_kwargs: Any = None
    # Written by Tauboard's own export.
    edition: Any = None
    timeout: Any = None
    max_retries: Any = None
    retry_delay: Any = None
    enforce_communication_protocol: Any = None
    send_reasoning: Any = None
    agent_prompt: Any = None
    tasks_inferred: Any = None
    secrets_removed: Any = None
    voice: Any = None
    tauboard_labels: Any = None


def info_in(header: Fields) -> Info:
    nullable: Any = Info | None
    return (decode(header.info, nullable, "$.info") if header.info else None) or Info()


def settings_in(header: Fields, reading: ReadOptions, scrubber: Scrubber) -> Settings:
    info = info_in(header)
    agent, user = info.agent_info or Participant(), info.user_info or Participant()
    environment = info.environment_info or EnvironmentInfo()
    given = [agent.llm_args or {}, user.llm_args or {}, user.persona_config or {}]
    given.append(info.retrieval_config_kwargs if isinstance(info.retrieval_config_kwargs, dict) else {})
    check_nesting(given)
    agent_args, user_args, persona, retrieval_options = clean = scrubber.arguments(given)

    def name(value: Any, fallback: Raw | None = None) -> str | None:
        found = text(value) or (text(decode(fallback, object, "$")) if fallback else None)
        return found and scrubber.name(found[:MAX_NAME_LENGTH])

    labels = labels_in_file(info.tauboard_labels)
    return Settings(
        domain=name(environment.domain_name, header.domain) or reading.domain or "",
        edition=name(info.edition),
        agent=name(agent.implementation, header.agent),
        agent_llm=name(agent.llm, header.model),
        agent_args=agent_args,
        agent_prompt=text(info.agent_prompt) or None,
        user=name(user.implementation),
        user_llm=name(user.llm),
        user_args=user_args,
        user_persona=persona,
        max_steps=count(info.max_steps) or None,
        max_errors=count(info.max_errors) or None,
        num_trials=count(info.num_trials) or None,
        seed=count(info.seed),
        timeout=amount(info.timeout) or None,
        max_retries=count(info.max_retries),
        retry_delay=amount(info.retry_delay),
        enforce_communication_protocol=info.enforce_communication_protocol is True,
        send_reasoning=info.send_reasoning if isinstance(info.send_reasoning, bool) else None,
        retrieval_config=name(info.retrieval_config),
        retrieval_options=retrieval_options,
        policy=environment.policy or None,
        guidelines=user.global_simulation_guidelines or None,
        commit=name(info.git_commit),
        timestamp=name(None, header.timestamp),
        voice=bool(info.audio_native_config or info.voice),
        name=labels.name or None,
        tags=dict(labels.tags),
        custom=labels.custom,
        tasks_inferred=bool(info.tasks_inferred),
        secrets_removed=clean != given or bool(info.secrets_removed),
    )
