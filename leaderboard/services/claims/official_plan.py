"""Works out what importing the official leaderboard would fetch. It writes nothing."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.claims import downloads, locations, official
from harness.claims.downloads import Download
from harness.claims.manifest import MANIFEST, Manifest
from harness.claims.mirrors import Mirror, TransferError
from harness.claims.official import OfficialSubmission
from harness.claims.statement import Statement
from harness.results.formats import Refusal
from harness.results.formats.containers import SUBMISSION
from harness.results.limits import UnreadableError
from leaderboard.models import OfficialRun
from leaderboard.services.runs.imports import ProgressMeter


class OfficialFilters(NamedTuple):
    """What is empty lets everything through."""

    #: Parts of an entry's or a model's name.
    models: Sequence[str] = ()
    domains: Sequence[str] = ()
    modality: str = ""
    claims_only: bool = False
    #: In bytes, for one run.
    largest: float | None = None
    #: The whole name of the one entry to read.
    entry: str = ""

    def admit(self, entry: str, submission: OfficialSubmission) -> bool:
        names = f"{entry}\n{submission.model_name}".casefold()
        is_named = not self.models or any(part.casefold() in names for part in self.models)
        return is_named and self.modality in ("", "voice" if submission.voice else "text")

    def admit_domain(self, domain: str) -> bool:
        return not self.domains or domain in self.domains


@dataclass
class ListedTranscripts:
    domain: str
    path: str
    #: None if the site has them, or they are too large.
    download: Download | None = None
    is_stored: bool = False


@dataclass
class PlannedEntry:
    name: str
    #: None if it cannot be read.
    submission: OfficialSubmission | None = None
    statements: list[Statement] = field(default_factory=list)
    transcripts: list[ListedTranscripts] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)

    @property
    def downloads(self) -> list[Download]:
        return [each.download for each in self.transcripts if each.download]


def plan(mirror: Mirror, filters: OfficialFilters, progress: ProgressMeter) -> list[PlannedEntry]:
    """The entries that fit the filters, and those that cannot be read.

    Raises `UnreadableError` if the manifest cannot be.
    """
    names = Manifest.read(mirror.read((MANIFEST,), official.MAX_BYTES)).entries
    if not names:
        raise UnreadableError(f"Its {MANIFEST} lists no submission.")
    names = [name for name in names if filters.entry in ("", name)]
    stamps: dict[str, set[str]] = defaultdict(set)
    for path, stamp in OfficialRun.objects.values_list("path", "stamp"):
        stamps[path].add(stamp)
    pool = ThreadPoolExecutor(downloads.CONNECTIONS)
    try:
        with progress("Reading the board", len(names)) as advance:
            entries = list(pool.map(lambda name: _entry(mirror, name, filters, stamps, advance), names))
    finally:
        pool.shutdown(cancel_futures=True)
    return [each for each in entries if each.statements or each.transcripts or each.refusals]


def _entry(
    mirror: Mirror, name: str, filters: OfficialFilters, stamps: Mapping[str, set[str]], advance: Callable[[], None]
) -> PlannedEntry:
    entry = PlannedEntry(name)
    try:
        submission = official.read(mirror.read((locations.step(name), SUBMISSION), official.MAX_BYTES))
    except UnreadableError as error:
        entry.refusals.append(Refusal(name, str(error)))
    else:
        if filters.admit(name, submission):
            entry.submission = submission
            linked = submission.linked(name, mirror.public_address)
            entry.statements = [each for each in linked if filters.admit_domain(each.domain)]
            for domain in filter(filters.admit_domain, () if filters.claims_only else submission.transcripts):
                try:
                    entry.transcripts.append(_listed(mirror, name, submission, domain, filters.largest, stamps))
                except UnreadableError as error:
                    entry.refusals.append(Refusal(f"{name}, {domain}", str(error)))
    advance()
    return entry


def _listed(
    mirror: Mirror,
    entry: str,
    submission: OfficialSubmission,
    domain: str,
    largest: float | None,
    stamps: Mapping[str, set[str]],
) -> ListedTranscripts:
    location = locations.of_transcripts(entry, submission.transcripts[domain], voice=submission.voice)
    path = "/".join(location)
    try:
        file = mirror.describe(location)
    except TransferError:
        if path in stamps:
            return ListedTranscripts(domain, path, is_stored=True)
        raise
    if path in stamps and (not file.stamp or file.stamp in stamps[path]):
        return ListedTranscripts(domain, path, is_stored=True)
    download = downloads.measure(mirror, location, file, voice=submission.voice)
    fits = largest is None or (download.size is not None and download.size <= largest)
    return ListedTranscripts(domain, path, download if fits else None)
