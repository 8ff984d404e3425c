"""What a model says of a trial. A review is an opinion: nothing that scores or ranks reads one."""

from contextlib import suppress
from typing import Any, Literal

import msgspec
from msgspec import Struct

from harness.results.trajectory import Trajectory

#: The field of a trial in a results file that holds `tauboard review`'s reviews.
FIELD = "model_reviews"
Party = Literal["agent", "user", "task"]


class Remark(Struct, kw_only=True):
    """One mistake that a review names."""

    source: str = "unknown"
    turn: int | None = None
    reasoning: str = ""
    severity: str | None = None
    error_tags: list[str] = []
    correct_behavior: str | None = None


class ModelReview(Struct, kw_only=True):
    #: Empty where a file does not say, as `tau2 review` does not.
    model: str = ""
    #: The one party that it holds responsible, if it names one.
    at_fault: Party | Literal["nobody"] | None = None
    summary: str = ""
    remarks: list[Remark] = []
    #: The recomputed reward that the model was shown.
    reward: float | None = None
    cost: float | None = None


class _Error(Remark):
    turn_idx: int | None = None


class _Tau2Review(Struct):
    summary: str = ""
    errors: list[_Error] = []


class _Kept(Struct):
    review: Any = None
    user_only_review: Any = None
    hallucination_check: Any = None
    auth_classification: Any = None
    model_reviews: Any = None


def reviews_in(trajectory: Trajectory) -> dict[str, list[ModelReview]]:
    """The reviews that came in a trial's file, by their field. One that is malformed is passed over."""
    kept = msgspec.json.decode(trajectory.kept or b"{}", type=_Kept)
    found: dict[str, list[ModelReview]] = {}
    with suppress(msgspec.ValidationError):
        found[FIELD] = msgspec.convert(kept.model_reviews, list[ModelReview])
    for field in ("review", "user_only_review", "hallucination_check"):
        with suppress(msgspec.ValidationError):
            theirs = msgspec.convert(getattr(kept, field), _Tau2Review)
            remarks = [
                msgspec.structs.replace(
                    error, turn=error.turn_idx, source=error.source if field == "review" else "user"
                )
                for error in theirs.errors
            ]
            found[field] = [ModelReview(summary=theirs.summary, remarks=list(remarks))]
    match kept.auth_classification:
        case {"status": str(status), **rest}:
            summary = f"Authentication: {status.replace('_', ' ')}. {rest.get('reasoning') or ''}"
            found["auth_classification"] = [ModelReview(summary=summary.strip())]
    return found


def with_review(trajectory: Trajectory, review: ModelReview) -> Trajectory:
    """The trial as a file will hold it, with this review in place of any earlier one by its model."""
    others = [each for each in reviews_in(trajectory).get(FIELD, []) if each.model != review.model]
    kept = msgspec.json.decode(trajectory.kept or b"{}") | {FIELD: [*others, review]}
    return msgspec.structs.replace(trajectory, kept=msgspec.Raw(msgspec.json.encode(kept)))
