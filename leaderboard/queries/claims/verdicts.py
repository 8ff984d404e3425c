"""A claim's verdict, with all that bears on it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from django.db import models

from harness.claims.figures import brief, share
from leaderboard.models import Claim, Run
from leaderboard.queries.claims import checks, evidence, settings
from leaderboard.queries.claims.checks import Check
from leaderboard.queries.claims.evidence import Evidence
from leaderboard.queries.claims.records import Records


class Verdict(models.TextChoices):
    CONFIRMED = "confirmed"
    CONTRADICTED = "contradicted"
    UNVERIFIED = "unverified"


class Peers:
    """What is public, arranged so that a claim finds its like without reading the rest."""

    def __init__(self) -> None:
        #: By model id and domain.
        self.claims: dict[tuple[int | None, str], list[Assessment]] = defaultdict(list)
        self.runs: dict[tuple[int | None, str], list[Run]] = defaultdict(list)
        #: By lowest k, and that figure.
        self.series: dict[tuple[str, str], list[Claim]] = defaultdict(list)

    def add(self, assessments: Iterable["Assessment"], runs: Iterable[Run]) -> None:
        for each in assessments:
            self.series[each.series_key].append(each.claim)
            if each.claim.model_id:
                self.claims[each.key].append(each)
        for run in runs:
            if run.ranks and run.model_id and not run.task_set_id:
                self.runs[run.model_id, run.domain].append(run)


class Assessment:
    """Makes no query. Public ones are shared between threads, and are only to be read."""

    def __init__(self, claim: Claim, records: Records, peers: Peers) -> None:
        self.claim, self._records, self._peers = claim, records, peers
        self.k, figure = claim.headline
        self.figure, self.score = brief(figure), share(figure)
        self.key, self.series_key = (claim.model_id, claim.domain), (self.k, f"{self.score:.9f}")

    @cached_property
    def page(self) -> str:
        return self.claim.get_absolute_url()

    @cached_property
    def settings(self) -> settings.Settings:
        return settings.of_claim(self.claim)

    @cached_property
    def subject(self) -> str:
        """The domain, with whatever sets this figure apart from the usual one."""
        return ", ".join([self.claim.domain, *self.settings.unusual])

    @cached_property
    def transcripts(self) -> list[Evidence]:
        runs, codes = self._records.runs, self._records.codes
        own = self._records.own.get(self.claim.pk, ())
        return [evidence.own_transcripts(self.claim, runs[pk], codes.get(pk, ())) for pk in own]

    @cached_property
    def reruns(self) -> list[Evidence]:
        """Of the claim, or of the transcripts that confirm it. Newest first."""
        proofs = [each.run.pk for each in self.transcripts if each.run and each.effect == "confirms"]
        return [
            evidence.of_rerun(self.claim, rerun, self._records.runs.get(rerun.job.run_id))
            for rerun in self._records.reruns
            if rerun.claim_id == self.claim.pk or rerun.original_id in proofs
        ]

    @cached_property
    def basis(self) -> Evidence | None:
        """What decides it. Only the latest conclusive rerun counts, since among many one fails by chance.

        A failed rerun outweighs transcripts, which cannot prove what model played. One that agrees only within noise
        does not outweigh transcripts that give another figure.
        """
        rerun = next((each for each in self.reruns if each.effect), None)
        if rerun and rerun.effect == "contradicts":
            return rerun
        deciding = [each for each in self.transcripts if each.effect]
        return min(deciding, key=lambda each: each.effect != "confirms", default=rerun)

    @property
    def verdict(self) -> Verdict:
        if self.basis is None:
            return Verdict.UNVERIFIED
        return Verdict.CONFIRMED if self.basis.effect == "confirms" else Verdict.CONTRADICTED

    @cached_property
    def others(self) -> list[Evidence]:
        """Independent figures and other people's runs, none of which decides anything."""
        counted = {each.run.pk for each in (*self.transcripts, *self.reruns) if each.run}
        offered = [self._records.runs[pk] for pk in self._records.offered.get(self.claim.pk, ())]
        offered = [run for run in offered if run.model_id in (None, self.claim.model_id)]
        runs = {run.pk: run for run in (*offered, *self._peers.runs.get(self.key, ())) if run.pk not in counted}
        figures = [
            peer.claim for peer in self._like if peer.is_reference and peer.claim.claimant != self.claim.claimant
        ]
        found = [evidence.other_figure(self.claim, other) for other in figures]
        found += [evidence.other_run(self.claim, run, by_vendor=self._is_vendors(run)) for run in runs.values()]
        return sorted(found, key=self._distance)

    @cached_property
    def measured(self) -> Evidence | None:
        """What the figure is set against: whatever decides it, or else the nearest independent figure."""
        independent = (each for each in self.others if each.gap is not None and self._is_independent(each.run))
        return self.basis or next(independent, None)

    @property
    def gap(self) -> float | None:
        return self.measured.gap if self.measured else None

    @property
    def evidence(self) -> list[Evidence]:
        return [*self.transcripts, *self.reruns, *self.others]

    @cached_property
    def is_reference(self) -> bool:
        """Whether other claims may be measured against it."""
        first_hand = self.claim.measured_by == Claim.Party.INDEPENDENT and not self.claim.second_hand
        return first_hand and self.verdict != Verdict.CONTRADICTED and not self._own_checks

    @cached_property
    def checks(self) -> list[Check]:
        """A figure that nobody is known to stand behind casts no doubt on another."""
        claim = self.claim
        twins = [each for each in self._peers.series.get(self.series_key, ()) if each.name != claim.name]
        like = [peer.claim for peer in self._like]
        twins, like = ([each for each in group if each.measured_by != Claim.Party.SUBMITTER] for group in (twins, like))
        return [*self._own_checks, *checks.copies(claim, twins), *checks.disagreements(claim, like)]

    @cached_property
    def _own_checks(self) -> list[Check]:
        return checks.on_its_own(self.claim)

    @property
    def _like(self) -> list["Assessment"]:
        return [peer for peer in self._peers.claims.get(self.key, ()) if peer.claim.pk != self.claim.pk]

    def _is_vendors(self, run: Run) -> bool:
        return self._records.speaks_for(run.owner_id, self.claim.vendor)

    def _is_independent(self, run: Run | None) -> bool:
        return run is None or (run.ranks and not self._is_vendors(run))

    @staticmethod
    def _distance(each: Evidence) -> tuple[object, ...]:
        """Uploads come last, since anyone can send one. Among equals, the claim gets the benefit of the highest."""
        is_upload = each.run is not None and each.run.origin != Run.Origin.HARNESS
        return each.gap is None, is_upload, len(each.conflicts), -(each.score or 0)
