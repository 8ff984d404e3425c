"""Reads a τ²-bench results file of any version: its header and tasks here, its trials in `simulation`."""

from collections import defaultdict
from functools import partial
from pathlib import PurePath
from typing import Any

from msgspec import Raw, Struct, json
from msgspec.structs import replace

from domains import registry
from domains.tasks import Action, Assertion, Check, Criteria, Task
from harness.results.formats.chat_form import in_reference_form
from harness.results.formats.containers import Document, Loader, PassedOver
from harness.results.formats.export import header_as_sent, trial_as_sent, trial_record
from harness.results.formats.keeping import keep_header, keep_trial
from harness.results.formats.parsing import (
    Fields,
    Sources,
    WrongTypeError,
    decode,
    fields_in,
    fields_of,
    in_list,
    trial_entries,
)
from harness.results.formats.simulation import read_simulation
from harness.results.formats.task_files import check_task, tasks_in
from harness.results.formats.trials import Reading, Trials, amount, count, decode_trial, text
from harness.results.formats.voice_settings import voice_settings
from harness.results.labels import labels_in_file
from harness.results.limits import ASK_FOR_DOMAIN, MAX_TRIALS, LimitError, UnreadableError, check_count, check_nesting
from harness.results.secrets import Scrubber
from harness.results.trajectory import UNKNOWN_DOMAIN, Results, Settings

MAX_NAME_LENGTH = 200
_TELLING_TRIALS = 10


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


def read_object(document: Document, header: Fields, data: bytes, reading: Reading) -> Results:
    whole = data if header.simulations or document.parts else b""
    return _read(document.name, header, _sources(document, header, data, reading), reading, whole)


def read_list(name: str, entries: list[Raw], reading: Reading) -> Results:
    return _read(name, Fields(), in_list(entries, "$"), reading)


def read_found(name: str, header: bytes, sources: Sources, reading: Reading) -> Results:
    """Reads trials that another harness wrapped. What its wrappers leave unsaid is taken from the trials themselves."""
    fields = fields_of(header)
    if not reading.domain and not settings_in(fields, reading, Scrubber()).domain:
        reading = reading._replace(domain=_domain_of(reading.whole(sources)))
    results = _read(name, fields, sources, reading, header)
    if not results.settings.policy and not results.settings.solo:
        results.settings.policy = results.trials[0].policy
    return results


def with_ticks_read(results: Results) -> Results:
    """A voice run that was stored before ticks were graded, read again from those that it kept. Any other as it is."""
    if not results.settings.voice or results.settings.speech:
        return results
    if not any("ticks" in fields_in(trial.kept or b"{}") for trial in results.trials):
        return results
    unnamed = "" if results.settings.domain == UNKNOWN_DOMAIN else results.settings.domain
    header = json.encode(header_as_sent(replace(results, settings=replace(results.settings, domain=unnamed))))

    def load(index: int) -> bytes:
        return json.encode(trial_as_sent(results.trials[index], index))

    sources: Sources = [(f"$.simulations[{index}]", partial(load, index)) for index in range(len(results.trials))]
    return _read(results.name, fields_of(header), sources, Reading(None, None, True, lambda _: None), header)


def _domain_of(sources: Sources) -> str | None:
    """The one domain that has every tool which the trials called with success, and most of the rest."""
    called: set[str] = set()
    tried: set[str] = set()
    for trial in Trials(sources, partial(read_simulation, scrubber=Scrubber(), policy=None), None, in_reference_form):
        names = {call.id: call.name for message in trial.messages for call in message.calls}
        tried |= set(names.values())
        called |= {names[each.call_id] for each in trial.messages if each.call_id in names and not each.error}
    tools: dict[str, set[str]] = defaultdict(set)
    for domain in (each for name in registry.names() for each in registry.editions(name)):
        tools[domain.name] |= domain.agent_tools.tools.keys() | (domain.user_tools.tools if domain.user_tools else ())
    known = {name: len(tried & own) for name, own in tools.items() if called <= own}
    fitting = [name for name, number in known.items() if number == max(known.values())]
    return fitting[0] if len(fitting) == 1 else None


def _read(name: str, header: Fields, sources: Sources, reading: Reading, whole: bytes = b"") -> Results:
    scrubber = Scrubber()
    header = replace(header, info=reading.whole_field(header.info), tasks=reading.whole_field(header.tasks))
    outlines, sources = sources, reading.whole(sources)
    settings = settings_in(header, reading, scrubber)
    info: Info = _optional(header.info, Info, "$.info") or Info()
    settings.speech = voice_settings(sources, info.audio_native_config, info.speech_complexity)
    settings.voice = settings.voice or settings.speech is not None
    keep = partial(keep_trial, scrubber=scrubber, record=trial_record) if reading.keep else None
    read_trial = partial(
        read_simulation,
        scrubber=scrubber,
        policy=settings.policy,
        tick_seconds=settings.speech.tick_seconds if settings.speech else None,
    )
    trials = Trials(sources, read_trial, keep, in_reference_form)
    if not settings.domain and not settings.voice:
        raise UnreadableError(f"It does not name its domain. {ASK_FOR_DOMAIN}")
    settings.domain = settings.domain or _domain_of(sources[:_TELLING_TRIALS]) or UNKNOWN_DOMAIN
    replayable = bool(registry.editions(settings.domain)) and not settings.why_unreplayable
    # Another domain's tasks may have any shape, and are only shown.
    tasks = tasks_in(header.tasks, "$.tasks", strict=replayable) if header.tasks else []
    if replayable and not tasks:
        tasks, settings.tasks_inferred = _inferred_tasks(outlines), True
        if reading.edition and not settings.edition:
            # An edition alone would say that Tauboard played it.
            settings.edition, settings.send_reasoning = reading.edition, settings.sends_reasoning
    results = Results(name=name, settings=settings, tasks=tasks, trials=trials)
    # `info` is small, and may name a secret that must not show in a report either.
    if whole and (reading.keep or header.info):
        fields = fields_in(whole) if reading.keep else {"info": header.info}
        fields.pop("simulations", None)
        keep_header(results, {name: reading.whole_field(value) for name, value in fields.items()}, scrubber)
    return results


def _sources(document: Document, header: Fields, data: bytes, reading: Reading) -> Sources:
    if header.simulations and (entries := trial_entries(header.simulations, "$.simulations")):
        for name, _ in document.parts:
            beside = str(PurePath(document.name).parent / "simulations" / name)
            reading.on_passed_over(PassedOver(beside, "The results.json beside its folder holds its own trials."))
        return in_list(entries, "$.simulations")
    if document.parts:
        check_count(len(document.parts), MAX_TRIALS, "trials")
        return [(f"simulations/{name}: $", partial(_part, name, load)) for name, load in document.parts]
    if header.simulations:
        return []
    if header.messages or header.ticks:
        return [("$", lambda: data)]
    raise UnreadableError("It holds no trials. If its simulations/ folder belongs with it, zip the two together.")


def _part(name: str, load: Loader) -> bytes:
    """One file of the folder form."""
    try:
        return load()
    except LimitError:
        raise
    except UnreadableError as error:
        raise WrongTypeError(f"simulations/{name}: {error}".removesuffix(".")) from None


def _optional(raw: Raw, kind: Any, where: str) -> Any:
    return decode(raw, kind | None, where) if raw else None


def settings_in(header: Fields, reading: Reading, scrubber: Scrubber) -> Settings:
    info: Info = _optional(header.info, Info, "$.info") or Info()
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


class _ActionCheck(Struct):
    action: Action


class _AssertionCheck(Struct):
    env_assertion: Assertion


class _FactCheck(Struct):
    info: str


class _JudgeCheck(Struct):
    nl_assertion: str


class _Checks(Struct):
    reward_basis: list[Check] | None = None
    action_checks: list[_ActionCheck] | None = None
    env_assertions: list[_AssertionCheck] | None = None
    communicate_checks: list[_FactCheck] | None = None
    nl_assertions: list[_JudgeCheck] | None = None
    db_check: Any = None


class _Graded(Struct):
    task_id: str | int
    reward_info: _Checks | None = None


def _inferred_tasks(sources: Sources) -> list[Task]:
    """The tasks of a file that lacks them, rebuilt from the criteria that its graded trials record."""
    tasks: dict[str, Task] = {}
    for where, load in sources:
        try:
            graded = decode_trial(load(), _Graded, where)
        except WrongTypeError:
            continue
        task = tasks.setdefault(str(graded.task_id), Task(id=str(graded.task_id)))
        if (checks := graded.reward_info) and checks.db_check and checks.reward_basis:
            task.evaluation_criteria = Criteria(
                actions=[check.action for check in checks.action_checks or []],
                env_assertions=[check.env_assertion for check in checks.env_assertions or []],
                communicate_info=[check.info for check in checks.communicate_checks or []],
                nl_assertions=[check.nl_assertion for check in checks.nl_assertions or []],
                reward_basis=checks.reward_basis,
            )
            check_task(task)
    return list(tasks.values())
