"""Ends a job whose trials are all done: its run goes through the same audit as an upload."""

import logging

from django.db import InterfaceError, OperationalError, transaction

from harness.results.formats.stored import pack, unpack
from harness.results.trajectory import Trajectory
from harness.wording import counted
from leaderboard.models import Job, Play, Run
from leaderboard.queries.hosting.episodes import trajectories_of
from leaderboard.queries.runs.transcripts import results_of
from leaderboard.services.jobs import control, leases, marks
from leaderboard.services.runs.storing import BATCH, audit_run, save_run

log = logging.getLogger(__name__)


def conclude(job_id: int) -> None:
    with leases.hold(control.unfinished(), job_id) as lease:
        if lease is None or Play.objects.filter(job=job_id).exclude(state=Play.State.DONE).exists():
            return
        try:
            _conclude(Job.objects.select_related("run__task_set").get(pk=job_id), lease)
        except (leases.LeaseLostError, OperationalError, InterfaceError):
            # The sweeper brings the job back.
            raise
        except Exception as error:
            log.exception("Job %s could not be concluded.", job_id)
            control.stop(job_id, f"Its audit failed ({type(error).__name__}). See the worker's log.")


def _conclude(job: Job, lease: leases.Lease) -> None:
    if job.kind == Job.Kind.REVIEW:
        # Its reviews are stored already, and the run is as it was.
        lease.update(state=Job.State.DONE, reason="")
        return
    results = results_of(job.run)
    if job.kind == Job.Kind.HOST:
        results.trials = trajectories_of(job)
    rejudged = list(job.plays.exclude(other_transcript=None))
    if rejudged:
        results.trials = trials = list(results.trials)
        for play in rejudged:
            new = unpack(play.other_transcript or b"", Trajectory)
            play.other_transcript, trials[play.position] = pack(trials[play.position]), new
    audited = audit_run(results, task_set=job.run.task_set)
    reason = ""
    if rejudged:
        before = job.run.trials.values_list("reward", flat=True)
        changed = sum(old != new.reward for old, new in zip(before, audited.report.trials, strict=True))
        reason = f"The reward changed in {changed:,} of {counted(len(rejudged), 'judged trial')}."
    with transaction.atomic():
        lease.update(state=Job.State.DONE, reason=reason)
        Play.objects.bulk_update(rejudged, ["other_transcript"], BATCH)
        # Afresh, since it may have been published or renamed in the meantime.
        marks.refresh(save_run(Run.objects.select_for_update().get(pk=job.run_id), audited))
