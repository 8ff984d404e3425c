"""What a submission says of its runs, and what their files say of the submission."""

from collections.abc import Iterable
from typing import Any

from harness.claims.official import OfficialSubmission
from leaderboard.models import Run, Submission
from leaderboard.models.catalogue import model_key
from leaderboard.models.submissions import MAX_LINKS, MAX_NOTES
from leaderboard.services.claims import lifecycle
from leaderboard.services.runs.rows import storable

UNNAMED = "Unnamed model"


def label(run: Run, submission: Submission) -> None:
    """Unsaved. The file's word on the user simulator stands, since it decides where the run ranks."""
    run.model_name = submission.model_name or run.settings.get("agent_llm", "")[:200] or UNNAMED
    run.organisation = submission.organisation
    if not run.settings.get("user_llm") and run.has_user:
        run.simulator = model_key(submission.user_model) if submission.user_model else ""


def relabel(runs: Iterable[Run], submission: Submission) -> None:
    for run in runs:
        label(run, submission)
        run.save(update_fields=["model_name", "organisation", "simulator"])


def apply_in_private(submission: Submission) -> None:
    """Brings its private runs and its claims into line with it. The caller holds a transaction."""
    # The lock keeps a run from being published between the check and the write.
    relabel(submission.runs.filter(is_public=False).select_for_update(), submission)
    lifecycle.claim_figures(submission, submission.claimed)


def official_fields(official: OfficialSubmission) -> dict[str, Any]:
    """What an official submission.json says, as a submission's fields."""
    fields: dict[str, Any] = storable(
        {
            "model_name": official.model_name[:200],
            "organisation": (official.submitter or official.organisation)[:200],
            "user_model": next((each.simulator for each in official.statements), "")[:200],
            "links": "\n".join(official.links)[:MAX_LINKS],
            "notes": official.notes[:MAX_NOTES],
            "claimed": {domain[:200]: figures for domain, figures in official.figures.items()},
        }
    )
    return fields


def fill_from_official(submission: Submission, official: OfficialSubmission) -> None:
    """Unsaved. What the sender has typed stands."""
    fields = official_fields(official)
    submission.claimed = fields.pop("claimed") | submission.claimed
    for field, value in fields.items():
        if not getattr(submission, field):
            setattr(submission, field, value)


def fill_from_runs(submission: Submission) -> None:
    """Unsaved. An empty field takes the value on which all the files agree."""
    recorded = list(submission.runs.values_list("settings", flat=True))
    for field, setting in (("model_name", "agent_llm"), ("user_model", "user_llm")):
        values = {settings.get(setting, "") for settings in recorded}
        if len(values) == 1 and not getattr(submission, field):
            setattr(submission, field, values.pop()[:200])
