"""Reads results files of every form that people have into `Results`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness.results.formats import tau2, tau_bench
from harness.results.formats.containers import Document, as_text, documents
from harness.results.formats.parsing import NotResultsError, fields_of, standard_json, trial_entries
from harness.results.limits import UnreadableError, within_memory
from harness.results.trajectory import Results


class Refusal(NamedTuple):
    name: str
    reason: str


def read(path: Path, *, domain: str | None = None, name: str | None = None) -> Iterator[Results | Refusal]:
    """Each run in a file, archive or folder. `domain` is for runs that do not name theirs.

    Other JSON that lies among runs is passed over. Reading a run's trials may still raise `UnreadableError`.
    """
    name = as_text(name or str(path))
    strays, found = [], False
    try:
        for document in documents(path, name):
            try:
                item: Results | Refusal = _read(document, domain)
            except NotResultsError as error:
                strays.append(Refusal(document.name, str(error)))
                continue
            except UnreadableError as error:
                item = Refusal(document.name, str(error))
            found = True
            yield item
            del item
    except UnreadableError as error:
        yield Refusal(name, str(error))
        return
    if not found:
        yield strays[0] if len(strays) == 1 else Refusal(name, "It holds no results file (.json or .json.gz).")


@within_memory()
def _read(document: Document, domain: str | None) -> Results:
    data = standard_json(document.load())
    if re.match(rb"\s*{", data):
        return tau2.read_object(document, data, domain)
    if not re.match(rb"\s*\[", data):
        raise NotResultsError("its JSON is neither an object nor a list")
    entries = trial_entries(data, "$")
    samples = [fields_of(entry) for entry in entries[:20]]
    if any(sample.traj for sample in samples):
        return tau_bench.read(document.name, entries, domain)
    if any(sample.messages or sample.ticks for sample in samples):
        return tau2.read_list(document.name, entries, domain)
    raise NotResultsError("it is a list, but not of trials" if entries else "it is an empty list")
