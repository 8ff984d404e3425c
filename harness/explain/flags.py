"""Flags mark trials whose reward, though right by the reference's rules, may mislead."""

import re
from typing import Any

from domains.state import canonical
from harness.explain.call_sentences import Cause, transfer_made
from harness.explain.causes import cause_of
from harness.explain.early_stops import left_while_accepting
from harness.explain.expected_calls import match_actions
from harness.explain.hearing import mishearing, split_facts
from harness.replay.grading import Grade, Item

FLAGS = {
    "equivalent_state": "The end state differs from the expected one only in order or in how a number is written.",
    "idle_pass": "An agent that does nothing passes this task too.",
    "early_stop": "The user ended the trial in the message that accepted an offer, so the agent could not act on it.",
    "fact_in_number": "A fact that it had to tell was only part of a longer number, which the grader accepts.",
    "misheard": "A tool refused a value that is nearly one which the user had to say, and it was never put right.",
    "split_fact": "A fact was said, but across two utterances, and the grader looks within one.",
}
_NUMBER = re.compile(r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?")


def flags_of(grade: Grade, cause: Cause | None = None) -> list[str]:
    """A trial's flags. A caller that has its cause already saves the work of finding it."""
    if not (cause := cause or cause_of(grade)):
        found = {"idle_pass": grade.expectation.idle_passes, "fact_in_number": facts_in_numbers(grade)}
        return [flag for flag, holds in found.items() if holds]
    spoken = {"misheard": mishearing(grade), "split_fact": split_facts(grade)} if grade.replay.trajectory.voice else {}
    flags = [flag for flag, holds in spoken.items() if holds]
    if not grade.can_score:
        return flags
    if "DB" in grade.failed_checks and _is_equivalent(grade):
        return [*flags, "equivalent_state"]
    return [*flags, "early_stop"] if _stopped_early(grade, cause) else flags


def facts_in_numbers(grade: Grade) -> list[Item]:
    """The numbers that count as told, though the agent wrote them only inside longer ones."""
    check = grade.checks["COMMUNICATE"]
    numeric = [item for item in check.items if check.counts and item.met and _NUMBER.fullmatch(item.label)]
    messages = grade.replay.trajectory.messages if numeric else []
    said = "\n".join(message.content or "" for message in messages if message.role == "assistant")
    numbers = set(map(_plain, _NUMBER.findall(said)))
    return [item for item in numeric if _plain(item.label) not in numbers]


def _plain(number: str) -> str:
    """1,286.00 is 1286."""
    whole, _, fraction = number.replace(",", "").partition(".")
    return f"{whole}.{fraction.rstrip('0')}"


def _is_equivalent(grade: Grade) -> bool:
    normalise = grade.expectation.domain.normalise
    return all(
        expected is not None
        and actual is not None
        and _orderless(normalise(table, expected)) == _orderless(normalise(table, actual))
        for table, _, expected, actual in grade.differences
    )


def _orderless(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _orderless(item) for key, item in value.items()}
    if isinstance(value, list):
        return sorted(canonical(_orderless(item)).decode() for item in value)
    # Summing prices in another order moves the last digits.
    return round(float(value), 6) + 0.0 if type(value) in (int, float) and abs(value) < 1e15 else value


def _stopped_early(grade: Grade, cause: Cause) -> bool:
    """Whether the trial's cause is an action that was never called, and that the user accepted as they left."""
    if cause.kind not in ("missing_write", "wrong_transfer") or cause.action is None:
        return False
    if not left_while_accepting(grade.replay.trajectory, grade.expectation.task.actions[cause.action]):
        return False
    return match_actions(grade).matches[cause.action].status == "missing" and not transfer_made(grade)
