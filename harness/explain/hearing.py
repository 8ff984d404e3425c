"""Failures that only speech can cause: a value that was misheard, and a fact that was said in two breaths."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from harness.explain.arguments import values_in
from harness.replay.expectation import tells
from harness.replay.grading import Grade

#: The share of their characters that a value and its mishearing have in common.
_ALIKE = 0.75
_LENGTHS = range(4, 60)
_MOST_CALLS = 200
_WORD = re.compile(r"[\w@.#-]*\w")
#: What a caller has to spell out, as opposed to a reason or a summary.
_SPELT = re.compile(r"(^|_)(ids?|name|email|zip|number)$")


class Mishearing(NamedTuple):
    turn: int
    heard: str
    meant: str


def mishearing(grade: Grade) -> Mishearing | None:
    """The first value that a tool refused, that is nearly one in the user's scenario, and that was never put right."""
    task, steps = grade.expectation.task, [step for step in grade.replay.steps if step.side == "assistant"]
    scenario = str(task.user_scenario)
    known = {_plain(word): word for word in _WORD.findall(scenario) if len(word) in _LENGTHS}
    worked = [step for step in steps if not step.outcome.error]
    used = {_plain(str(value)) for step in worked for value in values_in(step.call.arguments)}
    shown = "\n".join(step.outcome.output for step in worked).lower()
    for step in steps[:_MOST_CALLS]:
        for name, value in step.call.arguments.items() if step.outcome.error else ():
            if not (isinstance(value, str) and len(value) in _LENGTHS and _SPELT.search(name)):
                continue
            heard = _plain(value)
            meant = max(known, key=lambda word: _likeness(heard, word), default=heard)
            is_put_right = meant in used or meant in shown
            if heard not in known and _likeness(heard, meant) >= _ALIKE and not is_put_right:
                return Mishearing(step.turn, value, known[meant])
    return None


def _plain(value: str) -> str:
    return value.lower().lstrip("#")


def _likeness(one: str, other: str) -> float:
    is_near = abs(len(one) - len(other)) <= 4 and len(set(one) ^ set(other)) <= len(one) // 2 + 1
    return SequenceMatcher(None, one, other).ratio() if is_near else 0.0


def split_facts(grade: Grade) -> list[str]:
    """The facts that count as untold, though the agent's utterances give them when they are run together."""
    check = grade.checks["COMMUNICATE"]
    untold = [item.label for item in check.items if check.counts and not item.met]
    said = "".join(each.content or "" for each in grade.replay.trajectory.messages if each.role == "assistant")
    return [fact for fact in untold if tells(said, fact)]
