"""Keeps the runs that were refused only for want of a domain or an edition, so that their sender can give it later."""

from django.core.files import File

from harness.results.formats import Refusal
from harness.results.limits import ASK_FOR_DOMAIN, ASK_FOR_EDITION
from leaderboard.models.submissions import NEEDS_DOMAIN, NEEDS_EDITION
from leaderboard.services.submissions import scrubbing, spool
from leaderboard.services.submissions.scrubbing import SentFile


def in_site_terms(reason: str) -> str:
    return reason.replace(ASK_FOR_DOMAIN, NEEDS_DOMAIN).replace(ASK_FOR_EDITION, NEEDS_EDITION)


def names_in(refusals: list[Refusal]) -> set[str]:
    return {name for name, reason in refusals if reason.endswith((ASK_FOR_DOMAIN, ASK_FOR_EDITION))}


def keep(sent: SentFile, refusals: list[Refusal]) -> str:
    """Stores a scrubbed copy of those runs, and gives its stored name, which is empty if there is none."""
    if not names_in(refusals) or not (copy := scrubbing.of_unsettled(sent, refusals)):
        return ""
    with copy.open("rb") as file, spool.spooled([File(file)]) as [stored_name]:
        return stored_name
