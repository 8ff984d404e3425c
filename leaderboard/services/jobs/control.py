"""Moves a job along: sends its trials to the workers, no more than its limit at once, and stops and resumes it."""

import math
import sys
from functools import partial
from operator import itemgetter

import msgspec
from django.db import connection, transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from harness.live.budget import Spending
from harness.live.pace import trials_in_play
from harness.live.runner import MAX_FAILURES_IN_A_ROW
from harness.live.specs import SpecError, SpecsByRole
from harness.wording import counted
from leaderboard import queues
from leaderboard.models import Job, Play
from leaderboard.services.jobs import leases
from leaderboard.services.runs.rows import storable

PLAY_TASK = "play_trial"
CONCLUDE_TASK = "conclude_job"
_OPEN = [state for state in Play.State if state != Play.State.DONE]
_PLAYS = Play._meta.db_table
# PostgreSQL may run a plain subquery again for each row, and would then admit more than its limit.
_ADMIT = (
    "WITH chosen AS MATERIALIZED ("
    f"SELECT id FROM {_PLAYS} WHERE state = '{Play.State.WAITING}' AND job_id = %(job)s ORDER BY position LIMIT ("
    "SELECT CASE WHEN COUNT(*) < %(most)s THEN %(most)s - COUNT(*) ELSE 0 END "
    f"FROM {_PLAYS} WHERE state = '{Play.State.ACTIVE}' AND job_id = %(job)s){{}}) "
    f"UPDATE {_PLAYS} SET state = '{Play.State.ACTIVE}', announced = %(now)s "
    "WHERE id IN (SELECT id FROM chosen) RETURNING id, position"
)


def unfinished() -> QuerySet[Job]:
    return Job.objects.exclude(state__in=[Job.State.DONE, Job.State.CANCELLED])


@transaction.atomic
def advance(job_id: int) -> None:
    """Sends a job's next trials to the workers, or stops or concludes it. It is harmless at any time."""
    job = unfinished().select_for_update().filter(pk=job_id).first()
    if job is None:
        return
    counts = dict(job.plays.filter(state__in=_OPEN).values_list("state").annotate(Count("pk")))
    failed = counts.get(Play.State.FAILED, 0)
    if not (total := sum(counts.values())):
        transaction.on_commit(partial(queues.send, CONCLUDE_TASK, job.pk, queue=job.queue))
    elif job.state != Job.State.RUNNING:
        return
    # A hosted run's failures are tried again by its clocks, since its player cannot resume it.
    elif job.kind != Job.Kind.HOST and (failed == total or job.failures_in_a_row >= MAX_FAILURES_IN_A_ROW):
        last = job.plays.filter(state=Play.State.FAILED).latest("lease_until")
        stop(job.pk, f"{counted(failed, 'trial')} could not be finished. The last error: {last.error}")
    elif Play.State.WAITING in counts:
        admit(job, total - failed)


def admit(job: Job, unfinished: int = 0) -> None:
    """Sends as many waiting trials to the workers as the job has room for. It is one statement, and needs no lock."""
    skipping = " FOR UPDATE SKIP LOCKED" if connection.features.has_select_for_update_skip_locked else ""
    now, most = connection.ops.adapt_datetimefield_value(timezone.now()), _trials_at_once(job, unfinished)
    with connection.cursor() as cursor:
        cursor.execute(_ADMIT.format(skipping), {"job": job.pk, "most": most, "now": now})
        admitted = [pk for pk, _ in sorted(cursor.fetchall(), key=itemgetter(1))]
    transaction.on_commit(partial(_announce, admitted, job.queue))


def sweep(queue: str) -> None:
    """Brings back what a dead worker or a lost message dropped."""
    _announce(leases.overdue(Play.objects.filter(state=Play.State.ACTIVE, job__queue=queue)), queue)
    running = Job.objects.filter(state=Job.State.RUNNING, queue=queue, lease_until__lte=timezone.now())
    for job_id in running.values_list("pk", flat=True):
        advance(job_id)


def stop(job_id: int, reason: str) -> None:
    Job.objects.filter(pk=job_id, state=Job.State.RUNNING).update(state=Job.State.STOPPED, reason=storable(reason))


def pause(job: Job) -> None:
    """Pauses a job: calls in flight are answered and saved, and no new one starts."""
    if not Job.objects.filter(pk=job.pk, state=Job.State.RUNNING).update(state=Job.State.PAUSED, reason=""):
        raise SpecError("Only a running job can be paused.")


def cancel(job: Job) -> None:
    """Ends a job for good. Finished trials can still be read."""
    if not unfinished().filter(pk=job.pk).update(state=Job.State.CANCELLED, reason=""):
        raise SpecError("This job has already ended.")


@transaction.atomic
def resume(job: Job, queue: str = queues.MODELS, specs: SpecsByRole | None = None) -> None:
    """Runs a job again, with the limits that `job` has now. Only a command can take over another command's job."""
    stored = unfinished().select_for_update().filter(pk=job.pk).first()
    if stored is None:
        raise SpecError("This job has ended, and cannot be resumed.")
    if specs is None and stored.queue != queue:
        raise SpecError(f"It needs its command's keys. Resume it with `tauboard run_benchmark --resume {job.run_id}`.")
    stored.budget, stored.token_cap, stored.concurrency = job.budget, job.token_cap, job.concurrency
    specs = specs or stored.present_specs()
    if specs == stored.specs and _is_at_a_limit(stored):
        raise SpecError(stored.reason)
    stored.stored_specs = msgspec.to_builtins(specs)
    stored.state, stored.reason, stored.queue, stored.failures_in_a_row = Job.State.RUNNING, "", queue, 0
    check_limits(stored)
    stored.save()
    stored.plays.filter(state=Play.State.FAILED).update(state=Play.State.WAITING, error="")
    stored.plays.filter(state=Play.State.ACTIVE, lease_until__lte=timezone.now()).update(state=Play.State.WAITING)
    advance(job.pk)


@transaction.atomic
def set_limits(job: Job) -> None:
    """Stores the limits that `job` has now. If it had stopped at the old ones, its reason follows the new."""
    stored = Job.objects.select_for_update().get(pk=job.pk)
    was_reached = _is_at_a_limit(stored)
    stored.budget, stored.token_cap, stored.concurrency = job.budget, job.token_cap, job.concurrency
    if was_reached and not _is_at_a_limit(stored):
        stored.reason = stored.balance.refusal() or "It stopped at a limit that has since changed. Resume it to go on."
    stored.save(update_fields=["budget", "token_cap", "concurrency", "reason"])


def set_pace(job_id: int, pace: int) -> None:
    Job.objects.filter(pk=job_id).update(pace=pace)
    advance(job_id)


def check_limits(job: Job) -> None:
    """Raises `SpecError` unless the job can start, and its limits can stop it."""
    job.balance.check(job.specs)


def _is_at_a_limit(job: Job) -> bool:
    """Whether it was stopped by one of the limits that it has now."""
    return job.reason in map(job.balance.refusal, (Spending(dollars=math.inf), Spending(tokens=sys.maxsize)))


def _trials_at_once(job: Job, unfinished: int) -> int:
    calls = job.concurrency or job.pace
    return trials_in_play(calls, unfinished) if job.queue.startswith(queues.SOLE) else calls


def _announce(play_ids: list[int], queue: str) -> None:
    for play_id in play_ids:
        queues.send(PLAY_TASK, play_id, queue=queue)
