"""Plays a run or a claim again. What the result says of it is for `marks`."""

from django.db import transaction

from harness.live.plan import RunPlan
from harness.live.specs import SpecsByRole
from leaderboard.models import Job, Rerun, Run
from leaderboard.queries.jobs import likeness
from leaderboard.queries.jobs.rerun_targets import RerunTarget
from leaderboard.services.jobs import marks, starting


@transaction.atomic
def start_rerun(job: Job, target: RerunTarget, plan: RunPlan, specs: SpecsByRole, declaration: str = "") -> Rerun:
    """Starts the rerun of a plan from `target.replan`. The new run is public only if its source is.

    A `declaration` is the reason for which staff hold the endpoints to serve the models that the source names.
    """
    source = target.source
    publish = source.is_public and not starting.may_be_an_impostor(specs["agent"])
    starting.start_run(job, plan, specs, task_set=target.task_set, publish=publish)
    rerun = Rerun(job=job, declaration=declaration, declared=declared_by(declaration, target))
    setattr(rerun, "original" if isinstance(source, Run) else "claim", source)
    marks.record_entry(rerun, target)
    marks.refresh(source)
    return rerun


def declared_by(declaration: str, target: RerunTarget) -> dict[str, str]:
    return {name: target.stated[name] for name in likeness.MODELS if declaration and target.stated[name]}
