"""The published claims with their verdicts, kept in each process for as long as nothing that bears on them changes."""

from functools import lru_cache

from django.db import connection
from django.db.models import Q
from django.http import Http404

from leaderboard.models import Attachment, Claim, Organisation, Run
from leaderboard.models.claims import ClaimQuerySet
from leaderboard.models.jobs import Rerun
from leaderboard.models.runs import Viewer
from leaderboard.queries import published
from leaderboard.queries.claims.records import Records
from leaderboard.queries.claims.verdicts import Assessment, Peers

#: Runs, models and organisations are in the stamp of `published`.
_STAMP = " UNION ALL ".join(
    f"SELECT COUNT(*), SUM({changing}) FROM {model._meta.db_table} {where}"
    for model, changing, where in (
        (Claim, "revision", f"WHERE state = '{Claim.State.APPROVED}'"),
        (Attachment, "revision", ""),
        (Organisation.members.through, "id + user_id", ""),
        (Rerun, "id + score", "WHERE verdict <> ''"),
    )
)


class Ledger:
    def __init__(self, snapshot: published.Snapshot) -> None:
        self.runs, self.peers = snapshot.runs, Peers()
        records = Records(Claim.objects.published(), self.runs)
        assessments = [Assessment(claim, records, self.peers) for claim in records.claims]
        self.peers.add(assessments, self.runs.values())
        #: By claim id, in the order of every list.
        self.claims = {each.claim.pk: each for each in sorted(assessments, key=_order)}


def current() -> Ledger:
    with connection.cursor() as cursor:
        cursor.execute(_STAMP)
        stamp = tuple(cursor.fetchall())
    return _ledger(published.current(), stamp)


@lru_cache(maxsize=1)
def _ledger(snapshot: published.Snapshot, stamp: object) -> Ledger:
    return Ledger(snapshot)


def assess(claims: ClaimQuerySet, viewer: Viewer) -> list[Assessment]:
    """Those of the claims that the viewer may see. A public claim has one verdict, whoever asks."""
    ledger, visible = current(), claims.visible_to(viewer)
    states = dict(visible.values_list("pk", "state"))
    public = [each for pk, each in ledger.claims.items() if pk in states]
    if all(state == Claim.State.APPROVED for state in states.values()):
        return public
    unpublished = visible.exclude(state=Claim.State.APPROVED)
    involved = Q(attachments__claim__in=unpublished) | Q(uploads__submission__claims__in=unpublished)
    private_runs = Run.objects.visible_to(viewer).filter(pk__in=Run.objects.filter(involved).values("pk"))
    records = Records(unpublished, ledger.runs | {run.pk: run for run in private_runs.for_listing()})
    return [*public, *(Assessment(claim, records, ledger.peers) for claim in records.claims)]


def assess_one(pk: int, viewer: Viewer) -> Assessment:
    if found := assess(Claim.objects.filter(pk=pk), viewer):
        return found[0]
    raise Http404("There is no such claim.")


def _order(each: Assessment) -> tuple[object, ...]:
    claim = each.claim
    return claim.voice, claim.measured_by != Claim.Party.VENDOR, claim.domain != "telecom", claim.domain, -each.score
