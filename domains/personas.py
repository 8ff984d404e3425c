"""Any domain's task under another persona. Its id names the persona in the way that telecom's do."""

import re
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from domains.tasks import Task

_TAG = re.compile(r"\[PERSONA:([^\]]+)\]")


def persona_of(task_id: str) -> str:
    tag = _TAG.search(task_id)
    return tag[1] if tag else ""


def under(task: Task, name: str, text: str | None) -> Task:
    """The task with this persona, in place of any that it has."""
    tag = _TAG.search(task.id)
    before, after = (task.id[: tag.start()], task.id[tag.end() :]) if tag else (task.id, "")
    return replace(task, id=f"{before}[PERSONA:{name}]{after}", user_scenario=replace(task.user_scenario, persona=text))


def under_each(tasks: Iterable[Task], personas: Mapping[str, str | None]) -> list[Task]:
    """Each task under each persona: task by task, so that a run of the first few covers every persona."""
    return [under(task, name, text) for task in tasks for name, text in personas.items()]


def families_of(task_ids: Iterable[str]) -> tuple[int, ...]:
    """A number for each id, shared by those that differ only in persona. Empty if no two do."""
    numbers: dict[str, int] = {}
    families = tuple(numbers.setdefault(_TAG.sub("", task_id, 1), len(numbers)) for task_id in task_ids)
    return families if len(numbers) < len(families) else ()
