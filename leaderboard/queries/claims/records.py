"""Reads all that bears on some claims, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Mapping

from django.db.models import Q

from harness.audit.findings import CODES
from leaderboard.models import Attachment, Claim, ModelAlias, Organisation, RerunOutcome, Run, StoredFinding, Upload
from leaderboard.models.claims import ClaimQuerySet

_NOTES = [code for code, status in CODES.items() if status == "verified"]


class Records:
    """The transcripts and reruns that bear on some claims, read all at once.

    `runs` are the only ones that count, by id: for a public claim, the public ones.
    """

    def __init__(self, claims: ClaimQuerySet, runs: Mapping[int, Run]) -> None:
        self.claims = list(claims.select_related("model__organisation"))
        self.runs = runs
        #: The ids of the runs that bear on these claims, and of those that would if they were among `runs`.
        self._involved: set[int] = set()
        if unmatched := [claim for claim in self.claims if not claim.is_public]:
            # Never saved: it shows the claim as it would stand once approved.
            models = ModelAlias.objects.models_for(claim.model_name for claim in unmatched)
            for claim in unmatched:
                claim.model = models[claim.model_name]
        self._members: dict[str, set[int]] = defaultdict(set)
        for name, member in Organisation.objects.exclude(members=None).values_list("name", "members"):
            self._members[name.casefold()].add(member)

        #: Run ids, by claim id.
        self.own: dict[int, list[int]] = defaultdict(list)
        self.offered: dict[int, list[int]] = defaultdict(list)
        self._read_runs(claims)
        own = {run for ids in self.own.values() for run in ids}

        #: By run id.
        self.codes: dict[int, set[str]] = defaultdict(set)
        findings = StoredFinding.objects.filter(run__in=own).exclude(code__in=_NOTES)
        for run, code in findings.order_by().values_list("run", "code").distinct():
            self.codes[run].add(code)
        outcomes = RerunOutcome.objects.filter(Q(claim__in=claims) | Q(run__in=own)).exclude(verdict="")
        #: Newest first.
        self.outcomes = list(outcomes.select_related("rerun__job__started_by", "rerun__job__run"))
        self._involved.update(each.rerun.job.run_id for each in self.outcomes)

    def hold_for(self, runs: Mapping[int, Run]) -> bool:
        """Whether these records would be the same, read with those runs. A run that changes is a new object."""
        return all(runs.get(pk) is self.runs.get(pk) for pk in self._involved)

    def speaks_for(self, account: int | None, organisation: str) -> bool:
        return account in self._members.get(organisation.casefold(), ())

    def _read_runs(self, claims: ClaimQuerySet) -> None:
        """Finds each claim's own transcripts: those of whoever made it. Who proposed it counts for nothing."""
        by_id = {claim.pk: claim for claim in self.claims}
        uploads = Upload.objects.filter(submission__claims__in=claims).values_list("submission__claims", "runs")
        for claim_id, run_id in dict.fromkeys(uploads):
            self._involved.add(run_id)
            if (run := self.runs.get(run_id)) and (claim := by_id.get(claim_id)) and run.domain == claim.domain:
                self.own[claim_id].append(run_id)
        for attachment in Attachment.objects.filter(claim__in=claims):
            self._involved.add(attachment.run_id)
            run, claim = self.runs.get(attachment.run_id), by_id.get(attachment.claim_id)
            if run and claim and run.pk not in self.own[claim.pk]:
                (self.own if self._is_own(attachment, claim, run) else self.offered)[claim.pk].append(run.pk)

    def _is_own(self, attachment: Attachment, claim: Claim, run: Run) -> bool:
        # It decides only the claim that it was granted to back, and then as a rerun does.
        if run.origin == Run.Origin.HOSTED:
            return False
        accounts = (attachment.attached_by_id, run.owner_id)
        return attachment.on_behalf or all(self.speaks_for(account, claim.claimant) for account in accounts)
