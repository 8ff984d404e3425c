"""Compares a message with the raw response that a file keeps beside it."""

import re
from typing import Any

import msgspec

from domains.environment import MALFORMED
from domains.rules import STOP
from harness.results.trajectory import Message

#: What people leave in place of an address or a key that they have removed.
_REDACTED = re.compile(r"\[[A-Za-z_ ]{3,30}\]|<[A-Za-z_ ]{3,30}>|\*{3,}|\bREDACTED\b")
_MOST_REDACTED = 20


def departs_from_response(message: Message, content: Any, calls: Any) -> bool:
    """Whether a message says or calls what its response did not. Harnesses do leave parts out, such as reasoning."""
    said = message.content or ""
    # No-user mode writes a stop in place of the call that ends it.
    is_comparable = isinstance(content, str) and content and said not in ("", content, STOP)
    if is_comparable:
        response = "".join(content.split())
        if any("".join(part.split()) not in response for part in _REDACTED.split(said, _MOST_REDACTED)):
            return True
    if not message.calls or not isinstance(calls, list) or not calls:
        return False
    try:
        asked = [(each["function"]["name"], msgspec.json.decode(each["function"]["arguments"])) for each in calls]
    except (KeyError, TypeError, ValueError, RecursionError):
        return False
    return any((call.name, call.arguments) not in asked and MALFORMED not in call.arguments for call in message.calls)
