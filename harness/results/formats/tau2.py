"""Reads a τ²-bench results file of any version: its settings with `tau2_settings`, its trials with `simulation`."""

from collections import defaultdict
from functools import partial
from pathlib import PurePath

from msgspec import Raw, json
from msgspec.structs import replace

from domains import registry
from harness.results.formats.chat_form import in_reference_form
from harness.results.formats.containers import Document, Loader, PassedOver
from harness.results.formats.export import header_as_sent, trial_as_sent, trial_record
from harness.results.formats.keeping import keep_header, keep_trial
from harness.results.formats.parsing import (
    Fields,
    Sources,
    WrongTypeError,
    fields_in,
    fields_of,
    in_list,
    trial_entries,
)
from harness.results.formats.recorded_tasks import inferred_tasks
from harness.results.formats.simulation import read_simulation
from harness.results.formats.task_files import tasks_in
from harness.results.formats.tau2_settings import info_in, settings_in
from harness.results.formats.trials import ReadOptions, Trials
from harness.results.formats.voice_settings import voice_settings
from harness.results.limits import ASK_FOR_DOMAIN, MAX_TRIALS, LimitError, UnreadableError, check_count
from harness.results.secrets import Scrubber
from harness.results.trajectory import UNKNOWN_DOMAIN, Results

_TELLING_TRIALS = 10


def read_object(document: Document, header: Fields, data: bytes, reading: ReadOptions) -> Results:
    reading = reading._replace(in_parts=bool(document.parts))
    whole = data if header.simulations or document.parts else b""
    return _read(document.name, header, _sources(document, header, data, reading), reading, whole)


def read_list(name: str, entries: list[Raw], reading: ReadOptions) -> Results:
    return _read(name, Fields(), in_list(entries, "$"), reading)


def read_found(name: str, header: bytes, sources: Sources, reading: ReadOptions) -> Results:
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
    return _read(results.name, fields_of(header), sources, ReadOptions(None, None, True, lambda _: None), header)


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


def _read(name: str, header: Fields, sources: Sources, reading: ReadOptions, whole: bytes = b"") -> Results:
    scrubber = Scrubber()
    header = replace(header, info=reading.whole_field(header.info), tasks=reading.whole_field(header.tasks))
    outlines, sources = sources, reading.whole(sources)
    settings = settings_in(header, reading, scrubber)
    info = info_in(header)
    settings.speech = voice_settings(sources, info.audio_native_config, info.speech_complexity)
    settings.voice = settings.voice or settings.speech is not None
    keep = partial(keep_trial, scrubber=scrubber, record=trial_record) if reading.keep else None
    read_trial = partial(
        read_simulation,
        scrubber=scrubber,
        policy=settings.policy,
        tick_seconds=settings.speech.tick_seconds if settings.speech else None,
    )
    trials = Trials(sources, read_trial, keep, in_reference_form, in_parts=reading.in_parts)
    if not settings.domain and not settings.voice:
        raise UnreadableError(f"It does not name its domain. {ASK_FOR_DOMAIN}")
    settings.domain = settings.domain or _domain_of(sources[:_TELLING_TRIALS]) or UNKNOWN_DOMAIN
    replayable = bool(registry.editions(settings.domain)) and not settings.why_unreplayable
    # Another domain's tasks may have any shape, and are only shown.
    tasks = tasks_in(header.tasks, "$.tasks", strict=replayable) if header.tasks else []
    if replayable and not tasks:
        tasks, settings.tasks_inferred = inferred_tasks(outlines), True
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


def _sources(document: Document, header: Fields, data: bytes, reading: ReadOptions) -> Sources:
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
