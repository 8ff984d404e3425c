"""The operator's way in: files, folders and URLs are verified, stored and published."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from domains import web
from harness.claims import filings
from harness.claims.filings import FiledClaim, FiledRun, Filing
from harness.claims.official import OfficialSubmission
from harness.results import formats
from harness.results.formats import PassedOver, Refusal
from harness.results.formats.containers import abridged
from harness.results.labels import LabelError, RunLabels
from harness.results.limits import MAX_UNPACKED_BYTES, UnreadableError
from harness.results.trajectory import Results
from leaderboard.models import Run
from leaderboard.services.claims.imports import publish_filing
from leaderboard.services.runs import labelling
from leaderboard.services.runs.publishing import publish
from leaderboard.services.runs.storing import audit_run, create_run
from leaderboard.services.site.scratch import scratch_folder
from leaderboard.services.submissions.labels import official_fields

#: Given a run's name and its number of trials, it gives the function to call after each trial.
ProgressMeter = Callable[[str, int], AbstractContextManager[Callable[[], None]]]


class Labels(NamedTuple):
    """What the operator says of the runs, where their files do not."""

    model: str = ""
    organisation: str = ""
    user_model: str = ""
    domain: str = ""
    edition: str = ""
    of_run: RunLabels = RunLabels()


class Imported(NamedTuple):
    run: Run
    is_new: bool

    def __str__(self) -> str:
        run = self.run
        score = f", pass^1 {run.pass_k['1']:.1%}" if run.pass_k else ""
        repeat = "" if self.is_new else ", already stored"
        return f"Run {run.pk}: {run}, {run.status}{score} ({run.file_name}{repeat})"


ImportOutcome = Imported | FiledClaim | Refusal | PassedOver


def import_sources(sources: Sequence[str], labels: Labels, progress: ProgressMeter) -> Iterator[ImportOutcome]:
    """Imports the runs at these paths and addresses.

    The paths are read together, since a submission.json among them speaks for the runs beside it.
    """
    addresses = [source for source in sources if urlsplit(source).scheme in ("http", "https")]
    paths = {source: Path(source) for source in sources if source not in addresses}
    yield from _import_paths(paths, labels, progress)
    for source in addresses:
        yield from _import_address(source, labels, progress)


def _import_address(source: str, labels: Labels, progress: ProgressMeter) -> Iterator[ImportOutcome]:
    # The query and the credentials of a signed address are secrets.
    name = urlsplit(source).path.rpartition("/")[2] or "download"
    with scratch_folder() as folder, (folder / "download").open("wb") as copy:
        try:
            with web.opened(source) as response:
                copy.writelines(takewhile(lambda _: copy.tell() <= MAX_UNPACKED_BYTES, web.chunks(response)))
            copy.flush()
        except OSError as error:
            yield Refusal(name, f"It cannot be downloaded ({error}).")
            return
        yield from _import_paths({name: Path(copy.name)}, labels, progress)


def _import_paths(paths: Mapping[str, Path], labels: Labels, progress: ProgressMeter) -> Iterator[ImportOutcome]:
    filed, refusals = filings.find(paths)
    yield from refusals
    stored: dict[str, Run] = {}
    passed_over: list[PassedOver] = []
    for name, path in filings.with_runs(paths).items():
        for found in formats.read(
            path, name=name, domain=labels.domain, edition=labels.edition, keep=True, on_passed_over=passed_over.append
        ):
            if isinstance(found, Refusal):
                yield found
                continue
            try:
                imported = import_run(found, labels, filings.nearest(filed, found.name), progress)
            except (UnreadableError, LabelError) as error:
                yield Refusal(found.name, str(error))
            else:
                stored[found.name] = imported.run
                yield imported
    for filing in filed:
        yield from publish_filing(filing, stored, model=labels.model)
    yield from abridged(passed_over)


def import_run(
    results: Results,
    labels: Labels,
    filing: Filing | None,
    progress: ProgressMeter,
    is_settled: Callable[[Run], bool] = lambda _: False,
) -> Imported:
    """Audits, stores and publishes a run.

    A run that is stored already takes the labels and is published, unless it `is_settled`. Raises `UnreadableError` and
    `LabelError`.
    """
    if filing:
        filing.mark(results.settings)
    in_file = results.settings = labels.of_run.over(results.settings)
    with progress(results.name, len(results.trials)) as advance:
        audited = audit_run(results, progress=advance)
    # The operator's folders are not for the public.
    audited.report.file = Path(results.name).name
    if filing:
        filing.runs.append(FiledRun(results.name, audited.report, results.settings))
        labels = with_official(labels, filing.submission)
    unnamed = "" if results.settings.agent_llm else f"Unnamed model ({audited.report.file})"
    run, is_new = create_run(Run(origin=Run.Origin.IMPORT, model_name=labels.model or unnamed), audited)
    if not is_new:
        if is_settled(run):
            return Imported(run, is_new)
        # What an earlier import gave the run stands, unless this one's flags say otherwise.
        labelling.label(run, labels.of_run._replace(custom=in_file.custom))
    run.model_name = labels.model or run.model_name
    run.organisation = labels.organisation or run.organisation
    if labels.user_model and run.has_user and not results.settings.user_llm:
        run.name_simulator(labels.user_model)
    run.save(update_fields=["organisation", "simulator", "user_model"])
    publish(run)
    return Imported(run, is_new)


def with_official(labels: Labels, official: OfficialSubmission) -> Labels:
    fields = official_fields(official)
    return labels._replace(
        model=labels.model or fields["model_name"],
        organisation=labels.organisation or fields["organisation"],
        user_model=labels.user_model or fields["user_model"],
    )
