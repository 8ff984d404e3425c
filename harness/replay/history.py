"""The messages that a task says were exchanged before its trial begins."""

import msgspec

from domains.tasks import Task
from harness.results.formats.simulation import read_simulation
from harness.results.secrets import Scrubber
from harness.results.trajectory import Message


def history_of(task: Task) -> list[Message]:
    if not task.start.message_history:
        return []
    raw = msgspec.json.encode({"task_id": task.id, "termination_reason": "", "messages": task.start.message_history})
    return read_simulation(raw, "$", scrubber=Scrubber(), policy=None).messages
