"""What a badge says. Its left half names what was measured, so that it cannot stand for anything else."""

from typing import NamedTuple
from unicodedata import east_asian_width

from harness.commands.terminal import printable
from harness.wording import clipped
from leaderboard.models import Run
from leaderboard.models.runs import witness_mark
from leaderboard.queries.claims import settings
from leaderboard.queries.claims.verdicts import Assessment

_GOOD, _BAD, _WARN, _NEUTRAL = "#166c38", "#b3261e", "#7d5300", "#59626d"
#: Between a status and the witnessed mark.
_THEN = " · "
_COLOURS = {
    **dict.fromkeys(("verified", "reproduced", "confirmed"), _GOOD),
    **dict.fromkeys(("mismatched", "doubtful", "not reproduced", "contradicted"), _BAD),
    "nonstandard": _WARN,
}


class Badge(NamedTuple):
    subject: str
    status: str

    @property
    def colour(self) -> str:
        return _COLOURS.get(self.status.partition(_THEN)[0], _NEUTRAL)

    @property
    def widths(self) -> tuple[int, int]:
        """The width of each half's text, which the SVG stretches to fit, whatever font the reader has."""
        return _width(self.subject), _width(self.status)


def of_run(run: Run) -> Badge:
    where = ", ".join([f"{run.domain} {run.edition}".strip(), *settings.of_run(run).unusual])
    if run.witnessed:
        where += ", custom agent"
    if not run.split and run.pass_k:
        where += f", {run.task_count} tasks"
    score = run.score(1) if run.status != Run.Status.UNCHECKED else None
    figure = "" if score is None else f" · pass^1 {score:.1%}"
    return Badge(_subject(run.name, where, figure), _THEN.join(filter(None, [_standing(run), run.witness_mark])))


def of_claim(assessment: Assessment) -> Badge:
    claim = assessment.claim
    figure = f" · claimed pass^{assessment.k} {assessment.figure}%"
    status: str = assessment.verdict if claim.is_public else claim.state
    if claim.is_public and assessment.basis and assessment.basis.hosted_starts is not None:
        status += _THEN + witness_mark(assessment.basis.hosted_starts)
    return Badge(_subject(claim.name, assessment.subject, figure), status)


def _standing(run: Run) -> str:
    if not run.is_public:
        return f"{run.status}, private"
    if run.is_baseline:
        return "baseline"
    if run.failed_rerun:
        return "not reproduced"
    return "reproduced" if run.reproduced and run.ranks else run.status


def _subject(name: str, where: str, figure: str) -> str:
    return printable(f"τ-bench {clipped(where, 70)} · {clipped(name, 40)}{figure}")


def _width(text: str) -> int:
    return round(sum(map(_letter_width, text)))


def _letter_width(letter: str) -> float:
    """A letter's width in pixels, near enough, for Verdana at 11."""
    if letter in "mwMW%" or east_asian_width(letter) in "WF":
        return 10.5
    return 3.8 if letter in " .,:·-()fijlrtI" else 7.5 if letter.isupper() else 6.7
