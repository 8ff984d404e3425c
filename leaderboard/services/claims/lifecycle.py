"""Makes claims, decides on them, and attaches transcripts to them."""

from collections.abc import Mapping

from django.contrib.auth.models import User
from django.db import transaction

from domains.bridge.banking import retrieval_in
from harness.claims.figures import figures_of
from harness.claims.proof import first_miss
from leaderboard.models import Attachment, Claim, Run, Submission
from leaderboard.queries.claims.attachments import removable_by
from leaderboard.queries.claims.settings import trials_of
from leaderboard.services.boards.catalogue import model_made_by
from leaderboard.services.jobs import marks
from leaderboard.services.runs.publishing import model_named
from leaderboard.services.runs.rows import storable
from leaderboard.services.site import rates

PROPOSALS_PER_HOUR = 60


def propose(claim: Claim, proposer: User) -> None:
    """Stores it, private to its proposer and staff. Raises `OverLimitError`."""
    rates.spend("proposed claims", proposer.pk, limit=PROPOSALS_PER_HOUR, seconds=rates.HOUR)
    claim.proposer, claim.state = proposer, Claim.State.PROPOSED
    claim.save()


@transaction.atomic
def decide(claim: Claim, state: str) -> None:
    """Saves it in that state. Only approval adds its model to the public catalogue."""
    claim.state = state
    claim.save()
    claim.model = model_made_by(claim.model_name, claim.organisation) if claim.is_public else None
    claim.save(update_fields=["model"])
    marks.refresh(claim)


def attach(claim: Claim, run: Run, by: User, *, on_behalf: bool = False) -> None:
    """Attaches a run to a claim. Only staff vouch for a run, and only staff take that back."""
    vouching = {"attached_by": by, "on_behalf": on_behalf and by.is_staff}
    if by.is_staff:
        Attachment.objects.update_or_create(claim=claim, run=run, defaults=vouching)
    else:
        Attachment.objects.get_or_create(claim=claim, run=run, defaults=vouching)


def detach(claim: Claim, run: Run, by: User) -> bool:
    """False if that is not theirs to do."""
    return bool(removable_by(by, claim).filter(run=run).delete()[0])


def retract(claim: Claim, by: User) -> bool:
    """Deletes a proposal of theirs that is not public. False if it is no such thing."""
    theirs = Claim.objects.filter(pk=claim.pk, proposer=by, submission=None)
    return bool(theirs.exclude(state=Claim.State.APPROVED).delete()[0])


@transaction.atomic
def claim_figures(submission: Submission, figures: Mapping[str, Mapping[str, object]]) -> list[Claim]:
    """Sets a submission's claims: `{"telecom": {"1": "98.2"}}`, in percent. Raises `ValueError`.

    They are private until `publish_claims_of`. One whose figures stay as they were keeps its address and its reruns.
    """
    earlier, claims = {claim.domain: claim for claim in submission.claims.all()}, []
    for given, series in figures.items():
        domain, checked = storable(given)[:200], figures_of(series)
        if not checked:
            continue
        claim = earlier.get(domain)
        if claim is None or claim.figures != checked:
            claim = _private_claim(submission)
        claim.model_name, claim.domain, claim.figures = submission.model_name or str(submission), domain, checked
        claim.drops_zeros = submission.drops_zeros
        claim.save()
        marks.refresh(claim)
        claims.append(claim)
    submission.claims.exclude(pk__in=[claim.pk for claim in claims]).delete()
    return claims


@transaction.atomic
def publish_claims_of(submission: Submission) -> None:
    """Publishes an approved submission's claims. Each takes the settings of the run that it is about."""
    runs = list(submission.runs)
    for claim in submission.claims.all():
        run = _run_behind(claim, runs)
        claim.model_name = submission.model_name or (run or runs[0]).model_name
        claim.state, claim.model = Claim.State.APPROVED, model_named(claim.model_name)
        claim.source_url = next((link for link in submission.links.split() if len(link) <= 1000), "")
        _credit(claim, submission)
        describe(claim, run if run and run.split else None)
        claim.save()
        marks.refresh(claim)


def withdraw_claims_of(submission: Submission) -> None:
    """Makes private the claims of a submission that is withdrawn or declined."""
    submission.claims.update(state=Claim.State.PRIVATE, model=None)
    for claim in submission.claims.all():
        marks.refresh(claim)


def _private_claim(submission: Submission) -> Claim:
    return Claim(
        state=Claim.State.PRIVATE,
        submission=submission,
        proposer_id=submission.owner_id,
        measured_by=Claim.Party.SUBMITTER,
        source="A submission to this site",
        date=submission.created.date(),
    )


def _run_behind(claim: Claim, runs: list[Run]) -> Run | None:
    def unlikeness(run: Run) -> tuple[bool, ...]:
        return not run.split, bool(first_miss(claim.figures, run.pass_k)), run.split != "base", run.mode != "default"

    return min((run for run in runs if run.domain == claim.domain), key=unlikeness, default=None)


def _credit(claim: Claim, submission: Submission) -> None:
    """Anyone can type an organisation's name, so it is credited only if the owner is known to speak for it."""
    spoken_for = {name.casefold() for name in submission.owner.organisations.values_list("name", flat=True)}
    claim.measurer = submission.organisation if submission.organisation.casefold() in spoken_for else ""
    if claim.vendor.casefold() in spoken_for:
        claim.measured_by = Claim.Party.VENDOR
    else:
        claim.measured_by = Claim.Party.INDEPENDENT if claim.measurer and claim.vendor else Claim.Party.SUBMITTER


def describe(claim: Claim, run: Run | None) -> None:
    """Unsaved. Gives a claim the settings of the run that it came with."""
    for name in ("edition", "split", "mode", "reasoning_effort"):
        setattr(claim, name, getattr(run, name, ""))
    claim.retrieval = retrieval_in(claim.edition)
    claim.voice = claim.mode == "voice"
    claim.mode = "default" if claim.voice else claim.mode
    claim.simulator = run.simulator_name[:200] if run else ""
    claim.trials = trials_of(run) if run else None
