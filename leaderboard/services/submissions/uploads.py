"""Verifies an uploaded file on a worker. Every upload ends in a final state, with a reason."""

import logging
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet

from domains.data import DataError
from harness.claims import filings
from harness.claims.filings import Filing
from harness.results import formats
from harness.results.formats import PassedOver, Refusal, containers
from harness.results.limits import UnreadableError
from harness.results.trajectory import Results
from harness.wording import clipped
from leaderboard.models import Run, Upload
from leaderboard.queues import LARGE_UPLOADS, SMALL_UPLOADS, send
from leaderboard.services.jobs import leases
from leaderboard.services.runs.rows import storable
from leaderboard.services.runs.storing import audit_run, create_run
from leaderboard.services.site import rates
from leaderboard.services.submissions import labels, review, spool, unsettled
from leaderboard.services.submissions.scrubbing import SentFile

log = logging.getLogger(__name__)
TASK = "verify_upload"
#: A file that kills its worker, by using up its memory for instance, must not do so for ever.
MAX_ATTEMPTS = 3
#: Unpacked. A full run is about 40 MB. Larger files have a queue of their own, so that they hold up no small one.
LARGE_BYTES = 64 * 1024**2
MAX_REFUSALS_SHOWN = 20
SECONDS_BETWEEN_TIDYING = 600


class _Ending(NamedTuple):
    state: str
    reason: str
    #: The stored name of the scrubbed copy of the runs that wait for a domain or an edition.
    kept: str = ""


def announce(upload: Upload) -> None:
    send(TASK, upload.pk, queue=LARGE_UPLOADS if upload.is_large else SMALL_UPLOADS)


def sweep() -> None:
    for upload in Upload.objects.filter(pk__in=leases.overdue(_waiting())):
        announce(upload)
    for upload in Upload.objects.exclude(state=Upload.State.WAITING).exclude(file=""):
        if not upload.lacks:
            spool.discard(upload)
    _tidy(int(time.monotonic() // SECONDS_BETWEEN_TIDYING))


@lru_cache(maxsize=1)
def _tidy(period: int) -> None:
    """Once a period, since listing a bucket costs a request."""
    spool.delete_orphans()
    rates.sweep()


def verify(upload_id: int) -> None:
    with leases.hold(_waiting(), upload_id) as lease:
        if lease is None:
            return
        upload = Upload.objects.select_related("submission").get(pk=upload_id)
        if outcome := _outcome(upload, lease):
            _finish(upload, lease, outcome)
            return
        lease.update(is_large=True, attempts=0)
    # Only now, or the other queue's worker would find the upload taken.
    send(TASK, upload_id, queue=LARGE_UPLOADS)


def _outcome(upload: Upload, lease: leases.Lease) -> _Ending | None:
    """None is for a file that turns out to belong on the large queue."""
    if upload.attempts > MAX_ATTEMPTS:
        reason = f"Its verification was cut off {MAX_ATTEMPTS} times. Please tell the operator."
        return _Ending(Upload.State.FAILED, reason)
    try:
        with spool.local_copy(upload) as path:
            if not upload.is_large and containers.unpacks_beyond(path, LARGE_BYTES):
                return None
            refusals = _store_runs(upload, lease, path)
            kept = unsettled.keep(SentFile(path, upload.name, upload.domain, upload.edition), refusals)
    except leases.LeaseLostError:
        raise
    except Exception as error:
        if isinstance(error, OperationalError | InterfaceError) and not spool.is_out_of_space(error):
            # The sweeper brings the upload back once the database is there again.
            raise
        log.exception("Upload %s could not be verified.", upload.pk)
        return _Ending(Upload.State.FAILED, f"{_fault(error)}, through no fault of the file. Please tell the operator.")
    return _Ending(
        Upload.State.DONE if upload.runs.exists() else Upload.State.REFUSED, reason_for(upload, refusals), kept
    )


def _fault(error: Exception) -> str:
    if spool.is_out_of_space(error):
        return "The server’s disk is full"
    return (
        f"{'The benchmark’s data is missing' if isinstance(error, DataError) else 'Something went wrong'} on the server"
    )


def reason_for(upload: Upload, refusals: list[Refusal]) -> str:
    """A file that is read again keeps the refusals of its first reading, since its copy lacks those runs."""
    asking = unsettled.names_in(refusals)
    refusals = sorted(refusals, key=lambda refusal: refusal.name not in asking)
    lines = [reason if name == upload.name else f"{name}: {reason}" for name, reason in refusals[:MAX_REFUSALS_SHOWN]]
    if len(refusals) > len(lines):
        lines.append(f"{len(refusals) - len(lines):,} more files were refused.")
    return unsettled.in_site_terms("\n".join(dict.fromkeys([*map(storable, lines), *upload.other_refusals])))


def _finish(upload: Upload, lease: leases.Lease, ending: _Ending) -> None:
    submission, upload.reason = upload.submission, ending.reason
    with transaction.atomic():
        review.lock(submission)
        lease.update(state=ending.state, reason=ending.reason)
        if upload.lacks:
            lease.update(file=ending.kept)
        submission.save(update_fields=["changed"])
        labels.apply_in_private(submission)
    spool.discard(upload)


def _store_runs(upload: Upload, lease: leases.Lease, path: Path) -> list[Refusal]:
    filed, refusals = filings.find({upload.name: path})
    stored = {}
    passed_over: list[PassedOver] = []
    for found in formats.read(
        path,
        name=upload.name,
        domain=upload.domain,
        edition=upload.edition,
        keep=True,
        on_passed_over=passed_over.append,
    ):
        try:
            if isinstance(found, Refusal):
                refusals.append(found)
            else:
                if filing := filings.nearest(filed, found.name):
                    filing.mark(found.settings)
                stored[found.name] = _store_run(upload, lease, found)
        except UnreadableError as error:
            refusals.append(Refusal(found.name, str(error)))
    keys = {name: storable(name) for name in unsettled.names_in(refusals)} | {
        name: str(run.pk) for name, run in stored.items()
    }
    _fill_from_archive(upload, filed, keys)
    lease.update(passed_over=as_listed(upload, passed_over) or upload.passed_over)
    return refusals


def as_listed(upload: Upload, passed_over: list[PassedOver]) -> list[dict[str, str]]:
    return [
        storable({"name": clipped(name.removeprefix(f"{upload.name}/"), 300), "reason": reason})
        for name, reason in containers.abridged(passed_over)
    ]


def _fill_from_archive(upload: Upload, filed: list[Filing], keys: dict[str, str]) -> None:
    """Each run takes its names from the submission.json beside it. One that has a folder to itself speaks for all.

    `keys` gives each run's key in `Upload.names`, by its name.
    """
    beside = {key: filing for name, key in keys.items() if (filing := filings.nearest(filed, name))}
    if not beside and len(filed) == 1:
        beside = dict.fromkeys(keys.values(), filed[0])
    earlier = {key: upload.names[name] for name, key in keys.items() if name in upload.names}
    if beside or earlier:
        with transaction.atomic():
            review.lock(upload.submission)
            upload.names |= earlier
            for key, filing in beside.items():
                upload.names[key] = labels.fill_from_official(upload.submission, filing.submission)
            upload.save(update_fields=["names"])
            upload.submission.save()


def _store_run(upload: Upload, lease: leases.Lease, results: Results) -> Run:
    total = len(results.trials)
    lease.update(trials_done=0, trials_total=total)
    submission = upload.submission
    run = Run(origin=Run.Origin.UPLOAD, owner_id=submission.owner_id, model_name=submission.stated("model_name"))
    # Before the audit, which would otherwise have to be made twice.
    run.declared_custom = submission.custom and not results.settings.custom
    results.settings.custom |= submission.custom
    audited = audit_run(results, progress=_progress(lease))
    with transaction.atomic():
        lease.update(trials_done=total)
        run = create_run(run, audited)[0]
        upload.runs.add(run)
    return run


def _progress(lease: leases.Lease) -> Callable[[], None]:
    done, reported = 0, time.monotonic()

    def advance() -> None:
        nonlocal done, reported
        done += 1
        if time.monotonic() - reported > 0.3:
            lease.update(trials_done=done)
            reported = time.monotonic()

    return advance


def _waiting() -> QuerySet[Upload]:
    return Upload.objects.filter(state=Upload.State.WAITING)
