"""Whether some tasks are fit for a board of their own, and which official split they can stand beside."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from domains.domain import Domain, Facets
from domains.environment import SetupError
from domains.personas import persona_of
from domains.tasks import Task
from harness.audit.fingerprints import task_print
from harness.replay.expectation import Expectation
from harness.replay.history import history_of
from harness.results.limits import MAX_ID_LENGTH, MAX_TASKS, UnreadableError
from harness.wording import counted, listed, shown

_MOST_PROBLEMS = 10


class UnfitError(ValueError):
    """Tasks cannot make a set. Each argument is a sentence that says what to change."""


def facets_of(domain: Domain, task: Task) -> Facets:
    """A task's facets, with the persona that its id names, of which its domain need know nothing."""
    facets = domain.facets(task)
    return facets._replace(persona=persona_of(task.id) or facets.persona)


def vet(domain: Domain, tasks: list[Task]) -> list[str]:
    """Warnings on the tasks that may mislead. Raises `UnfitError` unless every task can be played and graded."""
    if not 0 < len(tasks) <= MAX_TASKS:
        raise UnfitError(f"A task set holds from 1 to {MAX_TASKS:,} tasks, and this has {len(tasks):,}.")
    problems = []
    if repeated := [key for key, count in Counter(task.id for task in tasks).items() if count > 1]:
        problems.append(f"Ids must be unique, and these are repeated: {listed(repeated)}.")
    doubtful: dict[str, list[str]] = {}
    for task in tasks:
        try:
            _check_form(task)
            for doubt in _doubts(Expectation(domain, task)):
                doubtful.setdefault(doubt, []).append(task.id)
        except SetupError as error:
            problems.append(f"Task {shown(task.id)} cannot be played in {domain.name}: {error}.")
    if problems:
        more = len(problems) - _MOST_PROBLEMS
        raise UnfitError(*problems[:_MOST_PROBLEMS], *([f"And {counted(more, 'more problem')}."] if more > 0 else []))
    return [f"In {counted(len(keys), 'task')}, {doubt}: {listed(keys)}." for doubt, keys in doubtful.items()]


def _check_form(task: Task) -> None:
    if not 0 < len(task.id) <= MAX_ID_LENGTH or not task.id.isprintable() or task.id != task.id.strip():
        raise SetupError(f"an id has 1 to {MAX_ID_LENGTH} printable characters, and no space at either end")
    told = task.user_scenario.instructions
    if not (told if isinstance(told, str) else told.reason_for_call + told.task_instructions).strip():
        raise SetupError("its `user_scenario` has no instructions")
    if task.evaluation_criteria is None:
        raise SetupError("it has no `evaluation_criteria`")
    try:
        history_of(task)
    except UnreadableError as error:
        raise SetupError(f"its message history is damaged ({error})") from error


def _doubts(expectation: Expectation) -> Iterator[str]:
    domain, task = expectation.domain, expectation.task
    world, writes_fail = expectation.after_history(), False
    for action in task.actions:
        kit = domain.user_tools if action.requestor == "user" else domain.agent_tools
        if not kit or action.name not in kit.tools:
            raise SetupError(f"there is no {action.requestor} tool {shown(action.name)}")
        failed = world.call(action.requestor, action.name, action.arguments).error
        writes_fail |= failed and kit.tools[action.name].kind == "write"
    if writes_fail:
        yield "an expected write fails"
    if [each for each in task.criteria.env_assertions or [] if not world.holds(each)]:
        yield "an assertion is not met after the expected actions"
    if expectation.idle_passes:
        yield "an agent that does nothing passes"


def matching_split(domain: Domain, tasks: Collection[Task]) -> str:
    """The official split that has the same mix of issue type, sub-tasks and persona, and none of these tasks."""
    for name, keys in domain.splits.items() if domain.has_tasks() else ():
        if len(tasks) % (len(keys) or 1) == 0:
            public = [domain.tasks[key] for key in keys if key in domain.tasks]
            if _shares(domain, public) == _shares(domain, tasks) and _contents(public).isdisjoint(_contents(tasks)):
                return name
    return ""


def _shares(domain: Domain, tasks: Collection[Task]) -> dict[object, float]:
    mix = Counter(facets_of(domain, task)._replace(title="") for task in tasks)
    return {cell: count / len(tasks) for cell, count in mix.items()}


def _contents(tasks: Iterable[Task]) -> set[str]:
    """The tasks' fingerprints without their ids, since a new id does not make a task fresh."""
    return {task_print(replace(task, id="")) for task in tasks}
