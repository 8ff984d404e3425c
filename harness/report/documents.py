"""The documents that a task requires, and whether its agent ever retrieved each."""

from typing import NamedTuple

from domains.bridge.banking import SEARCHES, SHELL, required_documents
from domains.bridge.domain import BridgedDomain
from domains.tasks import Task
from harness.replay.grading import Grade
from harness.report.dialogue import ShownCall, ShownTurn


class RequiredDocument(NamedTuple):
    id: str
    #: Empty in a run that was not replayed.
    title: str
    #: The turn that first retrieved it. None if none did.
    turn: int | None
    #: The shell was only asked for it by name, or showed some of its lines.
    in_part: bool = False


def documents_required(task: Task, turns: list[ShownTurn], graded: Grade | None) -> list[RequiredDocument]:
    """The task's required documents, and whether the agent saw each.

    There are none where the agent had nothing to retrieve them with, as when its prompt holds them.
    """
    if not (ids := required_documents(task)):
        return []
    calls = [call for turn in turns for call in turn.calls if call.call.name in (*SEARCHES, SHELL) and call.result]
    domain = graded.expectation.domain if graded else None
    if not (domain.can_retrieve if isinstance(domain, BridgedDomain) else calls):
        return []
    base = domain.remote.documents(ids) if isinstance(domain, BridgedDomain) else {}
    return [_traced(key, *base.get(key, ("", "")), [call for call in calls if not call.failed]) for key in ids]


def _traced(key: str, title: str, text: str, calls: list[ShownCall]) -> RequiredDocument:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    # The shell's files have an underscore for each character that is not safe in a name.
    file = "".join(each if each.isalnum() or each in "-_." else "_" for each in key)
    glimpse = None
    for call in calls:
        output = (call.result.content or "") if call.result else ""
        if any(document.id == key for document in call.documents):
            return RequiredDocument(key, title, call.turn)
        if call.call.name == SHELL:
            if lines and all(line in output for line in lines):
                return RequiredDocument(key, title, call.turn)
            if glimpse is None and (file in str(call.call.arguments) or f"{file}.md:" in output):
                glimpse = call.turn
    return RequiredDocument(key, title, glimpse, in_part=glimpse is not None)
