"""What an account may attach to a claim, and take off it."""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from leaderboard.models import Attachment, Claim, Run


def speaks_for_claimant(account: User, claim: Claim) -> bool:
    return claim.claimant.casefold() in {each.name.casefold() for each in account.organisations.all()}


def attachable_by(account: User, claim: Claim) -> QuerySet[Run]:
    """The runs that an account may attach to a claim.

    A private run has no model yet. If it is published as another, it counts for nothing. A hosted run is
    attached to no claim, since its owner could choose it from many.
    """
    runs = Run.objects.visible_to(account).filter(domain=claim.domain, task_set=None)
    runs = runs.exclude(origin__in=[Run.Origin.BASELINE, Run.Origin.HOSTED]).exclude(status=Run.Status.INCOMPLETE)
    if claim.model_id:
        runs = runs.filter(Q(model=claim.model_id) | Q(is_public=False))
    return runs if account.is_staff else runs.filter(owner=account)


def made_by(account: User, claim: Claim) -> QuerySet[Attachment]:
    """The attachments that an account made to a claim. For staff, all of them."""
    attachments = Attachment.objects.filter(claim=claim)
    return attachments if account.is_staff else attachments.filter(attached_by=account, run__owner=account)


def removable_by(account: User, claim: Claim) -> QuerySet[Attachment]:
    """The attachments that an account may take off a claim.

    Transcripts that may have decided a public verdict stay, unless staff take them off or the run is withdrawn.
    """
    if account.is_staff:
        return made_by(account, claim)
    attachments = made_by(account, claim).filter(on_behalf=False)
    return attachments.filter(run__is_public=False) if speaks_for_claimant(account, claim) else attachments
