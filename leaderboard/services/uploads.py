"""Receives a results file, and verifies it on a worker. Every upload ends in a final state, with a reason."""

import logging
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from django.core.files.uploadedfile import UploadedFile
from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet

from domains.data import DataError
from harness import formats
from harness.formats import Refusal
from harness.limits import UnreadableError
from harness.trajectory import Results
from leaderboard.models import Run, Submission, Upload
from leaderboard.queues import LARGE_UPLOADS, SMALL_UPLOADS, send
from leaderboard.services import leases
from leaderboard.services.rows import storable
from leaderboard.services.runs import audit_run, create_run

log = logging.getLogger(__name__)
TASK = "verify_upload"
#: A file that kills its worker, by using up its memory for instance, must not do so for ever.
MAX_ATTEMPTS = 3
#: A full run is about 4 MB gzipped. Larger files have a queue of their own, so that they hold up no small one.
LARGE_BYTES = 8 * 1024**2


def receive(submission: Submission, file: "UploadedFile[bytes]", *, domain: str = "") -> Upload:
    name = storable(file.name or "upload")[-255:]
    upload = Upload.objects.create(submission=submission, name=name, file=file, size=file.size or 0, domain=domain)
    transaction.on_commit(partial(_announce, upload))
    return upload


def sweep() -> None:
    for upload in Upload.objects.filter(pk__in=leases.overdue(_waiting())):
        _announce(upload)
    for upload in Upload.objects.exclude(state=Upload.State.WAITING).exclude(file=""):
        _discard_file(upload)


def verify(upload_id: int) -> None:
    with leases.hold(_waiting(), upload_id) as lease:
        if lease is None:
            return
        upload = Upload.objects.select_related("submission").get(pk=upload_id)
        state, reason = _outcome(upload, lease)
        lease.update(state=state, reason=storable(reason))
        _discard_file(upload)


def _outcome(upload: Upload, lease: leases.Lease) -> tuple[str, str]:
    if upload.attempts > MAX_ATTEMPTS:
        return Upload.State.FAILED, f"Its verification was cut off {MAX_ATTEMPTS} times. Please tell the operator."
    try:
        refusals = _store_runs(upload, lease)
    except (leases.LeaseLostError, OperationalError, InterfaceError):
        # The sweeper brings the upload back once the database is there again.
        raise
    except Exception as error:
        log.exception("Upload %s could not be verified.", upload.pk)
        what = "The benchmark's data is missing" if isinstance(error, DataError) else "Something went wrong"
        return Upload.State.FAILED, f"{what} on the server, through no fault of the file. Please tell the operator."
    reason = "\n".join(f"{refusal.name}: {refusal.reason}" for refusal in refusals[:20])
    return (Upload.State.DONE if upload.runs.exists() else Upload.State.REFUSED), reason


def _store_runs(upload: Upload, lease: leases.Lease) -> list[Refusal]:
    refusals = []
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "upload")
        with upload.file.open("rb") as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        for found in formats.read(copy, name=upload.name, domain=upload.domain):
            try:
                if isinstance(found, Refusal):
                    refusals.append(found)
                else:
                    _store_run(upload, lease, found)
            except UnreadableError as error:
                refusals.append(Refusal(found.name, str(error)))
    return refusals


def _store_run(upload: Upload, lease: leases.Lease, results: Results) -> None:
    total = len(results.trials)
    lease.update(trials_done=0, trials_total=total)
    audited = audit_run(results, progress=_progress(lease))
    submission = upload.submission
    run = Run(
        origin=Run.Origin.UPLOAD,
        owner_id=submission.owner_id,
        model_name=submission.model_name,
        organisation=submission.organisation,
    )
    with transaction.atomic():
        lease.update(trials_done=total)
        upload.runs.add(create_run(run, audited)[0])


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


def _announce(upload: Upload) -> None:
    send(TASK, upload.pk, queue=LARGE_UPLOADS if upload.size > LARGE_BYTES else SMALL_UPLOADS)


def _discard_file(upload: Upload) -> None:
    upload.file.delete(save=False)
    Upload.objects.filter(pk=upload.pk).update(file="")
