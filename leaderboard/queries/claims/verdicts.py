"""A claim's verdict, with all that bears on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from django.db import models

from harness.claims.figures import brief, share
from harness.claims.settings import StatedSettings
from leaderboard.models import Claim, Run
from leaderboard.queries.claims import checks, evidence, settings
from leaderboard.queries.claims.checks import ClaimCheck
from leaderboard.queries.claims.evidence import Evidence
from leaderboard.queries.claims.records import Records


class ClaimVerdict(models.TextChoices):
    CONFIRMED = "confirmed"
    CONTRADICTED = "contradicted"
    UNVERIFIED = "unverified"


#: A model's id, and a domain.
Subject = tuple[int | None, str]
#: Public claims, by their lowest k and its figure.
Series = Mapping[tuple[str, str], list[Claim]]


@dataclass
class Peers:
    """What is public of one model in one domain, so that a claim finds its like without reading the rest."""

    series: Series
    runs: list[Run] = field(default_factory=list)
    claims: list["Assessment"] = field(default_factory=list)


def series_key(claim: Claim) -> tuple[str, str]:
    k, figure = claim.headline
    return k, f"{share(figure):.9f}"


class Assessment:
    """A claim with its evidence, checks and verdict.

    It makes no query. Public ones are shared between threads, and are only to be read.
    """

    def __init__(self, claim: Claim, records: Records, peers: Peers) -> None:
        self.claim, self._records, self._peers = claim, records, peers
        self.k, figure = claim.headline
        self.figure, self.score = brief(claim.shown_figures[self.k]), share(figure)

    @cached_property
    def page(self) -> str:
        return self.claim.get_absolute_url()

    @cached_property
    def settings(self) -> StatedSettings:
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
        """The reruns of the claim, or of the transcripts that confirm it, newest first."""
        proofs = [each.run.pk for each in self.transcripts if each.run and each.effect == "confirms"]
        return [
            evidence.of_rerun(self.claim, outcome, self._records.runs.get(outcome.rerun.job.run_id))
            for outcome in self._records.outcomes
            if outcome.claim_id == self.claim.pk or outcome.run_id in proofs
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
    def verdict(self) -> ClaimVerdict:
        if self.basis is None:
            return ClaimVerdict.UNVERIFIED
        return ClaimVerdict.CONFIRMED if self.basis.effect == "confirms" else ClaimVerdict.CONTRADICTED

    @cached_property
    def others(self) -> list[Evidence]:
        """Independent figures and other people's runs, none of which decides anything."""
        counted = {each.run.pk for each in (*self.transcripts, *self.reruns) if each.run}
        offered = [self._records.runs[pk] for pk in self._records.offered.get(self.claim.pk, ())]
        offered = [run for run in offered if run.model_id in (None, self.claim.model_id)]
        runs = {run.pk: run for run in (*offered, *self._peers.runs) if run.pk not in counted}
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
        return first_hand and self.verdict != ClaimVerdict.CONTRADICTED and not self._own_checks

    @cached_property
    def checks(self) -> list[ClaimCheck]:
        """What casts doubt on the figure. One that nobody is known to stand behind casts none on another."""
        claim = self.claim
        twins = [each for each in self._peers.series.get(series_key(claim), ()) if each.name != claim.name]
        like = [peer.claim for peer in self._like]
        twins, like = ([each for each in group if each.measured_by != Claim.Party.SUBMITTER] for group in (twins, like))
        return [*self._own_checks, *checks.copies(claim, twins), *checks.disagreements(claim, like)]

    @cached_property
    def _own_checks(self) -> list[ClaimCheck]:
        return checks.on_its_own(self.claim)

    @property
    def _like(self) -> list["Assessment"]:
        return [peer for peer in self._peers.claims if peer.claim.model_id and peer.claim.pk != self.claim.pk]

    def _is_vendors(self, run: Run) -> bool:
        return self._records.speaks_for(run.owner_id, self.claim.vendor)

    def _is_independent(self, run: Run | None) -> bool:
        return run is None or (run.ranks and not self._is_vendors(run))

    @staticmethod
    def _distance(each: Evidence) -> tuple[object, ...]:
        """Sorts evidence by how near it is to the claim.

        Uploads come last, since anyone can send one. Among equals, the claim gets the benefit of the highest.
        """
        is_upload = each.run is not None and each.run.origin != Run.Origin.HARNESS
        return each.gap is None, is_upload, len(each.conflicts), -(each.score or 0)
