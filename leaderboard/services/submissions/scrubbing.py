"""Makes a copy of an uploaded file that gives the same runs, and holds none of its sender's keys.

Each run in it is an export, which is scrubbed like a stored run.
"""

import gzip
import json
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from harness.claims import filings
from harness.results import formats
from harness.results.formats import PassedOver, Refusal
from harness.results.formats.export import export
from harness.results.limits import ASK_FOR_DOMAIN, ASK_FOR_EDITION, UnreadableError
from harness.results.secrets import Scrubber
from harness.results.trajectory import UNKNOWN_DOMAIN, Results

#: A file's name, from the upload's down, and its content in pieces.
_Member = tuple[str, Iterable[bytes]]


class SentFile(NamedTuple):
    path: Path
    name: str
    #: As its sender gave them, for runs that do not show theirs.
    domain: str
    edition: str


class ScrubbedCopy(NamedTuple):
    #: Beside the original. None if no run could be read.
    path: Path | None
    #: The files that it lacks, with why.
    refusals: list[Refusal]
    passed_over: list[PassedOver]


def of_whole(sent: SentFile) -> ScrubbedCopy:
    """A copy of every run in the file, and of each submission.json beside them."""
    filed, refusals = filings.find({sent.name: sent.path})
    asking: list[Refusal] = []
    passed_over: list[PassedOver] = []

    def runs() -> Iterator[Results]:
        given = {"name": sent.name, "domain": sent.domain, "edition": sent.edition}
        for found in formats.read(sent.path, keep=True, on_passed_over=passed_over.append, **given):
            if isinstance(found, Refusal):
                (asking if found.reason.endswith((ASK_FOR_DOMAIN, ASK_FOR_EDITION)) else refusals).append(found)
            else:
                yield found
        yield from _as_given(sent, asking, refusals)

    statements = (
        (each.name, [Scrubber().text(each.content.decode(json.detect_encoding(each.content))).encode()])
        for each in filed
    )
    path = _write(sent, chain(statements, ((run.name, export(run)) for run in runs())), refusals)
    return ScrubbedCopy(path, refusals, passed_over)


def of_unsettled(sent: SentFile, asking: list[Refusal]) -> Path | None:
    """A copy of the runs that were refused for want of a domain or an edition, unless one cannot be read."""
    lost: list[Refusal] = []
    path = _write(sent, ((run.name, export(run)) for run in _as_given(sent, asking, lost)), lost)
    return None if lost else path


def _as_given(sent: SentFile, asking: list[Refusal], lost: list[Refusal]) -> Iterator[Results]:
    """Each as its file gives it, without the domain or the tasks that reading it had to assume."""
    for ask, domain in ((ASK_FOR_DOMAIN, UNKNOWN_DOMAIN), (ASK_FOR_EDITION, sent.domain)):
        names = {name for name, reason in asking if reason.endswith(ask)}
        for found in formats.read(sent.path, name=sent.name, domain=domain, keep=True) if names else ():
            if found.name not in names:
                continue
            if isinstance(found, Refusal):
                lost.append(found)
                continue
            settings, tasks = found.settings, [] if found.settings.tasks_inferred else found.tasks
            named = "" if settings.domain == UNKNOWN_DOMAIN else settings.domain
            yield replace(found, settings=replace(settings, domain=named, tasks_inferred=False), tasks=tasks)


def _write(sent: SentFile, members: Iterable[_Member], lost: list[Refusal]) -> Path | None:
    """A lone run is gzipped, and any others are zipped, so that each keeps its name."""
    copy, part = sent.path.with_name("scrubbed.zip"), sent.path.with_name("scrubbed.gz")
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in members:
            try:
                # Apart, since a fault may show only at a run's last trial.
                with gzip.open(part, "wb", compresslevel=1) as packed:
                    packed.writelines(pieces)
            except UnreadableError as error:
                lost.append(Refusal(name, str(error)))
                continue
            if name == sent.name:
                return part
            inner = name.removeprefix(sent.name).lstrip("/")
            with gzip.open(part) as source, archive.open(inner, "w", force_zip64=True) as member:
                shutil.copyfileobj(source, member)
        return copy if archive.namelist() else None
