"""Starts jobs. Each takes an unsaved `Job` that holds its limits, and raises `SpecError` before anything is spent."""

from collections.abc import Callable, Iterator

import msgspec
from django.db import IntegrityError, transaction

from harness.live import prices
from harness.live.judge import needs_judge
from harness.live.plan import RunPlan
from harness.live.specs import ModelSpec, SpecError, SpecsByRole
from harness.results.formats.stored import Header, pack
from harness.results.model_names import model_key
from harness.results.trajectory import Settings
from leaderboard import queues
from leaderboard.models import Job, ModelAlias, Play, Run, RunHeader, TaskSet, Trial
from leaderboard.services.jobs import control
from leaderboard.services.runs import publishing
from leaderboard.services.runs.rows import describe
from leaderboard.services.runs.storing import BATCH


def start_run(
    job: Job, plan: RunPlan, specs: SpecsByRole, *, task_set: TaskSet | None = None, publish: bool = False
) -> Job:
    """Creates a run, and starts the job that plays it. On a task set, the plan holds `task_set.for_audit()`."""
    specs = {role: specs[role] for role in plan.roles}
    prepare(job, specs)
    plan.expectations()
    plan.prepare_prompts()
    run = Run(origin=Run.Origin.HARNESS, owner=job.started_by, task_set=task_set)
    plays = [Play(task_key=task.id, number=number) for number in range(plan.trials) for task in plan.tasks]
    return open_run(job, run, plan, plan.settings(specs), plays, publish=publish)


@transaction.atomic
def open_run(job: Job, run: Run, plan: RunPlan, settings: Settings, plays: list[Play], *, publish: bool) -> Job:
    """Saves a run that has no trial yet, and starts its prepared job on these plays, in this order."""
    run.edition, run.split, run.task_count = plan.domain.edition, plan.whole_split or "", len(plan.tasks)
    describe(run, settings)
    run.save()
    RunHeader.objects.create(run=run, packed=pack(Header(settings, plan.tasks)))
    if publish:
        publishing.publish(run)
    for position, play in enumerate(plays):
        play.position = position
    return _launch(job, run, plays)


def start_judging(job: Job, run: Run, judge: ModelSpec) -> Job:
    prepare(job, {"judge": judge})
    job.kind = Job.Kind.JUDGE
    return _launch_on(job, run, trials_to_judge(run))


def start_review(job: Job, run: Run, reviewer: ModelSpec, trials: list[Trial]) -> Job:
    prepare(job, {"judge": reviewer})
    job.kind = Job.Kind.REVIEW
    return _launch_on(job, run, trials)


def _launch_on(job: Job, run: Run, trials: list[Trial]) -> Job:
    plays = [Play(position=each.position, task_key=each.task_key, number=each.number) for each in trials]
    with transaction.atomic():
        Run.objects.select_for_update().get(pk=run.pk)
        if control.unfinished().filter(run=run).exists():
            raise SpecError("This run already has a job. Let it finish, or cancel it.")
        return _launch(job, run, plays)


def once(job: Job, start: Callable[[Job], object]) -> Job:
    """Starts it, unless a job with its confirmation has been started already."""
    twin = Job.objects.filter(confirmation=job.confirmation)
    try:
        if not twin.exists():
            start(job)
    except (IntegrityError, SpecError):
        if not twin.exists():
            raise
    return twin.get()


def prepare(job: Job, specs: SpecsByRole) -> None:
    job.stored_specs, job.queue = msgspec.to_builtins(specs), job.queue or queues.MODELS
    control.check_limits(job)


def trials_to_judge(run: Run) -> list[Trial]:
    if run.status in (Run.Status.INCOMPLETE, Run.Status.UNCHECKED):
        raise SpecError(f"A run that is {run.status} cannot be judged.")
    if trials := list(_judged(run)):
        return trials
    raise SpecError("No trial of this run is graded by a judge.")


def may_be_an_impostor(agent: ModelSpec) -> bool:
    """Whether a known model's name is asked of one's own server, or a tape, which can answer to any name."""
    if not agent.has_own_address:
        return False
    known = ModelAlias.objects.model_for(agent.name)
    return bool(known and known.organisation_id) or model_key(agent.name) in map(model_key, prices.listed_names())


def _judged(run: Run) -> Iterator[Trial]:
    for trial in run.trials.exclude(task=None).prefetch_related("task"):
        if trial.task and needs_judge(trial.task.definition, trial.ending):
            yield trial


def _launch(job: Job, run: Run, plays: list[Play]) -> Job:
    job.run = run
    job.save()
    for play in plays:
        play.job = job
    Play.objects.bulk_create(plays, BATCH)
    control.advance(job.pk)
    return job
