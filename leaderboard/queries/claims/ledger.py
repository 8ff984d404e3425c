"""The published claims with their verdicts, kept in each process for as long as nothing that bears on them changes."""

import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

from django.db import connection
from django.db.models import Q

from leaderboard.models import Attachment, Claim, Job, Organisation, Rerun, RerunOutcome, Run
from leaderboard.models.claims import ClaimQuerySet
from leaderboard.models.runs import Viewer
from leaderboard.queries.boards import published
from leaderboard.queries.claims.records import Records
from leaderboard.queries.claims.verdicts import Assessment, Peers, Series, Subject, series_key
from leaderboard.queries.missing import NotFoundError

_Item = TypeVar("_Item")
_Key = TypeVar("_Key")
_JOBS, _RERUNS = Job._meta.db_table, Rerun._meta.db_table
#: Public runs, models and organisations are in the stamp of `published`.
_STAMP = " UNION ALL ".join(
    f"SELECT COUNT(*), SUM({changing}) FROM {model._meta.db_table} {where}"
    for model, changing, where in (
        (Claim, "revision", f"WHERE state = '{Claim.State.APPROVED}'"),
        (Attachment, "revision", ""),
        (Organisation.members.through, "id + user_id", ""),
        (RerunOutcome, "revision", ""),
        (Run, "hosted_starts", f"WHERE id IN (SELECT run_id FROM {_JOBS} WHERE id IN (SELECT job_id FROM {_RERUNS}))"),
    )
)


class AssessedClaims:
    """The assessments of all public claims.

    It takes over from the one before it whatever a change of runs leaves as it was, which is nearly everything.
    """

    def __init__(self, snapshot: published.Snapshot, stamp: object, before: "AssessedClaims | None") -> None:
        self.snapshot, self.stamp = snapshot, stamp
        if before and not before._holds_for(snapshot, stamp):
            before = None
        self._records: Records = before._records if before else Records(Claim.objects.published(), snapshot.runs)
        self._series: Series = before._series if before else _grouped(self._records.claims, series_key)
        self._runs = _grouped(filter(_is_evidence, snapshot.runs.values()), _subject)
        self._peers: dict[Subject, Peers] = {}
        for subject, claims in _grouped(self._records.claims, _subject).items():
            peers = self.peers_of(subject)
            if before and _revisions(before._peers[subject]) == _revisions(peers):
                peers = before._peers[subject]
            else:
                peers.claims = [Assessment(claim, self._records, peers) for claim in claims]
            self._peers[subject] = peers
        assessments = {each.claim.pk: each for peers in self._peers.values() for each in peers.claims}
        listed = sorted((assessments[claim.pk] for claim in self._records.claims), key=_order)
        #: By claim id, in the order of every list.
        self.claims = {each.claim.pk: each for each in listed}

    def peers_of(self, subject: Subject) -> Peers:
        return self._peers.get(subject) or Peers(self._series, self._runs.get(subject, []))

    def _holds_for(self, snapshot: published.Snapshot, stamp: object) -> bool:
        same_names = self.snapshot.catalogue <= snapshot.catalogue
        return self.stamp == stamp and same_names and self._records.hold_for(snapshot.runs)


_latest: AssessedClaims | None = None
_refreshing = threading.Lock()


def current() -> AssessedClaims:
    global _latest
    with connection.cursor() as cursor:
        cursor.execute(_STAMP)
        stamp = tuple(cursor.fetchall())
    snapshot = published.current()
    with _refreshing:
        if _latest is None or _latest.snapshot is not snapshot or _latest.stamp != stamp:
            _latest = AssessedClaims(snapshot, stamp, _latest)
        return _latest


def assess(claims: ClaimQuerySet, viewer: Viewer) -> list[Assessment]:
    """Assesses those of the claims that the viewer may see. A public claim has one verdict, whoever asks."""
    ledger, visible = current(), claims.visible_to(viewer)
    states = dict(visible.values_list("pk", "state"))
    public = [each for pk, each in ledger.claims.items() if pk in states]
    if all(state == Claim.State.APPROVED for state in states.values()):
        return public
    unpublished = visible.exclude(state=Claim.State.APPROVED)
    involved = Q(attachments__claim__in=unpublished) | Q(uploads__submission__claims__in=unpublished)
    private_runs = Run.objects.visible_to(viewer).filter(pk__in=Run.objects.filter(involved).values("pk"))
    records = Records(unpublished, ledger.snapshot.runs | {run.pk: run for run in private_runs.for_listing()})
    return [*public, *(Assessment(claim, records, ledger.peers_of(_subject(claim))) for claim in records.claims)]


def assess_one(pk: int, viewer: Viewer) -> Assessment:
    if found := assess(Claim.objects.filter(pk=pk), viewer):
        return found[0]
    raise NotFoundError("There is no such claim.")


def _subject(each: Claim | Run) -> Subject:
    return each.model_id, each.domain


def _is_evidence(run: Run) -> bool:
    return bool(run.model_id and run.ranks and not run.task_set_id)


def _revisions(peers: Peers) -> list[tuple[int, int]]:
    return [(run.pk, run.revision) for run in peers.runs]


def _grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _order(each: Assessment) -> tuple[object, ...]:
    claim = each.claim
    return claim.voice, claim.measured_by != Claim.Party.VENDOR, claim.domain != "telecom", claim.domain, -each.score
