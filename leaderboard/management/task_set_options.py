"""What `--task-set` and `--tasks-file` mean."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from domains.tasks import Instructions, Task
from harness.audit.task_sets import UnfitError
from harness.commands.terminal import printable
from harness.live.plan import RunPlan
from harness.live.specs import SpecError
from harness.results.formats import task_files
from harness.results.limits import UnreadableError
from leaderboard.models import TaskSet
from leaderboard.services.boards import task_sets

_SLUG = re.compile(r"[-\w]{1,100}", re.ASCII)


def task_set_of(options: dict[str, Any], warn: Callable[[str], None]) -> TaskSet | None:
    """The task set that the flags name, if any. Raises `SpecError`."""
    slug = options["task_set"]
    if slug and not _SLUG.fullmatch(slug):
        raise SpecError("A task set's slug has up to 100 letters, digits, hyphens and underscores.")
    if options["tasks_file"]:
        return _from_file(options["tasks_file"], options, warn)
    if not slug:
        return None
    task_set = TaskSet.objects.filter(slug=slug).first()
    if task_set is None:
        raise SpecError(f"There is no task set {slug}.")
    if options["domain"] not in (None, task_set.domain) or options["edition"] not in (None, task_set.edition):
        raise SpecError(f"The task set {slug} is for {task_set.domain} {task_set.edition}.")
    return task_set


def _from_file(path: Path, options: dict[str, Any], warn: Callable[[str], None]) -> TaskSet:
    try:
        with path.open("rb") as file:
            tasks = task_files.read_tasks(file.read(task_files.MAX_BYTES + 1))
        domain = RunPlan(domain_name=options["domain"] or _domain_named_in(tasks), edition=options["edition"]).domain
        task_set, warnings = task_sets.holding(domain, tasks, f"The file {path.name}", options["task_set"])
    except OSError as error:
        raise SpecError(f"Cannot read {path}: {error.strerror}.") from error
    except (UnreadableError, UnfitError) as error:
        raise SpecError(f"{path}: {' '.join(error.args)}") from error
    for warning in warnings:
        warn(printable(warning))
    return task_set


def _domain_named_in(tasks: list[Task]) -> str:
    told = (task.user_scenario.instructions for task in tasks)
    names = {each.domain for each in told if isinstance(each, Instructions) and each.domain}
    if len(names) != 1:
        raise UnfitError("It names no one domain. Give --domain.")
    return names.pop()
