"""How far a job has come, and what reruns have found."""

from typing import NamedTuple

from django.db.models import Case, Count, Q, QuerySet, When
from django.utils import timezone

from harness.live.trial import blamed_role
from leaderboard.models import Claim, Job, Play, RerunOutcome, Run, Trial
from leaderboard.models.jobs import may_spend
from leaderboard.models.runs import Viewer
from leaderboard.queries.hosting.standing import HostingPanel, hosting_panel_of

TRIALS_SHOWN = 8


class Progress(NamedTuple):
    job: Job
    total: int
    done: int
    failed: int
    #: Held by a worker at this moment.
    in_hand: int
    passed: int

    @property
    def score(self) -> float | None:
        """Of the trials so far, among which the short ones come first. It is not the run's score."""
        return self.passed / self.done if self.done and self.job.kind == Job.Kind.PLAY else None

    @property
    def is_settled(self) -> bool:
        return self.job.state != Job.State.RUNNING and not self.in_hand


def progress_of(job: Job) -> Progress:
    counts = job.plays.aggregate(
        total=Count("pk"),
        done=Count("pk", Q(state=Play.State.DONE)),
        failed=Count("pk", Q(state=Play.State.FAILED)),
        in_hand=Count("pk", Q(state=Play.State.ACTIVE, lease_until__gt=timezone.now())),
    )
    passed = Trial.objects.filter(run=job.run_id, reward=1).count()
    return Progress(job, **counts, passed=min(passed, counts["done"]))


def crashes_of(job: Job) -> QuerySet[Play]:
    return job.plays.filter(error__startswith=Play.RAISED).order_by("position")


def deletion_obstacles(jobs: QuerySet[Job]) -> list[str]:
    """Why some jobs cannot be deleted yet. A job's run would wait for it for ever, and its workers would lose calls."""
    found = []
    for job in jobs.exclude(state=Job.State.DONE):
        if job.state != Job.State.CANCELLED:
            found.append(f"Job {job.pk}, which is {job.state}. Cancel it first.")
        elif progress_of(job).in_hand:
            found.append(f"Job {job.pk}, whose last calls are still being answered. Try again in a moment.")
    return found


class ShownRerun(NamedTuple):
    outcome: RerunOutcome
    #: At the other end of it, if the viewer may see that.
    other: Run | Claim | None


class Panel(NamedTuple):
    """What a run's page says of the site's own work on it."""

    progress: Progress | None
    latest: list[Trial]
    failures: list[Play]
    #: The roles whose models left trials unfinished. Anyone may know that, and only staff the providers' words.
    at_fault: list[str]
    #: The first of the plays in which the agent's function raised, for the run's owner and staff.
    crashes: list[Play]
    reruns: list[ShownRerun]
    #: The rerun that this run is.
    repeats: ShownRerun | None
    may_spend: bool
    hosting: HostingPanel | None

    @property
    def has_ended(self) -> bool:
        return bool(self.progress and self.progress.job.state in (Job.State.DONE, Job.State.CANCELLED))

    @property
    def is_live(self) -> bool:
        """Whether looking again may show something new."""
        running = (each.outcome.rerun.job.state == Job.State.RUNNING for each in self.reruns)
        return bool(self.progress and not self.progress.is_settled) or any(running)


def panel_of(run: Run, viewer: Viewer) -> Panel:
    # A review that is over must not hide how the run was played or judged.
    is_over = Q(kind=Job.Kind.REVIEW, state__in=[Job.State.DONE, Job.State.CANCELLED])
    job = run.jobs.order_by(Case(When(is_over, then=1), default=0), "-pk").first()
    progress = progress_of(job) if job else None
    is_unfinished = run.status == Run.Status.INCOMPLETE
    trials = Trial.objects.visible_to(viewer).filter(run=run).select_related("task").defer("task__packed")
    failures = None
    if job and progress and progress.failed:
        failures = job.plays.filter(state=Play.State.FAILED).exclude(error__startswith=Play.RAISED)
    errors = failures.values_list("error", flat=True).distinct() if failures is not None else ()
    is_trusted = viewer.is_staff or (run.owner_id is not None and run.owner_id == viewer.pk)
    # A result is as visible as the entry that it tests, but the two runs need not be equally so.
    is_its_own = Q(rerun__job__run=run, is_inherited=False)
    related = list(RerunOutcome.objects.filter(Q(run=run) | is_its_own).select_related("rerun__job__started_by"))
    ends = {pk for each in related for pk in (each.run_id, each.rerun.job.run_id) if pk}
    visible = Run.objects.visible_to(viewer).in_bulk(ends)
    repeats = None
    for own in (each for each in related if each.run_id != run.pk):
        entry = visible.get(own.run_id) or Claim.objects.visible_to(viewer).filter(outcomes=own).first()
        repeats = ShownRerun(own, entry) if entry else None
    return Panel(
        progress=progress,
        latest=list(trials.order_by("-pk")[:TRIALS_SHOWN]) if is_unfinished else [],
        failures=list(failures[:TRIALS_SHOWN]) if failures is not None and viewer.is_staff else [],
        at_fault=sorted(filter(None, set(map(blamed_role, errors)))),
        crashes=list(crashes_of(job)[:TRIALS_SHOWN]) if job and job.agent_function and is_trusted else [],
        reruns=[ShownRerun(each, visible.get(each.rerun.job.run_id)) for each in related if each.run_id == run.pk],
        repeats=repeats,
        may_spend=may_spend(viewer),
        hosting=hosting_panel_of(run, viewer) if run.origin == Run.Origin.HOSTED else None,
    )
