"""Keeps the runs that were refused only for want of a domain or an edition, so that their sender can give it later.

The file itself may hold keys. What is kept is each run's export, which is scrubbed like a stored run.
"""

import gzip
import zipfile
from collections.abc import Iterator
from pathlib import Path

from django.core.files import File
from msgspec.structs import replace

from harness.results import formats
from harness.results.formats import Refusal
from harness.results.formats.export import export
from harness.results.limits import ASK_FOR_DOMAIN, ASK_FOR_EDITION, UnreadableError
from harness.results.trajectory import UNKNOWN_DOMAIN, Results
from leaderboard.models import Upload
from leaderboard.models.submissions import NEEDS_DOMAIN, NEEDS_EDITION
from leaderboard.services.submissions import spool


def in_site_terms(reason: str) -> str:
    return reason.replace(ASK_FOR_DOMAIN, NEEDS_DOMAIN).replace(ASK_FOR_EDITION, NEEDS_EDITION)


def names_in(refusals: list[Refusal]) -> set[str]:
    return {name for name, reason in refusals if reason.endswith((ASK_FOR_DOMAIN, ASK_FOR_EDITION))}


def keep(upload: Upload, path: Path, refusals: list[Refusal]) -> str:
    """Stores those runs of the file at `path`, and gives the copy's stored name, which is empty if there is none."""
    if not (names := names_in(refusals)):
        return ""
    copy, runs = path.with_name("scrubbed"), _runs(upload, path, refusals)
    try:
        if names == {upload.name}:
            with gzip.open(copy, "wb", compresslevel=1) as packed:
                packed.writelines(piece for run in runs for piece in export(run))
        else:
            with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for run in runs:
                    with archive.open(run.name.removeprefix(upload.name).lstrip("/"), "w", force_zip64=True) as member:
                        member.writelines(export(run))
    except UnreadableError:
        return ""
    with copy.open("rb") as file, spool.spooled([File(file)]) as [stored_name]:
        return stored_name


def _runs(upload: Upload, path: Path, refusals: list[Refusal]) -> Iterator[Results]:
    """Each as its file gives it, without the domain or the tasks that reading it had to assume."""
    for ask, domain in ((ASK_FOR_DOMAIN, UNKNOWN_DOMAIN), (ASK_FOR_EDITION, upload.domain)):
        names = {name for name, reason in refusals if reason.endswith(ask)}
        for found in formats.read(path, name=upload.name, domain=domain, keep=True) if names else ():
            if found.name not in names:
                continue
            if isinstance(found, Refusal):
                raise UnreadableError(found.reason)
            settings, tasks = found.settings, [] if found.settings.tasks_inferred else found.tasks
            named = "" if settings.domain == UNKNOWN_DOMAIN else settings.domain
            yield replace(found, settings=replace(settings, domain=named, tasks_inferred=False), tasks=tasks)
