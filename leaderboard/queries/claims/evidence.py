"""Weighs one run, rerun or other figure against a claim."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from harness.claims.figures import as_rounded, brief, decimals, share
from harness.wording import listed
from leaderboard.models import Claim, RerunOutcome, Run
from leaderboard.models.runs import RerunVerdict
from leaderboard.queries.claims import settings
from leaderboard.queries.claims.settings import DEFINING, ClaimDifference

Effect = Literal["confirms", "contradicts", ""]
Kind = Literal["transcripts", "rerun", "run", "figure"]
#: Findings that say a run is only part of an evaluation.
_PARTIAL = {"tasks_missing", "trials_uneven", "judge_incomplete"}
#: Findings that a claim discloses when it states an agent of its own.
_DISCLOSED = {"custom_agent", "policy_changed", "simulator_changed"}
_ORIGINS: dict[str, str] = {Run.Origin.HARNESS: "This site", Run.Origin.IMPORT: "An imported run"}
_OF_RERUNS: dict[str, tuple[Effect, str]] = {
    RerunVerdict.REPRODUCED: ("confirms", "A whole rerun by this site shows it to be less than 10 points too high."),
    RerunVerdict.NOT_REPRODUCED: ("contradicts", "A rerun by this site is lower by more than noise explains."),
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

    @property
    def gap(self) -> float | None:
        """Measured minus claimed."""
        return self.score - self.claimed if self.score is not None and self.comparable else None

    @property
    def conflicts(self) -> list[ClaimDifference]:
        return [each for each in self.differences if each.is_stated]


def first_miss(claim: Claim, run: Run) -> str | None:
    """The first k at which the run's recomputed score is not the claim's figure, to the claim's rounding."""
    return next((k for k, figure in claim.figures.items() if not as_rounded(figure).holds(run.pass_k.get(k, -1))), None)


def own_transcripts(claim: Claim, run: Run, codes: Collection[str]) -> Evidence:
    """What a claim's own transcripts say of it. `codes` are those of the run's findings that lower its status."""
    effect, reason = _weigh(claim, run, set(codes))
    return _of_run(claim, run, "transcripts", "Its own transcripts", reason, effect)


def other_run(claim: Claim, run: Run, *, by_vendor: bool = False) -> Evidence:
    by = _ORIGINS.get(run.origin, "The vendor’s upload" if by_vendor else "An upload")
    return _of_run(claim, run, "run", by, "It is not the claim’s own, so it decides nothing.")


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
    """What a rerun says of a claim. `run` is the rerun's own, where it is public."""
    effect, reason = _OF_RERUNS[outcome.verdict] if outcome.decides else ("", outcome.outlook)
    tested, low, high = outcome.original_score, outcome.gap_low, outcome.gap_high
    return Evidence(
        kind="rerun",
        by="This site’s rerun" if outcome.is_whole else "This site’s spot check",
        page=run.get_absolute_url() if run else None,
        score=outcome.score,
        claimed=share(claim.headline[1]) if tested is None else tested,
        effect=effect,
        reason=" ".join(filter(None, [reason, *outcome.remarks])),
        differences=[ClaimDifference(each["setting"], each["original"], each["rerun"]) for each in outcome.differences],
        comparable=not outcome.obstacle,
        interval=None if low is None or high is None else (low, high),
        confidence=outcome.confidence,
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
    )


def _weigh(claim: Claim, run: Run, codes: set[str]) -> tuple[Effect, str]:
    """The effect of a run on a claim, and the reason for it.

    A flawed run can show that a figure is not what its transcripts give, but only a sound one can prove it.
    """
    if obstacle := _obstacle(claim, run, codes):
        return "", obstacle
    if k := first_miss(claim, run):
        figure = claim.figures[k]
        replayed = f"{run.pass_k[k]:.{min(max(1, decimals(figure)), 6)}%}"
        return "contradicts", f"Replayed, its own transcripts give a pass^{k} of {replayed}, and it states {figure}%."
    if flaws := codes - (_DISCLOSED if claim.agent not in ("", Claim.Agent.STANDARD) else set()):
        return "", f"They give the figure, but the run is {run.status} ({listed(sorted(flaws))}), and proves nothing."
    k, figure = claim.headline
    return "confirms", f"Replayed, its own transcripts give the pass^{k} of {brief(figure)}% that it states."


def _obstacle(claim: Claim, run: Run, codes: set[str]) -> str:
    """Why these cannot be the transcripts behind the figure, if they cannot."""
    if run.status in (Run.Status.UNCHECKED, Run.Status.INCOMPLETE):
        return f"The run is {run.status}, so it has no replayed score."
    if run.domain != claim.domain or run.task_set_id:
        return "The run is on other tasks."
    if run.model_id and claim.model_id and run.model_id != claim.model_id:
        return "The run is of another model."
    if not run.split or codes & _PARTIAL:
        return "The run is not a whole official split, evenly tried and graded."
    if claim.tasks not in (None, run.task_count):
        return f"The claim is of {claim.tasks:,} tasks, and the run has {run.task_count:,}."
    stated = settings.of_claim(claim)
    # A submission's figures are about its own files, whatever those were run on.
    expected = stated if claim.submission_id else stated.as_usual()
    for setting, claimed, other in expected.conflicts(settings.of_run(run), (*DEFINING, "trials", "user simulator")):
        return f"The run differs from the claim in its {setting}: {other}, against {claimed}."
    if missing := [k for k in claim.figures if k not in run.pass_k]:
        return f"The run has too few trials to give pass^{missing[0]}."
    return ""
