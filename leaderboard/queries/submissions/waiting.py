"""What waits for a decision by staff."""

from dataclasses import dataclass

from django.db.models import QuerySet

from leaderboard.models import Attachment, Claim, HostedRun, Submission
from leaderboard.queries.claims.attachments import speaks_for_claimant


@dataclass
class Waiting:
    submissions: QuerySet[Submission]
    proposals: QuerySet[Claim]
    attachments: list[Attachment]
    hosted_runs: QuerySet[HostedRun]

    @property
    def count(self) -> int:
        return self.submissions.count() + self.proposals.count() + len(self.attachments) + self.hosted_runs.count()


def for_staff() -> Waiting:
    """Oldest first."""
    return Waiting(
        Submission.objects.filter(review=Submission.Review.REQUESTED).select_related("owner").order_by("changed"),
        Claim.objects.filter(state=Claim.State.PROPOSED).select_related("proposer").order_by("pk"),
        unvouched(Attachment.objects.all()),
        HostedRun.objects.filter(state=HostedRun.State.REQUESTED).exclude(owner=None).select_related("owner").reverse(),
    )


def unvouched(attachments: QuerySet[Attachment]) -> list[Attachment]:
    """Those that would decide a public claim, if staff said that whoever attached them speaks for the claimant."""
    unanswered = attachments.filter(
        is_reviewed=False, on_behalf=False, attached_by__is_staff=False, claim__state=Claim.State.APPROVED
    )
    found = unanswered.select_related("claim__model__organisation", "attached_by")
    return [
        each
        for each in found.prefetch_related("attached_by__organisations")
        if each.claim.claimant and each.attached_by and not speaks_for_claimant(each.attached_by, each.claim)
    ]
