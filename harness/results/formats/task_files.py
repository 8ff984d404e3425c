"""Lists of tasks in the reference's format, alone in a file or inside a results file."""

import msgspec
from msgspec import Raw

from domains.tasks import Task
from harness.results.formats.parsing import WrongTypeError, decode, fields_of, standard_json
from harness.results.limits import MAX_CRITERIA, MAX_ID_LENGTH, MAX_TASKS, UnreadableError, check_count, check_nesting

MAX_BYTES = 256 * 1024**2


def read_tasks(data: bytes) -> list[Task]:
    """The tasks in a list, or in an object with `tasks`. Raises `UnreadableError`."""
    check_count(len(data), MAX_BYTES, "bytes")
    data = standard_json(data)
    if inner := fields_of(data).tasks:
        return tasks_in(inner, "$.tasks")
    if not data.lstrip().startswith(b"["):
        raise UnreadableError("It is not a tasks file: expected a list of tasks, or an object with `tasks`.")
    return tasks_in(Raw(data), "$")


def write_tasks(tasks: list[Task]) -> bytes:
    return msgspec.json.format(msgspec.json.encode(tasks)) + b"\n"


def tasks_in(raw: Raw, where: str, *, strict: bool = True) -> list[Task]:
    """The tasks among some entries. Unless it is strict, those that are not in the form of a task are left out."""
    entries = decode(raw, list[Raw] | None, where) or []  # type: ignore[arg-type]
    check_count(len(entries), MAX_TASKS, "tasks")
    tasks = []
    for index, entry in enumerate(entries):
        try:
            task = decode(entry, Task, f"{where}[{index}]")
            if len(task.id) > MAX_ID_LENGTH:
                raise WrongTypeError(f"Expected at most {MAX_ID_LENGTH} characters at `{where}[{index}].id`")
        except WrongTypeError:
            if strict:
                raise
            continue
        check_task(task)
        tasks.append(task)
    return tasks


def check_task(task: Task) -> None:
    criteria = task.criteria
    lists = (criteria.actions, criteria.env_assertions, criteria.communicate_info, criteria.nl_assertions)
    check_count(sum(len(each or []) for each in lists), MAX_CRITERIA, "criteria in a task")
    check_nesting(msgspec.to_builtins(task))
