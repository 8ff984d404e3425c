"""Lists of runs, and what one run's page shows."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import django_filters
from django import forms
from django.db.models import Count, Min, Q, QuerySet, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django_filters.widgets import BooleanWidget

from harness.audit.findings import CODES
from harness.explain.causes import CAUSES
from harness.results.trajectory import SETTING_NAMES, is_pass
from harness.scoring.pass_k import claimed_pass_k
from leaderboard.models import LanguageModel, ModelAlias, Run, StoredFinding, Trial
from leaderboard.models.runs import RerunVerdict, Viewer
from leaderboard.queries.boards import published
from leaderboard.queries.boards.breakdowns import trials_address
from leaderboard.queries.boards.choices import MODES
from leaderboard.queries.boards.listing import NAME_HELP, board_named
from leaderboard.queries.missing import one_of
from leaderboard.queries.runs.tags import tagged
from leaderboard.queries.site.addresses import address

_SEED = "seed"


class _Texts(forms.MultipleChoiceField):
    def valid_value(self, value: str) -> bool:
        return True


class _Repeatable(django_filters.MultipleChoiceFilter):  # type: ignore[misc]
    field_class = _Texts


class RunFilter(django_filters.FilterSet):  # type: ignore[misc]
    q = django_filters.CharFilter(method="named", help_text="Part of the name of a run, model or organisation.")
    model = django_filters.CharFilter(method="known_as", help_text="A model's name, in any spelling.")
    mode = django_filters.ChoiceFilter(choices=[(mode, mode) for mode in MODES])
    status = django_filters.ChoiceFilter(choices=Run.Status.choices, method="with_status")
    board = django_filters.CharFilter(method="on_board", help_text=f"Only the runs that a board lists. {NAME_HELP}")
    baseline = django_filters.BooleanFilter(method="is_baseline", widget=BooleanWidget, help_text="Only, or none.")
    rerun = django_filters.ChoiceFilter("rerun_verdict", choices=RerunVerdict.choices, help_text="Its reruns' verdict.")
    name = django_filters.CharFilter(method="labelled", help_text="The run's own name, whole.")
    tag = _Repeatable(method="with_tags", help_text="`KEY=VALUE`, or `KEY` for any value. Repeatable.")
    reproduced = django_filters.BooleanFilter(method="is_reproduced")
    witnessed = django_filters.BooleanFilter(method="is_witnessed", widget=BooleanWidget, help_text="Only, or none.")

    class Meta:
        model = Run
        fields = ["domain", "edition", "split", "status", "origin"]

    def labelled(self, runs: QuerySet[Run], _: str, name: str) -> QuerySet[Run]:
        return runs.alias(own_name=Cast(KT("settings__name"), TextField())).filter(own_name=name)

    def with_tags(self, runs: QuerySet[Run], _: str, value: list[str]) -> QuerySet[Run]:
        # The API's schema takes a filter's type from the parameter of this name.
        return tagged(runs, value)

    def is_reproduced(self, runs: QuerySet[Run], _: str, wanted: bool) -> QuerySet[Run]:
        return (runs.filter if wanted else runs.exclude)(rerun_verdict=RerunVerdict.REPRODUCED)

    def is_witnessed(self, runs: QuerySet[Run], _: str, wanted: bool) -> QuerySet[Run]:
        return (runs.filter if wanted else runs.exclude)(Q(origin=Run.Origin.HOSTED) & ~Q(status=Run.Status.INCOMPLETE))

    def is_baseline(self, runs: QuerySet[Run], _: str, wanted: bool) -> QuerySet[Run]:
        return (runs.filter if wanted else runs.exclude)(origin=Run.Origin.BASELINE)

    def on_board(self, runs: QuerySet[Run], _: str, name: str) -> QuerySet[Run]:
        status, listed = self.form.cleaned_data["status"], board_named(published.current(), name).runs
        return runs.filter(pk__in=[run.pk for run in listed if status in ("", run.standing)])

    def with_status(self, runs: QuerySet[Run], _: str, status: str) -> QuerySet[Run]:
        """A board lists a run under its standing, which `on_board` applies."""
        return runs if self.form.cleaned_data["board"] else runs.filter(status=status)

    def named(self, runs: QuerySet[Run], _: str, words: str) -> QuerySet[Run]:
        fields = ("model_name", "model__name", "organisation", "model__organisation__name", "settings__name")
        return runs.filter(Q(*((f"{field}__icontains", words) for field in fields), _connector=Q.OR))

    def known_as(self, runs: QuerySet[Run], _: str, name: str) -> QuerySet[Run]:
        return runs.filter(
            Q(model=ModelAlias.objects.model_for(name) or 0) | Q(model__slug=name) | Q(model_name=name)
        ).distinct()


class Mark(NamedTuple):
    """As much of a trial as a list shows."""

    id: int
    number: int
    reward: float | None
    cause: str
    explanation: str

    @property
    def passed(self) -> bool:
        return is_pass(self.reward)

    @property
    def page(self) -> str:
        return address("trial", self.id)


class TaskLine(NamedTuple):
    key: str
    task: int | None
    title: str
    trials: list[Mark]

    @property
    def passes(self) -> int:
        return sum(trial.passed for trial in self.trials)

    @property
    def solved(self) -> str:
        return "always" if self.passes == len(self.trials) else "sometimes" if self.passes else "never"

    @property
    def failure(self) -> Mark | None:
        return first_failure(self.trials)


class Located(NamedTuple):
    finding: StoredFinding
    #: The address of its trial and turn, where it has them.
    page: str


class CauseCount(NamedTuple):
    cause: str
    label: str
    trials: int
    #: Of the run's failures.
    share: float
    page: str


def first_failure(trials: Iterable[Mark]) -> Mark | None:
    return next((trial for trial in trials if trial.cause), None)


def visible_run(viewer: Viewer, pk: int) -> Run:
    return one_of(Run.objects.visible_to(viewer).for_listing(), pk)


def open_run(viewer: Viewer, pk: int) -> Run:
    return one_of(Run.objects.open_to(viewer).for_listing(), pk)


def of_model(viewer: Viewer, model: LanguageModel) -> list[Run]:
    return list(Run.objects.visible_to(viewer).filter(model=model).for_listing())


def is_open(run: Run, viewer: Viewer) -> bool:
    """Whether the viewer may see the tasks of a run that they can see. Most runs take no query."""
    may_be_closed = run.task_set_id or run.origin == Run.Origin.HOSTED
    return not may_be_closed or Run.objects.open_to(viewer).filter(pk=run.pk).exists()


def settings_of(run: Run, *, with_seeds: bool) -> dict[str, Any]:
    return dict(run.settings if with_seeds else without_seeds(run.settings))


def without_seeds(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: without_seeds(item) for name, item in value.items() if name != _SEED}
    return value


def settings_in_words(run: Run, *, with_seeds: bool) -> dict[str, str]:
    settings = settings_of(run, with_seeds=with_seeds)
    labels = SETTING_NAMES | ({"agent_llm": "agent's name"} if run.origin == Run.Origin.HOSTED else {})
    return {label.capitalize(): _in_words(settings[name]) for name, label in labels.items() if name in settings}


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} = {json.dumps(value[name], ensure_ascii=False)}" for name in sorted(value))
    return str(value)


def task_lines(run: Run, solved: str | None = None) -> list[TaskLine]:
    """A run's tasks with their trials: those with the most failures first, and otherwise in the file's order."""
    lines: dict[str, TaskLine] = {}
    for key, task, title, *mark in run.trials.values_list("task_key", "task", "task__title", *Mark._fields):
        if key not in lines:
            lines[key] = TaskLine(key, task, title or "", [])
        lines[key].trials.append(Mark(*mark))
    for line in lines.values():
        line.trials.sort(key=lambda trial: trial.number)
    wanted = [line for line in lines.values() if solved in (None, line.solved)]
    return sorted(wanted, key=lambda line: line.passes / len(line.trials))


def passes_said_and_found(run: Run) -> tuple[int, int]:
    """How many trials pass by the file's own rewards, and how many by the replay's."""
    rewards = list(run.trials.values_list("claimed_reward", "reward"))
    return sum(is_pass(said) for said, _ in rewards), sum(is_pass(found) for _, found in rewards)


def claimed_scores(run: Run) -> list[tuple[int, float]]:
    """For a run that has no replay: each k, with the pass^k that its file claims."""
    if run.status != Run.Status.UNCHECKED:
        return []
    return list(claimed_pass_k(run.trials.values_list("task_key", "claimed_reward")).items())


def finding_counts(run: Run) -> list[tuple[str, str, int]]:
    """Each code with its status and number of findings, worst first."""
    counts = run.findings.values_list("code").annotate(count=Count("pk"), first=Min("pk")).order_by("first")
    return [(code, CODES[code], count) for code, count, _ in counts]


def located(run: Run, findings: Sequence[StoredFinding]) -> list[Located]:
    keys = {finding.task_key for finding in findings if finding.trial is not None}
    trials = defaultdict(list)
    for pk, key, number in Trial.objects.filter(run=run, task_key__in=keys).values_list("pk", "task_key", "number"):
        trials[key, number].append(pk)

    def page(finding: StoredFinding) -> str:
        if finding.trial is not None and (same := trials[finding.task_key, finding.trial]):
            turn = "" if finding.turn is None else f"#turn-{finding.turn}"
            return address("trial", same[-1] if finding.code == "trials_repeated" else same[0]) + turn
        return trials_address(run, task_key=finding.task_key) if finding.task_key else ""

    return [Located(finding, page(finding)) for finding in findings]


def causes_of(run: Run) -> list[CauseCount]:
    failures = sum(run.breakdowns.causes.values())
    return [
        CauseCount(cause, CAUSES.get(cause, cause), count, count / failures, trials_address(run, cause=cause))
        for cause, count in run.breakdowns.causes.items()
    ]
