"""Imports the official leaderboard: each entry's claims, and its transcripts as their own."""

import fcntl
import hashlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db import transaction

from harness.claims import downloads, proof
from harness.claims.downloads import Download
from harness.claims.mirrors import Mirror, OnBytes, TransferError
from harness.claims.official import OfficialSubmission
from harness.results import formats
from harness.results.formats import Refusal
from harness.results.labels import LabelError, RunLabels
from harness.results.limits import UnreadableError
from leaderboard.models import Claim, OfficialRun, Run
from leaderboard.queries.claims import evidence
from leaderboard.services.claims import built_in, lifecycle
from leaderboard.services.claims.imports import claim_stating, publish_statements
from leaderboard.services.claims.official_plan import ListedTranscripts, PlannedEntry
from leaderboard.services.runs.imports import Imported, Labels, ProgressMeter, import_run, with_official
from leaderboard.services.runs.rows import storable
from leaderboard.services.site.home import SiteError

#: In the home. It holds what an interrupted import had downloaded.
DOWNLOADS = "official-downloads"
#: Given a download's name and its size, it gives the function to call as bytes arrive.
TransferMeter = Callable[[str, int | None], AbstractContextManager[OnBytes]]


class Meters(NamedTuple):
    transfer: TransferMeter
    audit: ProgressMeter


def publish_claims(entries: Sequence[PlannedEntry]) -> int:
    """How many were new."""
    # First, so that their models get their names and aliases.
    built_in.load()
    return publish_statements([statement for entry in entries for statement in entry.statements])


@contextmanager
def download_folder() -> Iterator[Path]:
    """Gives the folder of unfinished downloads, to one import at a time. Raises `SiteError`."""
    folder: Path = settings.TAUBOARD_HOME / DOWNLOADS
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SiteError("Another import of the official leaderboard is running on this site.") from None
        yield folder


def import_transcripts(
    mirror: Mirror, entry: PlannedEntry, folder: Path, meters: Meters
) -> Iterator[Imported | Refusal]:
    """Stores an entry's runs, and attaches them to its claims, which `publish_claims` has made."""
    claims = {statement.domain: claim_stating(statement) for statement in entry.statements}
    for listed in entry.transcripts:
        if listed.download and entry.submission:
            try:
                yield from _import(mirror, entry.submission, listed, listed.download, folder, meters)
            except (UnreadableError, LabelError) as error:
                yield Refusal(f"{entry.name}, {listed.domain}", str(error))
                continue
        if (listed.download or listed.is_stored) and (claim := claims.get(listed.domain)):
            for source in OfficialRun.objects.filter(path=listed.path).exclude(claim=claim):
                _attach(claim, source)


def _import(
    mirror: Mirror,
    submission: OfficialSubmission,
    listed: ListedTranscripts,
    download: Download,
    folder: Path,
    meters: Meters,
) -> list[Imported]:
    name = listed.path.split("/", 2)[2].removesuffix("/results.json")
    labels = with_official(Labels(of_run=RunLabels(custom=submission.is_custom)), submission)
    imported = []
    with _staged(folder, listed.path, download.file.stamp) as staging:
        with meters.transfer(name, download.size) as on_bytes:
            file = downloads.fetch(mirror, download, staging, on_bytes)
        for found in formats.read(file, name=name, domain=listed.domain, keep=True):
            if isinstance(found, Refusal):
                raise UnreadableError(found.reason)
            # A run that an entry has named keeps that name, and whatever staff have made of it since.
            imported.append(import_run(found, labels, None, meters.audit, lambda run: run.official_sources.exists()))
    with transaction.atomic():
        sources = OfficialRun.objects.filter(path=listed.path)
        sources.exclude(run__in=[each.run for each in imported]).delete()
        for run, _ in imported:
            if not run.reasoning_effort and not run.official_sources.exists():
                run.reasoning_effort = storable(submission.reasoning_effort)[:200]
                run.save(update_fields=["reasoning_effort"])
            sources.update_or_create(path=listed.path, run=run, defaults={"stamp": download.file.stamp})
    return imported


@contextmanager
def _staged(folder: Path, path: str, stamp: str) -> Iterator[Path]:
    """A folder for one version of a download. It is kept until what it holds has been stored or refused."""
    of_path, version = (hashlib.sha256(each.encode()).hexdigest()[:16] for each in (path, stamp))
    staging = folder / f"{of_path}-{version}"
    for outdated in set(folder.glob(f"{of_path}-*")) - {staging}:
        shutil.rmtree(outdated)
    try:
        yield staging
    except TransferError:
        raise
    except UnreadableError:
        shutil.rmtree(staging, ignore_errors=True)
        raise
    shutil.rmtree(staging)


@transaction.atomic
def _attach(claim: Claim, source: OfficialRun) -> None:
    run = source.run
    if _is_shielded(claim, run):
        effort = claim.reasoning_effort
        lifecycle.describe(claim, run)
        claim.reasoning_effort = claim.reasoning_effort or effort
        claim.save()
    claim.attachments.update_or_create(run=run, defaults={"on_behalf": True})
    source.claim = claim
    source.save(update_fields=["claim"])


def _is_shielded(claim: Claim, run: Run) -> bool:
    """Whether only a setting that the entry misstates keeps its own transcripts from contradicting it."""
    replayed = proof.ReplayedRun(run.status, run.split, run.pass_k, set())
    is_at_odds = proof.weigh(claim.figures, replayed, agent=claim.agent)[0] == "contradicts"
    is_its_own = (run.domain, run.model_id) == (claim.domain, claim.model_id)
    return is_at_odds and is_its_own and not evidence.own_transcripts(claim, run, ()).effect
