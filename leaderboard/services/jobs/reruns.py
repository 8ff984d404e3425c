"""Plays a run or a claim again, or has a hosted run back a claim. What the result says of it is for `marks`."""

from django.db import transaction

from harness.live.plan import RunPlan
from harness.live.specs import SpecError, SpecsByRole
from leaderboard.models import Claim, Job, Rerun, Run
from leaderboard.queries.claims.attachments import speaks_for_claimant
from leaderboard.queries.claims.backing import may_back
from leaderboard.queries.jobs import likeness, witnessed
from leaderboard.queries.jobs.rerun_targets import RerunTarget, target_of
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


@transaction.atomic
def back_claim(job: Job, claim: Claim) -> Rerun:
    """Has a hosted run decide a claim, on staff's word that its player speaks for it. Raises `SpecError`."""
    run, player = job.run, job.run.owner
    if claim.state == Claim.State.REJECTED:
        raise SpecError("The claim was rejected, so no run can back it.")
    if not (player and may_back(player, claim)):
        raise SpecError(f"The claim is not {player}’s, who neither proposed it nor is known to speak for its claimant.")
    target = target_of(claim, run.edition)
    if obstacle := witnessed.fit(target, witnessed.HostedPlay.of(run), target.stated).obstacle:
        raise SpecError(f"This run could not decide the claim. {obstacle}")
    is_member = speaks_for_claimant(player, claim)
    tested = target.stated | {witnessed.CLAIMANT: claim.claimant, witnessed.BY_MEMBER: is_member}
    rerun = Rerun.objects.create(job=job, claim=claim, owner_id=claim.proposer_id, tested=tested)
    marks.refresh(claim)
    return rerun


def declared_by(declaration: str, target: RerunTarget) -> dict[str, str]:
    return {name: target.stated[name] for name in likeness.MODELS if declaration and target.stated[name]}
