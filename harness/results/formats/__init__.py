"""Reads results files of every form that people have into `Results`."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Raw

from harness.results.formats import kinds, tau2, tau_bench, wrapped
from harness.results.formats.containers import Document, NotResultsError, PassedOver, as_text, documents
from harness.results.formats.parsing import (
    Fields,
    fields_of,
    in_list,
    in_utf8,
    is_json_lines,
    standard_json,
    trial_entries,
)
from harness.results.formats.shelving import Shelf
from harness.results.formats.trials import ReadOptions
from harness.results.formats.unpacking import Content
from harness.results.limits import UnreadableError, within_memory
from harness.results.trajectory import Results

__all__ = ["PassedOver", "Refusal", "read"]
#: A run's name, and what reads it.
_Pending = tuple[str, Callable[[], Results]]


class Refusal(NamedTuple):
    name: str
    reason: str


def read(
    path: Path,
    *,
    domain: str | None = None,
    edition: str | None = None,
    name: str | None = None,
    keep: bool = False,
    on_passed_over: Callable[[PassedOver], None] = lambda _: None,
) -> Iterator[Results | Refusal]:
    """Each run in a file, archive or folder. `domain` and `edition` are for runs that do not show theirs.

    With `keep`, a run also carries the fields that Tauboard does not read, for storing or exporting it.
    `on_passed_over` is given each file that holds no run. Reading a run's trials may still raise `UnreadableError`.
    """
    name, found = as_text(name or str(path)), False
    reading = ReadOptions(domain or None, edition or None, keep, on_passed_over)
    try:
        for document in documents(path, name):
            if isinstance(document, PassedOver):
                on_passed_over(document)
            elif not document.is_submission:
                for item in _runs_in(document, reading, is_alone=document.name == name):
                    found = True
                    yield item
                    del item
    except UnreadableError as error:
        yield Refusal(name, str(error))
        return
    if not found:
        yield Refusal(name, f"It holds no results file. {kinds.WHAT_TO_SEND}")


def _runs_in(document: Document, reading: ReadOptions, *, is_alone: bool) -> Iterator[Results | Refusal]:
    try:
        pending = _pending(document, reading)
    except UnreadableError as error:
        if isinstance(error, NotResultsError) and not is_alone:
            reading.on_passed_over(PassedOver(document.name, error.brief))
        else:
            yield Refusal(document.name, str(error))
        return
    for name, read_run in pending:
        try:
            with within_memory():
                item: Results | Refusal = read_run()
        except UnreadableError as error:
            item = Refusal(name, str(error))
        yield item
        del item


@within_memory()
def _pending(document: Document, reading: ReadOptions) -> list[_Pending]:
    data, shelf = _loaded(document)
    name, search, reading = document.name, wrapped.TrialFinder(), reading._replace(shelf=shelf)
    if is_json_lines(data):
        search.in_lines(data)
        return _found(name, search, reading, "none of its lines is a trial")
    # A log may begin with a bracket too.
    if not document.is_named_json and not re.match(rb'\s*(\[\s*)?{\s*"', data):
        raise NotResultsError("it is plain text" if data.strip() else "it is empty")
    is_object = bool(re.match(rb"\s*{", data))
    # Finding any field proves the JSON sound, which spares the usual file a pass.
    header = fields_of(data) if is_object else Fields()
    if not header.simulations:
        data = standard_json(data, shelf.unfolded) if shelf else standard_json(data)
        header = fields_of(data) if is_object else header
    direct = _as_object(document, header, data, reading) if is_object else _as_list(name, data, reading)
    if not direct.is_sure:
        search.in_value(Raw(data.lstrip()), "$", [])
    if direct.read and not search.runs:
        return [(name, direct.read)]
    return _found(name, search, reading, direct.why_none)


def _loaded(document: Document) -> tuple[bytes, Shelf | None]:
    """A small document whole. Of a large one, its outline and what holds the rest."""
    content = document.load
    whole = content.if_small() if isinstance(content, Content) else content()
    if whole is not None or not isinstance(content, Content):
        return in_utf8(whole or b""), None
    shelf = Shelf()
    # In UTF-16 no dialogue is found, and the outline is the whole.
    return in_utf8(shelf.outline(content.blocks())), shelf


class _Direct(NamedTuple):
    """A document taken as the reference's own. Unless that is sure, it is first searched for wrapped trials."""

    read: Callable[[], Results] | None = None
    is_sure: bool = False
    why_none: str = ""


def _as_object(document: Document, header: Fields, data: bytes, reading: ReadOptions) -> _Direct:
    read_run = partial(tau2.read_object, document, header, data, reading)
    if header.simulations and not header.info and bytes(memoryview(header.simulations)[:1]) == b"[":
        are_bare = _are_bare(_samples(trial_entries(header.simulations, "$.simulations")))
        is_wrapper = not header.domain and any(
            fields_of(each).domain for each in (header.config, header.metadata) if each
        )
        return _Direct(read_run, is_sure=are_bare and not is_wrapper)
    if header.simulations or document.parts or header.messages or header.ticks:
        return _Direct(read_run, is_sure=True)
    if header.info and header.tasks:
        return _Direct(read_run)
    return _Direct(
        why_none="it is a submission.json, with no transcripts" if header.model_name else "it has no `simulations`"
    )


def _as_list(name: str, data: bytes, reading: ReadOptions) -> _Direct:
    entries = trial_entries(data, "$")
    samples = _samples(entries)
    if any(sample.traj for sample in samples):
        return _Direct(partial(tau_bench.read, name, in_list(entries, "$"), reading), is_sure=True)
    if not _are_bare(samples):
        return _Direct(why_none="it is a list, but not of trials" if entries else "it is an empty list")
    named = {bytes(sample.domain) for sample in samples} - {b"", f'"{reading.domain}"'.encode()}
    return _Direct(partial(tau2.read_list, name, entries, reading), is_sure=not named and not samples[0].tasks)


def _samples(entries: list[Raw]) -> list[Fields]:
    return [fields_of(entry) for entry in entries[:20]]


def _are_bare(samples: list[Fields]) -> bool:
    """Dialogues that were saved as strings are left to the search for wrapped trials."""
    return any(
        each and bytes(memoryview(each)[:1]) != b'"' for sample in samples for each in (sample.messages, sample.ticks)
    )


def _found(name: str, search: wrapped.TrialFinder, reading: ReadOptions, why_none: str) -> list[_Pending]:
    runs = list(search.runs.values())
    if not runs:
        raise NotResultsError(why_none)
    domains = [str(run.settings.get("domain", ""))[:50] for run in runs]
    labels = domains if all(domains) and len(set(domains)) == len(runs) else range(1, len(runs) + 1)
    names = [f"{name}#{label}" for label in labels] if len(runs) > 1 else [name]
    return [(each, partial(_read_found, each, run, reading)) for each, run in zip(names, runs, strict=True)]


def _read_found(name: str, run: wrapped.FoundRun, reading: ReadOptions) -> Results:
    if run.whole:
        data = bytes(run.whole)
        return tau2.read_object(Document(name, bytes), fields_of(data), data, reading)
    if run.is_2024:
        return tau_bench.read(name, run.sources, reading._replace(domain=run.settings.get("domain", reading.domain)))
    return tau2.read_found(name, run.header(), run.sources, reading)
