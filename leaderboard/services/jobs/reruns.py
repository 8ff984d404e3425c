"""Plays a run or a claim again, and attaches the result to it."""

from django.db import transaction

from harness.claims.figures import share
from harness.live.plan import RunPlan
from harness.live.specs import SpecsByRole
from harness.scoring import reruns
from harness.scoring.pass_k import Tally
from leaderboard.models import Claim, Job, Rerun, Run
from leaderboard.queries.jobs.rerun_targets import RerunTarget, target_of
from leaderboard.services.jobs import starting


@transaction.atomic
def start_rerun(job: Job, target: RerunTarget, plan: RunPlan, specs: SpecsByRole) -> Rerun:
    """Starts the rerun of a plan from `target.replan`. The new run is public only if its source is."""
    publish = target.source.is_public and not starting.may_be_an_impostor(specs["agent"])
    starting.start_run(job, plan, specs, task_set=target.task_set, publish=publish)
    return Rerun.objects.create(
        job=job,
        original=target.source if isinstance(target.source, Run) else None,
        claim=target.source if isinstance(target.source, Claim) else None,
        is_whole=target.is_whole(plan),
        differences=target.differences(plan, specs),
    )


def decide(rerun: Rerun, run: Run) -> None:
    """Stores a rerun's verdict. `run` is the rerun's own, and has been audited."""
    original, claim, tallies = rerun.original, rerun.claim, _tallies(run)
    source = original or claim
    assert source is not None
    target = target_of(source, run.edition)
    comparable = target.is_comparable and run.status != Run.Status.MISMATCHED
    if claim:
        tasks = claim.tasks or len(target.plan.tasks)
        gap = reruns.gap_to_figure(share(claim.figures["1"]), tasks, claim.trials or 1, tallies)
    elif original and comparable:
        gap = reruns.gap_to_run(_tallies(original), tallies)
    elif original:
        gap = reruns.gap_to_figure(original.pass_k["1"], original.task_count, target.plan.trials, tallies)
    rerun.verdict = gap.verdict(whole=rerun.is_whole, comparable=comparable)
    rerun.original_score, rerun.score, rerun.gap = gap.original, gap.rerun, gap.difference
    rerun.gap_low, rerun.gap_high = gap.interval
    rerun.save()
    if original and rerun.verdict != "inconclusive":
        agrees = rerun.verdict == "reproduced" and original.status == Run.Status.VERIFIED
        Run.objects.filter(pk=original.pk).update(reproduced=agrees)


def _tallies(run: Run) -> dict[str, Tally]:
    return {each.task_key: Tally(each.passes, each.trials) for each in run.task_scores.all()}
