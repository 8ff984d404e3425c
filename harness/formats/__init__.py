"""Reads results files of every form that people have into `Results`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from harness.formats import tau2, tau_bench
from harness.formats.containers import Document, documents
from harness.formats.parsing import NotResultsError, parse
from harness.limits import UnreadableError
from harness.trajectory import Results


class Refusal(NamedTuple):
    name: str
    reason: str


class _Probe(msgspec.Struct):
    traj: msgspec.Raw = msgspec.Raw()


def read(path: Path, *, domain: str | None = None, name: str | None = None) -> Iterator[Results | Refusal]:
    """Each run in a file, archive or folder. `domain` is for runs that do not name theirs.

    Other JSON that lies among runs is passed over. Reading a run's trials may still raise `UnreadableError`.
    """
    name = name or str(path)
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


def _read(document: Document, domain: str | None) -> Results:
    top = parse(document.load())
    if isinstance(top, list) and any(_is_2024(entry) for entry in top[:20]):
        return tau_bench.read(document.name, top, domain)
    return tau2.read(document, top, domain)


def _is_2024(entry: msgspec.Raw) -> bool:
    try:
        return bool(msgspec.json.decode(entry, type=_Probe).traj)
    except msgspec.DecodeError:
        return False
