"""What a submission says of its runs, and what their files say of the submission."""

from collections.abc import Iterable
from typing import Any

from harness.claims.official import OfficialSubmission
from leaderboard.models import Run, Submission
from leaderboard.models.submissions import MAX_LINKS, MAX_NOTES
from leaderboard.services.claims import lifecycle
from leaderboard.services.jobs import marks
from leaderboard.services.runs import labelling
from leaderboard.services.runs.rows import storable

UNNAMED = "Unnamed model"
#: The fields that name a model, each with the setting in which a results file names it.
NAMES = {"model_name": "agent_llm", "user_model": "user_llm"}


def names_given(submission: Submission, run: Run) -> dict[str, str]:
    """What the sender calls a run's models, or else what a submission.json that came with the run does."""
    held = submission.uploads.filter(runs=run).order_by("-pk").values_list("names", flat=True)
    official = [names[key] for names in held for key in (str(run.pk), "") if key in names]
    return {field: submission.stated(field) or _first(each[field] for each in official) for field in NAMES}


def model_of(submission: Submission, run: Run) -> str:
    """Empty if nothing in the submission names the run's model."""
    return names_given(submission, run)["model_name"] or _recorded(run, "model_name")


def relabel(run: Run, *submissions: Submission) -> None:
    """Each label is the first that one of the submissions gives.

    The file's word on the user simulator stands, since it decides where the run ranks.
    """
    given = [names_given(submission, run) for submission in submissions]
    run.model_name = _first(names["model_name"] for names in given) or _recorded(run, "model_name") or UNNAMED
    run.organisation = _first(submission.organisation for submission in submissions)
    if run.has_user and not _recorded(run, "user_model"):
        run.name_simulator(_first(names["user_model"] for names in given))
    run.save(update_fields=["model_name", "organisation", "simulator", "user_model"])
    labelling.declare_custom(run, any(submission.custom for submission in submissions))
    marks.refresh(run)


def relabel_private(run_ids: Iterable[int]) -> None:
    """Labels private runs from the submissions that hold them now, the latest changed first. Needs a transaction."""
    # The lock keeps a run from being published between the check and the write.
    for run in Run.objects.filter(pk__in=run_ids, is_public=False).order_by("pk").select_for_update():
        relabel(run, *Submission.objects.holding(run).order_by("-changed", "-pk"))


def apply_in_private(submission: Submission) -> None:
    """Brings its names, private runs and claims into line with it and its files. The caller holds a transaction."""
    runs = list(submission.runs)
    if runs:
        _fill_from_runs(submission, runs)
    relabel_private([run.pk for run in runs])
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


def fill_from_official(submission: Submission, official: OfficialSubmission) -> dict[str, str]:
    """Unsaved. What the sender has typed stands. It gives back the file's names, for the runs that came with it."""
    fields = official_fields(official)
    submission.drops_zeros |= bool(fields["claimed"])
    submission.claimed = fields.pop("claimed") | submission.claimed
    names = {field: fields.pop(field) for field in NAMES}
    for field, value in fields.items():
        if not getattr(submission, field):
            setattr(submission, field, value)
    return names


def _fill_from_runs(submission: Submission, runs: list[Run]) -> None:
    """A name that the sender left out is the one on which all the runs agree, for as long as they do."""
    given = [names_given(submission, run) for run in runs]
    filled = {}
    for field in NAMES:
        if not submission.stated(field):
            values = {names[field] or _recorded(run, field) for run, names in zip(runs, given, strict=True)}
            filled[field] = values.pop() if len(values) == 1 else ""
            setattr(submission, field, filled[field])
    submission.filled = filled
    submission.save(update_fields=[*NAMES, "filled"])


def _recorded(run: Run, field: str) -> str:
    return str(run.settings.get(NAMES[field]) or "")[:200]


def _first(values: Iterable[str]) -> str:
    return next(filter(None, values), "")
