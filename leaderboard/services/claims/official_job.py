"""Imports the official leaderboard on a worker: first its size, and once staff agree, an entry at a time."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import QuerySet

from harness.claims.mirrors import mirror_at
from harness.results.formats import Refusal
from harness.results.limits import UnreadableError
from harness.wording import clipped
from leaderboard.models import OfficialImport
from leaderboard.queues import LARGE_UPLOADS, send
from leaderboard.services.claims import official_import
from leaderboard.services.claims.official_plan import OfficialFilters, PlannedEntry, plan
from leaderboard.services.jobs import leases, workers
from leaderboard.services.runs.rows import storable
from leaderboard.services.site.home import SiteError

log = logging.getLogger(__name__)
TASK = "import_official"
#: A step that kills its worker is given up after this many tries.
MAX_ATTEMPTS = 3
SECONDS_BETWEEN_REPORTS = 1.0
State = OfficialImport.State
#: The site has one, so that two presses cannot start two.
_ONLY = 1
_OUTCOME = ("state", "entries", "entries_done", "runs_stored", "problems")


def current() -> OfficialImport | None:
    return OfficialImport.objects.filter(pk=_ONLY).first()


@transaction.atomic
def measure() -> None:
    """Starts afresh, unless work is under way. It downloads no transcript."""
    OfficialImport.objects.filter(pk=_ONLY).exclude(state__in=OfficialImport.BUSY).delete()
    if OfficialImport.objects.get_or_create(pk=_ONLY)[1]:
        transaction.on_commit(_announce)


@transaction.atomic
def start(*, with_voice: bool) -> None:
    """Imports the entries whose size staff have been shown."""
    if job := OfficialImport.objects.select_for_update().filter(state=State.SIZED).first():
        job.entries = [each for each in job.entries if with_voice or not each["voice"]]
        job.state, job.problems = State.IMPORTING, []
        job.save(update_fields=["entries", "state", "problems"])
        transaction.on_commit(_announce)


def stop() -> None:
    """Its worker finds the lease gone at its next report. What it has downloaded waits for the next import."""
    _busy().update(state=State.STOPPED, lease="")


def sweep() -> None:
    if leases.overdue(_busy()):
        _announce()


def advance(job_id: int) -> None:
    """Takes one step, so that large uploads get their turn on the queue between two entries."""
    with leases.hold(_busy(), job_id) as lease:
        if lease is None:
            return
        job = OfficialImport.objects.get(pk=job_id)
        try:
            (_measure if job.state == State.SIZING else _import_next)(job, _Reporter(lease))
        except (leases.LeaseLostError, OperationalError, InterfaceError):
            raise
        except (UnreadableError, SiteError) as error:
            job.state, job.problems = State.FAILED, [*job.problems, storable(str(error))]
        except Exception:
            log.exception("The import of the official leaderboard failed.")
            job.state, job.problems = State.FAILED, [*job.problems, "Something went wrong. See the server’s log."]
        lease.update(attempts=0, activity="", **{name: getattr(job, name) for name in _OUTCOME})
    if job.is_busy:
        _announce()


class _Reporter:
    """Writes progress to the job's row, from whichever thread makes it."""

    def __init__(self, lease: leases.Lease) -> None:
        self._lease, self._thread = lease, threading.current_thread()
        self._lock, self._reported = threading.Lock(), time.monotonic()

    @contextmanager
    def meter(self, verb: str, name: str, total: int | None) -> Iterator[Callable[..., None]]:
        done = 0

        def advance(amount: int = 1) -> None:
            nonlocal done
            with self._lock:
                done += amount
                if time.monotonic() - self._reported >= SECONDS_BETWEEN_REPORTS:
                    self._report(f"{verb} {name}".strip(), min(done / total, 1) if total else None)

        yield advance

    def _report(self, activity: str, share: float | None) -> None:
        if workers.stopping.is_set():
            raise leases.LeaseLostError
        try:
            self._lease.update(activity=storable(clipped(activity, 200)), activity_share=share)
        finally:
            if threading.current_thread() is not self._thread:
                connection.close()
        self._reported = time.monotonic()


def _measure(job: OfficialImport, reporter: _Reporter) -> None:
    if job.attempts > MAX_ATTEMPTS:
        raise SiteError(f"Finding its size was cut off {MAX_ATTEMPTS} times.")
    entries = plan(mirror_at(settings.TAUBOARD_OFFICIAL_URL), OfficialFilters(), partial(reporter.meter, ""))
    job.state, job.entries = State.SIZED, [_sized(entry) for entry in entries]
    job.problems = [_line(refusal) for entry in entries for refusal in entry.refusals]


def _sized(entry: PlannedEntry) -> dict[str, object]:
    sizes = [each.size for each in entry.downloads]
    return {
        "name": storable(entry.name),
        "voice": bool(entry.submission and entry.submission.voice),
        "claims": len(entry.statements),
        "runs": len(sizes),
        "bytes": sum(filter(None, sizes)),
        "unsized": sizes.count(None),
    }


def _import_next(job: OfficialImport, reporter: _Reporter) -> None:
    for name in [each["name"] for each in job.entries[job.entries_done :][:1]]:
        if job.attempts > MAX_ATTEMPTS:
            job.problems.append(_line(Refusal(name, f"Its import was cut off {MAX_ATTEMPTS} times.")))
        else:
            _import_entry(job, name, reporter)
        job.entries_done += 1
    if job.entries_done >= len(job.entries):
        job.state = State.DONE


def _import_entry(job: OfficialImport, name: str, reporter: _Reporter) -> None:
    mirror = mirror_at(settings.TAUBOARD_OFFICIAL_URL)
    meters = official_import.Meters(partial(reporter.meter, "Downloading"), partial(reporter.meter, "Verifying"))
    with official_import.download_folder() as folder:
        for entry in plan(mirror, OfficialFilters(entry=name), partial(reporter.meter, "")):
            official_import.publish_claims([entry])
            for outcome in (*entry.refusals, *official_import.import_transcripts(mirror, entry, folder, meters)):
                if isinstance(outcome, Refusal):
                    job.problems.append(_line(outcome))
                else:
                    job.runs_stored += 1


def _line(refusal: Refusal) -> str:
    return str(storable(f"{clipped(refusal.name, 150)}: {refusal.reason}"))


def _announce() -> None:
    send(TASK, _ONLY, queue=LARGE_UPLOADS)


def _busy() -> QuerySet[OfficialImport]:
    return OfficialImport.objects.filter(state__in=OfficialImport.BUSY)
