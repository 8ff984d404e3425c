"""Makes claims, decides on them, and attaches transcripts to them."""

from collections.abc import Mapping

from django.db import transaction

from harness.claims.figures import figures_of
from leaderboard.models import Submission
from leaderboard.models.claims import Claim
from leaderboard.services.publishing import model_named
from leaderboard.services.rows import storable


@transaction.atomic
def claim_figures(submission: Submission, figures: Mapping[str, Mapping[str, object]]) -> list[Claim]:
    """Replaces a submission's claims: `{"telecom": {"1": "98.2"}}`, in percent. Raises `ValueError`.

    They are private until `publish_claims_of`, and the submission's own runs decide their verdicts.
    """
    submission.claims.all().delete()
    return Claim.objects.bulk_create(
        Claim(
            state=Claim.State.PRIVATE,
            submission=submission,
            proposer_id=submission.owner_id,
            model_name=submission.model_name or "Unnamed model",
            organisation=submission.organisation,
            domain=storable(domain)[:200],
            figures=checked,
            measured_by=Claim.Party.SUBMITTER,
            source="Submitted to this site",
            date=submission.created.date(),
        )
        for domain, series in figures.items()
        if (checked := figures_of(series))
    )


@transaction.atomic
def publish_claims_of(submission: Submission) -> None:
    """For when staff approve the submission."""
    for claim in submission.claims.all():
        claim.model_name = submission.model_name or claim.model_name
        claim.state, claim.model = Claim.State.APPROVED, model_named(claim.model_name)
        claim.save()


def withdraw_claims_of(submission: Submission) -> None:
    """For when the submission is withdrawn or rejected."""
    submission.claims.update(state=Claim.State.PRIVATE)
