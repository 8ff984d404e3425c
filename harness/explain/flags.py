"""Flags mark trials whose reward, though right by the reference's rules, may mislead."""

import re
from typing import Any

from domains.state import canonical
from harness.explain.expected_calls import match_actions
from harness.replay.grading import Grade

FLAGS = {
    "equivalent_state": "The end state differs from the expected one only in order or in how a number is written.",
    "idle_pass": "An agent that does nothing passes this task too.",
    "early_stop": "The user ended the trial in the message that confirmed a write, so the agent could not make it.",
}
_ASKS = re.compile(r"confirm|proceed|go ahead|\byes\b|shall i|should i|(?:like|want) me to", re.I)
_AGREES = re.compile(r"\b(?:yes|yep|yeah|sure|i confirm|confirmed|(?:please|let.s) (?:proceed|do)|go ahead)\b", re.I)


def flags_of(grade: Grade) -> list[str]:
    if grade.reward:
        return ["idle_pass"] if grade.expectation.idle_passes else []
    if not grade.can_score or "DB" not in grade.failed_checks:
        return []
    if _is_equivalent(grade):
        return ["equivalent_state"]
    return ["early_stop"] if _stopped_early(grade) else []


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


def _stopped_early(grade: Grade) -> bool:
    trajectory = grade.replay.trajectory
    if trajectory.ending != "user_stop" or len(trajectory.messages) < 2:
        return False
    question, answer = trajectory.messages[-2:]
    if question.role != "assistant" or not (
        _ASKS.search(question.content or "") and _AGREES.search(answer.content or "")
    ):
        return False
    return any(match.writes and match.status == "missing" for match in match_actions(grade).matches)
