"""The forms of banking's calls and outputs. Reading them needs no installation."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from domains.tasks import Task

SHELL = "shell"
SEARCHES = ("KB_search", "KB_search_bm25", "KB_search_dense", "grep")
#: The tools that call another, and the argument that names it.
_WRAPPERS = {"call_discoverable_agent_tool": "agent_tool_name", "call_discoverable_user_tool": "discoverable_tool_name"}
_HEADING = re.compile(r"^\d{1,6}\. (.*)\n   ID: (.*)\n   Score: (-?[\d.]{1,30})\n   Content: ", re.M)
_TIMING = re.compile(r"\n\n\[Timing: (?:\w{1,20}=\d{1,9}ms(?:, )?){1,4}\]\Z")
#: Python 3.13 adds this to its complaint at an unknown argument.
_SUGGESTION = re.compile(r"(?<=')\. Did you mean '\w+'\?\Z")
_NOTHING_FOUND = "No relevant documents found."
#: No official task has a third as many.
_MAX_REQUIRED = 100


class QuotedDocument(NamedTuple):
    title: str
    id: str
    score: str
    text: str


def inner_call(name: str, arguments: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
    """The tool and the arguments inside a call that only passes them on."""
    tool = arguments.get(_WRAPPERS[name]) if name in _WRAPPERS else None
    if not tool or not isinstance(tool, str):
        return None
    given = arguments.get("arguments", "{}")
    try:
        inner = msgspec.json.decode(given, type=dict[str, Any])
    except (msgspec.DecodeError, TypeError, RecursionError):
        return tool, {"arguments": given}
    # The wrapper reads 2 and 2.0 alike.
    return tool, {key: int(each) if type(each) is float and each.is_integer() else each for key, each in inner.items()}


def unwrapped(task: Task) -> Task:
    """The task as it is explained, with the inner call of each expected action. It is the same task if it has none."""
    inner = [inner_call(action.name, action.arguments) for action in task.actions]
    if not any(inner):
        return task
    actions = [
        replace(action, name=call[0], arguments=call[1], compare_args=None) if call else action
        for action, call in zip(task.actions, inner, strict=True)
    ]
    return replace(task, evaluation_criteria=replace(task.criteria, actions=actions))


def required_documents(task: Task) -> list[str]:
    listed = task.required_documents if isinstance(task.required_documents, list) else []
    return list(dict.fromkeys(each for each in listed[:_MAX_REQUIRED] if isinstance(each, str)))


def retrieval_in(edition: str) -> str:
    """The retrieval configuration that ends the name of a bridged edition, if one does."""
    found = re.search(r"-[0-9a-f]{6}-(.+)", edition)
    return found[1] if found else ""


def steady(output: str) -> str:
    """An output without what differs from one honest call to the next."""
    return _SUGGESTION.sub("", _TIMING.sub("", output))


def documents_in(output: str) -> list[QuotedDocument]:
    """The documents that a search returned. There are none unless they are the whole of the output."""
    before, *parts = _HEADING.split(steady(output))
    quotes = [] if before else zip(*[iter(parts)] * 4, strict=True)
    return [QuotedDocument(title, key, score, text.rstrip("\n")) for title, key, score, text in quotes]


def as_the_base_has_it(quoted: list[QuotedDocument], base: Mapping[str, tuple[str, str]]) -> str:
    """What a search that found these documents returns, given each one's true title and text."""
    entries = []
    for number, (_, key, score, _) in enumerate(quoted, 1):
        title, text = base.get(key, ("No such document", ""))
        entries.append(f"{number}. {title or 'Untitled'}\n   ID: {key}\n   Score: {score}\n   Content: {text}\n")
    return "\n".join(entries) or _NOTHING_FOUND
