"""One task: what it expects, what is wrong with it, how it has changed, and how each run did."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet, Value

from domains import registry
from domains.changes import Change, changes_of
from domains.domain import Domain
from domains.tasks import Action
from harness.audit.lineage import changes_between, counterpart
from harness.explain.violations import task_defects
from harness.replay.expectation import Expectation
from leaderboard.models import Run, StoredTask, Trial
from leaderboard.models.runs import Viewer
from leaderboard.queries.missing import NotFoundError, one_of
from leaderboard.queries.runs.details import Mark, first_failure
from leaderboard.queries.runs.pairing import key_in
from leaderboard.queries.runs.transcripts import expectation_of


class ExpectedAction(NamedTuple):
    action: Action
    writes: bool
    #: What the tool says, if it refuses.
    error: str


class TaskVersion(NamedTuple):
    """The task in another edition; or the official one, beside a task that a file changed."""

    edition: str
    key: str
    is_earlier: bool
    #: Whether it was matched by its wording, and not by its id.
    is_renumbered: bool
    #: From the earlier of the two to the later.
    changes: list[Change]


class Attempt(NamedTuple):
    run: Run
    trials: list[Mark]

    @property
    def failure(self) -> Mark | None:
        return first_failure(self.trials)


@dataclass
class TaskProfile:
    task: StoredTask
    steps: list[ExpectedAction]
    #: None when the task cannot be replayed.
    changes: list[Change] | None
    faults: list[str]
    known_faults: list[str]
    versions: list[TaskVersion]


def visible_task(viewer: Viewer, pk: int) -> StoredTask:
    is_used = Exists(Trial.objects.visible_to(viewer).filter(task=OuterRef("pk")))
    return one_of(StoredTask.objects.filter(Q(is_official=True, task_set=None) | is_used), pk)


def profile(task: StoredTask) -> TaskProfile:
    definition, expectation = task.definition, expectation_of(task)
    if expectation is None:
        return TaskProfile(task, [ExpectedAction(action, False, "") for action in definition.actions], None, [], [], [])
    steps = [
        ExpectedAction(action, bool(outcome.edits), outcome.output if outcome.error else "")
        for action, outcome in zip(expectation.unwrapped.task.actions, expectation.outcomes, strict=True)
    ]
    faults = [
        fault.label if fault.fixable else f"{fault.label} (cannot be fixed)"
        for fault in expectation.domain.faults(definition)
    ]
    changes = changes_of(expectation.start.compare(expectation.end))
    versions = list(_versions(task, expectation.domain))
    return TaskProfile(task, steps, changes, faults, list(_known_faults(expectation)), versions)


def _known_faults(expectation: Expectation) -> Iterator[str]:
    if expectation.idle_passes:
        yield "An agent that does nothing passes this task."
    for index in expectation.failing_actions:
        name, output = expectation.task.actions[index].name, expectation.outcomes[index].output
        yield f"Expected action {index + 1}, {name}, fails, and the reference ignores that. {output}"
    yield from task_defects(expectation)


def _versions(task: StoredTask, home: Domain) -> Iterator[TaskVersion]:
    for domain in [] if task.task_set_id or home.remote else registry.editions(task.domain):
        is_itself = task.is_official and domain.edition == task.edition
        if not is_itself and domain.has_tasks() and (other := counterpart(task.definition, home, domain)):
            is_earlier = domain.edition <= task.edition
            earlier, later = (other, task.definition) if is_earlier else (task.definition, other)
            is_renumbered = domain.rules.task_numbering != home.rules.task_numbering
            yield TaskVersion(domain.edition, other.id, is_earlier, is_renumbered, changes_between(earlier, later))


def same_tasks(task: StoredTask) -> list[int]:
    """The ids under which a task is stored. Files word an official task's notes differently, so it has several."""
    return list(_wordings(task).values_list("pk", flat=True)) if task.is_official else [task.pk]


def _wordings(task: StoredTask) -> QuerySet[StoredTask]:
    same = {"domain": task.domain, "edition": task.edition, "key": task.key, "task_set": task.task_set_id}
    return StoredTask.objects.filter(is_official=True, **same).order_by()


def played(task: StoredTask) -> Q:
    """Picks a task's trials, with those that crashed before their file recorded more of it than its id."""
    if not task.is_official:
        return Q(task=task)
    runs = Run.objects.filter(domain=task.domain, edition=task.edition, task_set=task.task_set_id).values("pk")
    crashed = Trial.objects.filter(task=None, task_key=task.key, run__in=runs).order_by()
    # As lists, since a database uses no index for either of two subqueries.
    ids = list(_wordings(task).values_list("pk", Value(True)).union(crashed.values_list("pk", Value(False)), all=True))
    return Q(task__in=[pk for pk, is_task in ids if is_task]) | Q(pk__in=[pk for pk, is_task in ids if not is_task])


def runs_on(viewer: Viewer, played: Q) -> QuerySet[Run]:
    return Run.objects.open_to(viewer).filter(pk__in=Trial.objects.filter(played).values("run")).for_listing()


def attempts(runs: Sequence[Run], played: Q) -> list[Attempt]:
    trials = Trial.objects.filter(played, run__in=runs).order_by("number")
    marks = defaultdict(list)
    for run, *mark in trials.values_list("run", *Mark._fields):
        marks[run].append(Mark(*mark))
    return [Attempt(run, marks[run.pk]) for run in sorted(runs, key=lambda run: run.is_baseline)]


def telling_trial(viewer: Viewer, run: int, task: StoredTask, *, passed: bool = False) -> Trial:
    """A run's first failure on its version of a task (or its first pass), or else its first trial."""
    played = one_of(Run.objects.open_to(viewer), run)
    trials = list(played.trials.filter(task_key=key_in(played, task)).order_by("number"))
    if not trials:
        raise NotFoundError("The run has no trial of this task.")
    return next((trial for trial in trials if bool(trial.passed) == passed), trials[0])
