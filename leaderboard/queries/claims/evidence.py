"""Weighs one run, rerun or other figure against a claim."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from harness.claims import proof
from harness.claims.figures import share
from harness.claims.proof import Effect
from harness.claims.settings import DEFINING, ClaimDifference
from leaderboard.models import Claim, RerunOutcome, Run
from leaderboard.models.runs import RerunVerdict
from leaderboard.queries.claims import settings

Kind = Literal["transcripts", "rerun", "witnessed", "run", "figure"]
_ORIGINS: dict[str, str] = {
    Run.Origin.HARNESS: "This site",
    Run.Origin.IMPORT: "An imported run",
    Run.Origin.HOSTED: "A witnessed run",
}
_OF_RERUNS: dict[str, tuple[Effect, str]] = {
    RerunVerdict.REPRODUCED: ("confirms", "A whole rerun by this site shows it to be less than 10 points too high."),
    RerunVerdict.NOT_REPRODUCED: ("contradicts", "A rerun by this site is lower by more than noise explains."),
}
_OF_WITNESSED: dict[str, tuple[Effect, str]] = {
    RerunVerdict.REPRODUCED: ("confirms", "A witnessed run of its agent shows it to be less than 10 points too high."),
    RerunVerdict.NOT_REPRODUCED: ("contradicts", "A witnessed run of its agent is lower by more than noise explains."),
}


@dataclass(frozen=True, kw_only=True)
class Evidence:
    kind: Kind
    by: str
    page: str | None
    #: At the claim's lowest k, from 0 to 1.
    score: float | None
    claimed: float
    effect: Effect = ""
    reason: str = ""
    differences: list[ClaimDifference] = field(default_factory=list)
    #: Whether it measures the same thing, so that the gap means something.
    comparable: bool = True
    #: Of the gap.
    interval: tuple[float, float] | None = None
    confidence: float | None = None
    run: Run | None = None
    #: For a witnessed run, public or not: how many hosted runs its owner has started on its board.
    hosted_starts: int | None = None

    @property
    def gap(self) -> float | None:
        """Measured minus claimed."""
        return self.score - self.claimed if self.score is not None and self.comparable else None

    @property
    def conflicts(self) -> list[ClaimDifference]:
        return [each for each in self.differences if each.is_stated]


def own_transcripts(claim: Claim, run: Run, codes: Collection[str]) -> Evidence:
    """What a claim's own transcripts say of it. `codes` are those of the run's findings that lower its status."""
    replayed = proof.ReplayedRun(run.status, run.split, run.pass_k, set(codes))
    if obstacle := _obstacle(claim, run, replayed):
        return _of_run(claim, run, "transcripts", "Its own transcripts", obstacle)
    effect, reason = proof.weigh(claim.figures, replayed, agent=claim.agent)
    return _of_run(claim, run, "transcripts", "Its own transcripts", reason, effect)


def other_run(claim: Claim, run: Run, *, by_vendor: bool = False) -> Evidence:
    by = _ORIGINS.get(run.origin, "The vendor’s upload" if by_vendor else "An upload")
    why = "It was not played to back this claim" if run.witnessed else "It is not the claim’s own"
    return _of_run(claim, run, "run", by, f"{why}, so it decides nothing.")


def other_figure(claim: Claim, other: Claim) -> Evidence:
    k, figure = claim.headline
    mine, theirs = settings.of_claim(claim), settings.of_claim(other)
    return Evidence(
        kind="figure",
        by=other.who,
        page=other.get_absolute_url(),
        score=share(other.figures[k]) if k in other.figures else None,
        claimed=share(figure),
        reason=other.source + (f"; reasoning effort: {other.reasoning_effort}" if other.reasoning_effort else ""),
        differences=mine.differences(theirs),
        comparable=not mine.as_usual().conflicts(theirs.as_usual(), DEFINING),
    )


def of_rerun(claim: Claim, outcome: RerunOutcome, run: Run | None) -> Evidence:
    """What a rerun, or a witnessed run that backs it, says of a claim. `run` is that run, where it is public."""
    is_witnessed = outcome.rerun.is_witnessed
    reasons = _OF_WITNESSED if is_witnessed else _OF_RERUNS
    effect, reason = reasons[outcome.verdict] if outcome.decides else ("", outcome.outlook)
    by = "This site’s rerun" if outcome.is_whole else "This site’s spot check"
    tested, low, high = outcome.original_score, outcome.gap_low, outcome.gap_high
    return Evidence(
        kind="witnessed" if is_witnessed else "rerun",
        by=_ORIGINS[Run.Origin.HOSTED] if is_witnessed else by,
        page=run.get_absolute_url() if run else None,
        score=outcome.score,
        claimed=share(claim.headline[1]) if tested is None else tested,
        effect=effect,
        reason=" ".join(filter(None, [reason, *outcome.remarks])),
        differences=[ClaimDifference(each["setting"], each["original"], each["rerun"]) for each in outcome.differences],
        comparable=not outcome.obstacle,
        interval=None if low is None or high is None else (low, high),
        confidence=outcome.confidence,
        hosted_starts=outcome.rerun.job.run.hosted_starts if is_witnessed else None,
        run=run,
    )


def _of_run(claim: Claim, run: Run, kind: Kind, by: str, reason: str, effect: Effect = "") -> Evidence:
    k, figure = claim.headline
    mine, theirs = settings.of_claim(claim), settings.of_run(run)
    return Evidence(
        kind=kind,
        by=by,
        page=run.get_absolute_url(),
        score=run.score(int(k)),
        claimed=share(figure),
        effect=effect,
        reason=reason,
        differences=mine.differences(theirs),
        comparable=bool(effect or (run.split and not mine.as_usual().conflicts(theirs, DEFINING))),
        run=run,
        hosted_starts=run.hosted_starts if run.witnessed else None,
    )


def _obstacle(claim: Claim, run: Run, replayed: proof.ReplayedRun) -> str:
    """Why these cannot be the transcripts behind the figure, if they cannot."""
    if run.domain != claim.domain or run.task_set_id:
        return "The run is on other tasks."
    if run.model_id and claim.model_id and run.model_id != claim.model_id:
        return "The run is of another model."
    if unfit := proof.unfit(replayed):
        return unfit
    if claim.tasks not in (None, run.task_count):
        return f"The claim is of {claim.tasks:,} tasks, and the run has {run.task_count:,}."
    stated = settings.of_claim(claim)
    # A submission's figures are about its own files, whatever those were run on.
    expected = stated if claim.submission_id else stated.as_usual()
    conflicts = expected.conflicts(settings.of_run(run), (*DEFINING, "trials", "user simulator"))
    return conflicts[0].sentence if conflicts else ""
