"""What a reviewing model is told of a trial, and what a trial's page says of its reviews."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from harness.explain.reviews import FIELD, ModelReview, Remark, reviews_in
from harness.report.story import TrialStory
from harness.wording import clipped

#: In characters, for each tool's result, and in number, for the wrong fields and the violations.
MAX_RESULT, MAX_LISTED = 4000, 40
_TITLES = {
    "review": "Review",
    "user_only_review": "Review of the user",
    "hallucination_check": "Check for the user's inventions",
    "auth_classification": "Check of authentication",
    FIELD: "Review",
}


class ShownReview(NamedTuple):
    title: str
    review: ModelReview
    #: Then the file's word is all that says who wrote it.
    is_from_file: bool
    #: It was shown another reward than the trial has now.
    is_outdated: bool
    #: Each with whether the turn that it cites exists.
    remarks: list[tuple[Remark, bool]]


def shown_reviews(story: TrialStory, stored: Iterable[ModelReview]) -> list[ShownReview]:
    """Those that the site asked for, and then those that came in the file."""
    turns = range(len(story.trajectory.messages))
    filed = [
        (_TITLES[field], each, True) for field, reviews in reviews_in(story.trajectory).items() for each in reviews
    ]
    return [
        ShownReview(
            title,
            review,
            is_from_file,
            review.reward not in (None, story.report.reward),
            [(remark, remark.turn is not None and remark.turn in turns) for remark in review.remarks],
        )
        for title, review, is_from_file in [*(("Review", each, False) for each in stored), *filed]
    ]


def case_of(story: TrialStory) -> dict[str, Any]:
    """All that a reviewer needs, as JSON values: the task, the dialogue, and what the replay computed."""
    task, verdict = story.task.definition if story.task else None, story.verdict
    computed = {
        "reward": story.report.reward,
        "cause": verdict.cause and verdict.cause.sentence,
        "checks_not_met": [item.label for check in verdict.failed_checks for item in check.items if not item.met],
        "end_state_is_graded": verdict.grades_state,
        "wrong_fields": [
            {"field": change.label, "expected": change.before, "actual": change.after, "turn": step and step.turn}
            for change, step, _ in verdict.differences[:MAX_LISTED]
        ],
        "violations": story.report.violations[:MAX_LISTED],
        "flags": [note.message for note in verdict.notes if note.kind == "flag"],
        "known_task_defects": story.known_faults,
    }
    dialogue = [
        {"turn": turn, "role": message.role}
        | {"text": clipped(message.content or "", MAX_RESULT) if message.role == "tool" else message.content}
        | (
            {"calls": [{"name": each.name, "arguments": each.arguments} for each in message.calls]}
            if message.calls
            else {}
        )
        for turn, message in enumerate(story.trajectory.messages)
        if message.role != "system"
    ]
    return {
        "policy": story.policy,
        "user_scenario": task.user_scenario if task and not story.solo else None,
        "ticket": task.ticket if task and story.solo else None,
        "expected_actions": task.actions if task else None,
        "dialogue": dialogue,
        "ending": story.trajectory.ending,
        "computed": computed if story.is_replayed else None,
    }
