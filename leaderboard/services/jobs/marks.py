"""Stores what reruns say of runs and claims. Whatever changes an entry, a rerun or a model's names ends here."""

from collections.abc import Iterable
from contextlib import suppress

from django.db import transaction
from django.db.models import Q

from leaderboard.models import Claim, Rerun, RerunOutcome, Run
from leaderboard.models.reruns import verdict_of
from leaderboard.queries.claims.records import Records
from leaderboard.queries.jobs import heirs
from leaderboard.queries.jobs.outcomes import outcomes_of
from leaderboard.queries.jobs.rerun_targets import UNPLAYABLE, RerunTarget, target_of

_DERIVED = [field.attname for field in RerunOutcome._meta.concrete_fields if field.name not in ("id", "revision")]


def refresh(entry: Run | Claim) -> None:
    """Recomputes the marks of an entry that has changed, and of those that its reruns, or its being one, bear on."""
    if not Rerun.objects.exists():
        return
    involving = (
        Q(original=entry) | Q(job__run=entry) | Q(outcomes__run=entry) if isinstance(entry, Run) else Q(claim=entry)
    )
    _recompute_each([entry, *heirs.entries_reached_by(Rerun.objects.filter(involving).distinct())])
    if isinstance(entry, Run):
        entry.refresh_from_db(fields=["rerun_verdict", "revision"])


def refresh_all() -> None:
    marked = [*Run.objects.exclude(rerun_verdict=""), *Claim.objects.exclude(outcomes=None)]
    _recompute_each([*marked, *heirs.entries_reached_by(Rerun.objects.all())])


def record_entry(rerun: Rerun, target: RerunTarget) -> None:
    """Saves a rerun with what it tests, by which that is known again if it is renamed, or deleted and sent anew."""
    source = target.source
    rerun.tested = target.stated
    rerun.owner_id = source.owner_id if isinstance(source, Run) else source.proposer_id
    rerun.traces = heirs.traces_of(source) if isinstance(source, Run) else []
    rerun.conduct = sorted(heirs.conduct_of(source))[: heirs.TRACES_KEPT] if isinstance(source, Run) else []
    rerun.save()


def keep_with_claims(run: Run) -> None:
    """Leaves the reruns of a run that is being withdrawn with the claims whose own transcripts it is."""
    if reruns := list(Rerun.objects.filter(outcomes__run=run)):
        own = Records(Claim.objects.filter(attachments__run=run), {run.pk: run}).own
        for rerun in reruns:
            rerun.backed.add(*(claim for claim, runs in own.items() if runs))


def record_again(reruns: Iterable[Rerun]) -> None:
    """Takes their entries as they stand for what was tested: once staff have corrected one, and on upgrade."""
    for rerun in reruns:
        with suppress(*UNPLAYABLE):
            if rerun.entry:
                record_entry(rerun, target_of(rerun.entry, rerun.job.run.edition))


def upgrade() -> None:
    """Derives the marks of reruns that an earlier release stored."""
    unweighed = Rerun.objects.filter(tested={}).exclude(original=None, claim=None)
    if unweighed.exists():
        record_again(unweighed)
        refresh_all()


def _recompute_each(entries: Iterable[Run | Claim]) -> None:
    # In one order, so that two writers cannot deadlock.
    for entry in sorted(set(entries), key=lambda entry: (isinstance(entry, Run), entry.pk)):
        _recompute(entry)


@transaction.atomic
def _recompute(stale: Run | Claim) -> None:
    entry = type(stale).objects.select_for_update().filter(pk=stale.pk).first()
    if entry is None:
        return
    outcomes = outcomes_of(entry)
    # A write makes every process read the entry again.
    if _values(outcomes) != _values(entry.outcomes.all()):
        entry.outcomes.all().delete()
        RerunOutcome.objects.bulk_create(outcomes)
    if isinstance(entry, Run) and entry.rerun_verdict != (verdict := verdict_of(outcomes)):
        Run.objects.filter(pk=entry.pk).update(rerun_verdict=verdict)


def _values(outcomes: Iterable[RerunOutcome]) -> list[list[object]]:
    return [[getattr(outcome, name) for name in _DERIVED] for outcome in outcomes]
