"""Recognises a simulated user who accepts an offer and leaves in the same message.

This is read from English wording and blames the user, so each test errs towards saying no.
"""

import re

from domains.rules import STOP, TRANSFER_TOOL
from domains.tasks import Action
from harness.explain.arguments import values_in
from harness.results.trajectory import Trajectory

#: "I'll then proceed" is a promise, and asks nothing.
_ASKS = re.compile(
    r"confirm|(?:proceed|go ahead)[^.?!\n]*\?|like to proceed|\byes\b|shall i|should i|(?:like|want) me to", re.I
)
_AGREES = re.compile(r"\W*(?:yes|yep|yeah|i confirm|confirmed|(?:sure\W+)?(?:please )?(?:proceed|go ahead))\b", re.I)
_HEDGES = re.compile(r"\b(?:but|instead|however|actually|before|don.t|do not)\b(?! appreciate)", re.I)
_TRANSFER = re.compile(r"transfer|human agent", re.I)
_OFFERS_TRANSFER = re.compile(
    r"(?:(?:like|want) me to|shall i|should i|may i) (?:\w+ ){0,3}transfer[^.?\n]*\?\W*$", re.I
)
_IDENTIFIER = re.compile(r"\b(?=\w*\d)(?=\w*[a-z])\w{5,}", re.I)
#: How people say the verb with which a tool's name begins.
_VERBS = {
    "update": "updat|chang|modif|grad|add|switch",
    "modify": "updat|chang|modif|switch|swap",
    "send": "send|issu",
    "exchange": "exchang",
}


def left_while_accepting(trajectory: Trajectory, action: Action) -> bool:
    """Whether the agent's last message offered this action, and the user's answer both agreed and ended the trial."""
    if trajectory.ending != "user_stop" or len(trajectory.messages) < 2 or action.requestor != "assistant":
        return False
    question, answer = trajectory.messages[-2:]
    offer, reply = question.content or "", answer.content or ""
    if question.role != "assistant" or not _AGREES.match(reply) or _HEDGES.search(reply):
        return False
    if action.name == TRANSFER_TOOL:
        return bool(_OFFERS_TRANSFER.search(offer[-400:]))
    verb = action.name.partition("_")[0]
    wording = re.compile(_VERBS.get(verb, re.escape(verb)), re.I)
    # Where a transfer was on offer too, a bare yes may be to that.
    is_unclear = _TRANSFER.search(offer[-250:]) and not wording.search(reply)
    if STOP not in reply or _TRANSFER.search(reply) or is_unclear:
        return False
    return bool(_ASKS.search(offer[-600:]) and wording.search(offer)) and not _is_about_others(offer, action)


def _is_about_others(offer: str, action: Action) -> bool:
    mentioned = set(_IDENTIFIER.findall(offer))
    return bool(mentioned) and mentioned.isdisjoint(str(value).lstrip("#") for value in values_in(action.arguments))
