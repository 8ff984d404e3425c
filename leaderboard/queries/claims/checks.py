"""Applies `harness.claims.checks` to a claim and to its peers."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from harness.claims import checks
from harness.claims.figures import brief
from harness.claims.settings import StatedSettings
from leaderboard.models import Claim
from leaderboard.queries.claims import settings

Code = Literal["unattainable", "rising", "impossible", "identical", "at_odds"]


class ClaimCheck(NamedTuple):
    code: Code
    message: str
    #: The other claim that it is about.
    other: Claim | None = None


def on_its_own(claim: Claim) -> list[ClaimCheck]:
    tasks = claim.trials and settings.task_count(claim)
    messages: dict[Code, str | None] = {
        "unattainable": checks.unattainable(claim.figures, tasks=tasks, trials=claim.trials or 1) if tasks else None,
        "rising": checks.rising(claim.figures),
        "impossible": checks.impossible(claim.figures, trials=claim.trials),
    }
    return [ClaimCheck(code, message) for code, message in messages.items() if message]


def copies(claim: Claim, others: Iterable[Claim]) -> Iterator[ClaimCheck]:
    """Finds the claims whose series is the same as this one's. `others` are of other models."""
    for other in others:
        if checks.identical(claim.figures, other.figures):
            message = (
                f"The series is the same, digit for digit, as that of {other.name} on {other.domain} "
                f"({other.source}). Two runs seldom agree so closely."
            )
            yield ClaimCheck("identical", message, other)


def disagreements(claim: Claim, others: Iterable[Claim]) -> Iterator[ClaimCheck]:
    """Finds the claims that give another figure for the same settings.

    `others` are of the same model and domain. What one source lists apart is not one setting.
    """
    setting = _setting(claim)
    for other in others:
        if (other.source, other.date) == (claim.source, claim.date) or setting.differences(_setting(other)):
            continue
        one_party = bool(claim.claimant) and claim.claimant.casefold() == other.claimant.casefold()
        sample = settings.task_count(claim)
        # Separate parties' runs are known to be alike only if they name the simulator, and still differ by chance.
        if not one_party and not (sample and claim.simulator):
            continue
        if k := checks.first_at_odds(claim.figures, other.figures, sample=None if one_party else sample):
            message = (
                f"Another source ({other.source}) gives a pass^{k} of {brief(other.figures[k])}% for the same stated "
                f"settings, and this one {brief(claim.figures[k])}%."
            )
            yield ClaimCheck("at_odds", message, other)


def _setting(claim: Claim) -> StatedSettings:
    """The settings that move a claim's score, which the number of trials does not."""
    usual = settings.of_claim(claim).as_usual()
    usual.update(trials="", agent=claim.agent or Claim.Agent.STANDARD)
    return usual
