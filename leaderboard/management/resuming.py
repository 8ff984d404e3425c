"""What `--auto-resume` means: go on with the run that the same command began."""

from pathlib import Path

from harness.live.plan import RunPlan
from harness.live.saved_runs import differences
from harness.live.specs import SpecError, SpecsByRole
from leaderboard.models import Job
from leaderboard.queries.runs.transcripts import header_of


def job_saving_to(file: Path, plan: RunPlan, specs: SpecsByRole) -> Job | None:
    """The latest job that was to write this file, if it can go on. Raises `SpecError` if it plays something else."""
    job = Job.objects.filter(save_to=str(file.resolve())).first()
    if job is None and file.exists():
        raise SpecError(f"{file} is not from a run of this site, so it cannot be resumed. Give another --save-to.")
    if job is None or job.state == Job.State.CANCELLED:
        return None
    begun = header_of(job.run)
    if differing := differences(begun.settings, begun.tasks, plan.settings(specs), plan.tasks):
        raise SpecError(
            f"Run {job.run_id}, which saves to {file}, differs in: {', '.join(differing)}. Give another --save-to."
        )
    return job
