"""Which stored tasks are one task, by the harness's pairing."""

from collections.abc import Collection

from harness.audit.pairing import PlayedTasks, pair_tasks
from leaderboard.models import Run, StoredTask, Trial


def paired_keys(first: Run, second: Run, ours: Collection[str], theirs: Collection[str]) -> dict[str, str]:
    """Among these keys of two runs' tasks, the second's for each of the first's."""
    if first.task_set_id and first.task_set_id == second.task_set_id:
        return {key: key for key in ours if key in theirs}
    return pair_tasks(_played(first, ours), _played(second, theirs))


def key_in(run: Run, task: StoredTask) -> str | None:
    """The key under which a run played a task, or a version of it."""
    played = dict(run.trials.values_list("task_key", "task"))
    if played.get(task.key) == task.pk:
        return task.key
    own = {} if task.is_official and not task.task_set_id else {task.key: task.definition}
    return pair_tasks(PlayedTasks(task.domain, task.edition, [task.key], own), _played(run, played)).get(task.key)


def are_of_one_task(one: Trial, other: Trial) -> bool:
    if one.run_id == other.run_id:
        return one.task_key == other.task_key
    return bool(paired_keys(one.run, other.run, [one.task_key], [other.task_key]))


def _played(run: Run, keys: Collection[str]) -> PlayedTasks:
    own = StoredTask.objects.filter(pk__in=run.trials.values("task")).exclude(is_official=True, task_set=None)
    return PlayedTasks(run.domain, run.edition, keys, {task.key: task.definition for task in own if task.key in keys})
