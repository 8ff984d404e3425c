"""Takes a hosted run from its request to its grant. Nothing before the grant spends anything."""

import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from msgspec.structs import replace

from harness.live.hosted import HOSTED_AGENT, check_hostable
from harness.live.options import HostingLimits
from harness.live.plan import RunPlan
from harness.live.specs import ModelSpec, SpecError, SpecsByRole
from harness.results.trajectory import Settings
from leaderboard.models import HostedRun, Job, Play, Run, TaskSet
from leaderboard.services.hosting import starts
from leaderboard.services.jobs import reruns, starting

MAX_OPEN_REQUESTS = 10


@transaction.atomic
def ask(hosted: HostedRun, owner: User) -> None:
    """Saves a request. Raises `SpecError`."""
    if owner.hosted_runs.filter(state=HostedRun.State.REQUESTED).count() >= MAX_OPEN_REQUESTS:
        raise SpecError(f"You have {MAX_OPEN_REQUESTS} requests waiting. Withdraw one first.")
    hosted.owner = owner
    hosted.save()


def withdraw(hosted: HostedRun) -> None:
    _answer(hosted, HostedRun.State.WITHDRAWN)


def decline(hosted: HostedRun, reason: str) -> None:
    if not reason.strip():
        raise SpecError("Give its owner a reason for declining it.")
    _answer(hosted, HostedRun.State.DECLINED, answer=reason.strip())


def settings_for(hosted: HostedRun, plan: RunPlan, specs: SpecsByRole) -> Settings:
    """What the run will record. Raises `SpecError` for one that cannot be hosted."""
    check_hostable(plan)
    plan.expectations()
    plan.prepare_prompts()
    return replace(plan.settings(specs | {"agent": ModelSpec(name=hosted.agent_name)}), agent=HOSTED_AGENT)


def grant(
    hosted: HostedRun,
    job: Job,
    plan: RunPlan,
    specs: SpecsByRole,
    limits: HostingLimits,
    task_set: TaskSet | None = None,
) -> Job:
    """Opens the run of a request, which need not have been saved. `specs` are the user's and the judge's.

    Raises `SpecError`, and then nothing has changed.
    """
    starting.prepare(job, specs)
    settings, job.kind = settings_for(hosted, plan, specs), Job.Kind.HOST
    run = Run(origin=Run.Origin.HOSTED, owner=hosted.owner, organisation=hosted.organisation, task_set=task_set)
    now = timezone.now()
    with transaction.atomic():
        if hosted.pk:
            _answer(hosted, HostedRun.State.GRANTED)
        starting.open_run(job, run, plan, settings, _shuffled_plays(plan), publish=hosted.publish)
        hosted.state, hosted.run, hosted.job, hosted.trials = HostedRun.State.GRANTED, run, job, plan.trials
        hosted.domain, hosted.edition, hosted.mode = run.domain, run.edition, run.mode
        hosted.task_set, hosted.split = task_set, task_set.slug if task_set else plan.whole_split or plan.split
        hosted.watched, hosted.expires = now, now + timedelta(days=limits.expiry_days)
        hosted.step_seconds = min(60 * limits.step_minutes, plan.timeout or float("inf"))
        hosted.save()
        starts.recount(hosted)
        if hosted.claim:
            reruns.back_claim(job, hosted.claim)
    return job


def _shuffled_plays(plan: RunPlan) -> list[Play]:
    """In an order that nobody can foresee, since an episode's number is all that names it to its player."""
    draw = secrets.SystemRandom().sample
    return [
        Play(task_key=task.id, number=number, state=Play.State.UNSTARTED)
        for number in range(plan.trials)
        for task in draw(plan.tasks, len(plan.tasks))
    ]


def _answer(hosted: HostedRun, state: HostedRun.State, **fields: str) -> None:
    if not HostedRun.objects.filter(pk=hosted.pk, state=HostedRun.State.REQUESTED).update(state=state, **fields):
        raise SpecError("This request is no longer waiting: it has been answered or withdrawn.")
