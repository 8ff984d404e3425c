"""The claims that an account may back with a hosted run, and what that run must play."""

from contextlib import suppress

from django.contrib.auth.models import User

from harness.live.plan import RunPlan
from harness.live.specs import SpecError
from harness.results.trajectory import Settings
from leaderboard.models import Claim, TaskSet
from leaderboard.queries.claims.attachments import speaks_for_claimant
from leaderboard.queries.jobs import witnessed
from leaderboard.queries.jobs.likeness import Fit
from leaderboard.queries.jobs.rerun_targets import UNPLAYABLE, target_of


def may_back(user: User, claim: Claim) -> bool:
    return claim.proposer_id == user.pk or speaks_for_claimant(user, claim)


def backable_by(user: User) -> list[Claim]:
    """Their claims for a custom agent that can be played."""
    claims = Claim.objects.visible_to(user).filter(agent=Claim.Agent.CUSTOM).exclude(state=Claim.State.REJECTED)
    found = []
    for claim in claims.select_related("model__organisation"):
        if may_back(user, claim):
            with suppress(*UNPLAYABLE):
                board_of(claim)
                found.append(claim)
    return found


def board_of(claim: Claim) -> RunPlan:
    """What a hosted run must play to decide it, with the mode's standard agent. Raises one of `UNPLAYABLE`."""
    target = target_of(claim)
    if why := witnessed.unbackable(target):
        raise SpecError(why)
    # Raises if the mode can play none of the split's tasks.
    _ = target.tasks
    return target.plan


def foresee(claim: Claim, plan: RunPlan, settings: Settings, task_set: TaskSet | None = None) -> Fit:
    """How a hosted run of that plan would differ from the claim, and why it could not decide it, if it could not.

    What `settings` say of the agent is not read. Raises one of `UNPLAYABLE`.
    """
    target = target_of(claim, plan.domain.edition)
    play = witnessed.HostedPlay(
        settings, plan.domain.edition, plan.whole_split or "", task_set.pk if task_set else None, len(plan.tasks)
    )
    return witnessed.fit(target, play, target.stated)
