"""Signs that a side knew part of the task's answer, with no way to have learnt it."""

import re
from collections.abc import Iterator
from typing import Any

from domains.tasks import Task
from harness.replay.transcript import Replay
from harness.results.trajectory import Message
from harness.wording import shown

#: A sign's kind, turn and sentence.
Observation = tuple[str, int | None, str]

#: What cannot be guessed: a record's key, as opposed to a date, an amount, an airport or a name.
_ID = re.compile(r"#?[A-Z]+\d{3,}|\d{10}|[a-z]+(?:_[a-z]+)*_\d{4,}|(?=[A-Z]*\d|[A-Z]{6})(?=\d*[A-Z])[A-Z\d]{6}")
_NUMBER = re.compile(r"\d{4,}")
_NOT_PLAIN = re.compile(r"[\W_]+")


def ids_in(value: Any) -> list[str]:
    if type(value) is str:
        return [value] if _ID.fullmatch(value) else []
    if type(value) in (dict, list):
        return [each for item in (value.values() if type(value) is dict else value) for each in ids_in(item)]
    return []


def answer_ids(task: Task) -> frozenset[str]:
    """The ids that a task's expected actions use."""
    return frozenset(ids_in([action.arguments for action in task.actions]))


def unseen_id(played: Replay, answers: frozenset[str], briefing: str) -> Iterator[Observation]:
    """`briefing` is what the agent knew from the start, beyond its messages."""
    messages, waiting = played.trajectory.messages, set(answers)
    for step in played.steps:
        if not waiting:
            return
        if step.side == "user" or step.outcome.error:
            continue
        for name in ids_in(step.call.arguments):
            # Up to the result, since some agents record a chain of calls as one batch.
            if name in waiting and not _was_shown(name, messages[: step.result_turn], briefing):
                yield "unseen_id", step.turn, f"This call uses {shown(name)}, which the agent had not been shown."
                return
            waiting.discard(name)


def _was_shown(name: str, messages: list[Message], briefing: str) -> bool:
    """Whether the agent met an id before it first said it, since the user may then only repeat it."""
    heard = [briefing]
    for message in messages:
        if message.content and message.role != "assistant":
            if name in message.content:
                return True
            heard.append(message.content)
        elif message.content and not message.calls and name in message.content:
            break
    return _mentions("\n".join(heard), name)


def user_knows(messages: list[Message], said: str, scenario: str, secrets: frozenset[str]) -> Iterator[tuple[int, str]]:
    """Each turn in which the user is the first to say one of the agent's `secrets`. `said` is all that it says."""
    for secret in sorted(each for each in secrets if each in said):
        heard, is_users_call = [scenario], False
        for turn, message in enumerate(messages):
            if message.role == "user" and secret in (message.content or ""):
                if not _mentions("\n".join(heard), secret):
                    yield turn, secret
                break
            is_users_call = is_users_call if message.role == "tool" else message.role == "user"
            if message.role != "tool" or is_users_call:
                heard.append(message.content or "")


def blind_fix(played: Replay, task: Task, writes: frozenset[str]) -> Iterator[Observation]:
    """Finds fixes that were made before any look.

    With no user to ask, an agent can learn what is wrong only by looking.
    """
    for step in played.steps:
        if step.call.name not in writes:
            if not step.outcome.error and step.call.name not in {action.name for action in task.actions}:
                return
        elif not step.outcome.error:
            made = {each.call.name for each in played.steps}
            if made >= {action.name for action in task.actions}:
                yield "blind_fix", step.turn, "The agent begins the expected changes before it has looked at anything."
            return


def _mentions(text: str, name: str) -> bool:
    """Whether the text has the name, however spaced, or the number from which a model could build it."""
    if name in text:
        return True
    plain = _NOT_PLAIN.sub("", text.lower())
    return any(part in plain for part in (_NOT_PLAIN.sub("", name.lower()), *_NUMBER.findall(name)))
