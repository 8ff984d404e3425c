"""The operator's way in: files, folders and URLs are verified, stored and published."""

import urllib.request
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from harness.results import formats
from harness.results.formats import PassedOver, Refusal
from harness.results.formats.containers import abridged
from harness.results.limits import MAX_UNPACKED_BYTES, UnreadableError
from harness.results.trajectory import Results
from leaderboard.models import Run
from leaderboard.services.runs.publishing import publish
from leaderboard.services.runs.storing import audit_run, create_run
from leaderboard.services.site.scratch import scratch_folder

#: Given a run's name and its number of trials, it gives the function to call after each trial.
ProgressMeter = Callable[[str, int], AbstractContextManager[Callable[[], None]]]


class Labels(NamedTuple):
    """What the operator says of the runs, where their files do not."""

    model: str = ""
    organisation: str = ""
    user_model: str = ""
    domain: str = ""
    edition: str = ""


class Imported(NamedTuple):
    run: Run
    is_new: bool


ImportOutcome = Imported | Refusal | PassedOver


def import_source(source: str, labels: Labels, progress: ProgressMeter) -> Iterator[ImportOutcome]:
    address = urlsplit(source)
    if address.scheme not in ("http", "https"):
        yield from _import_path(Path(source), source, labels, progress)
        return
    # The query and the credentials of a signed address are secrets.
    name = address.path.rpartition("/")[2] or "download"
    with scratch_folder() as folder, (folder / "download").open("wb") as copy:
        try:
            with urllib.request.urlopen(source, timeout=60) as response:
                while copy.tell() <= MAX_UNPACKED_BYTES and (chunk := response.read(2**20)):
                    copy.write(chunk)
            copy.flush()
        except (OSError, ValueError) as error:
            yield Refusal(name, f"It cannot be downloaded ({error}).")
            return
        yield from _import_path(Path(copy.name), name, labels, progress)


def _import_path(path: Path, name: str, labels: Labels, progress: ProgressMeter) -> Iterator[ImportOutcome]:
    passed_over: list[PassedOver] = []
    for found in formats.read(
        path, name=name, domain=labels.domain, edition=labels.edition, keep=True, on_passed_over=passed_over.append
    ):
        try:
            yield found if isinstance(found, Refusal) else _import_run(found, labels, progress)
        except UnreadableError as error:
            yield Refusal(found.name, str(error))
    yield from abridged(passed_over)


def _import_run(results: Results, labels: Labels, progress: ProgressMeter) -> Imported:
    with progress(results.name, len(results.trials)) as advance:
        audited = audit_run(results, progress=advance)
    # The operator's folders are not for the public.
    audited.report.file = Path(results.name).name
    unnamed = "" if results.settings.agent_llm else f"Unnamed model ({audited.report.file})"
    run = Run(
        origin=Run.Origin.IMPORT,
        model_name=labels.model or unnamed,
        organisation=labels.organisation,
    )
    if not results.settings.user_llm:
        run.name_simulator(labels.user_model)
    run, is_new = create_run(run, audited)
    run.model_name = labels.model or run.model_name
    publish(run)
    return Imported(run, is_new)
