"""The filters on trials, which the search page and the API share."""

from collections.abc import Iterable
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_field

from domains import registry
from harness.explain.causes import CAUSES
from harness.explain.flags import FLAGS
from leaderboard.models import Trial
from leaderboard.queries.boards import published
from leaderboard.queries.boards.listing import NAME_HELP, board_named
from leaderboard.queries.missing import LARGEST_ID
from leaderboard.queries.runs.outcomes import with_outcome

ANY = "any"
_OFFERED = ("cause", "tool", "error", "ending", "flag", "rule", "persona", "issue", "subtasks", "fault")
_MAX_OPTIONS = 200


class WholeNumberFilter(filters.NumberFilter):  # type: ignore[misc]
    field_class = forms.IntegerField

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, min_value=0, max_value=LARGEST_ID, **options)


@extend_schema_field(bool)
class OutcomeFilter(filters.TypedChoiceFilter):  # type: ignore[misc]
    """django-filter's own boolean filter takes nonsense for "either"."""


class TrialFilter(filters.FilterSet):  # type: ignore[misc]
    task_key = filters.CharFilter(help_text="The task's id in the benchmark.")
    trial = WholeNumberFilter("number", help_text="The trial's number.")
    passed = OutcomeFilter(
        choices=[(each, each) for each in ("true", "false", "True", "False", "1", "0")],
        coerce=lambda text: text in ("true", "True", "1"),
        method="by_outcome",
        help_text="In an unchecked run, by the reward that the file claims.",
    )
    cause = filters.ChoiceFilter(choices=list(CAUSES.items()))
    ending = filters.CharFilter(help_text="Such as `user_stop` or `max_steps`.")
    flag = filters.ChoiceFilter("flags", choices=[(flag, flag) for flag in FLAGS], method="by_word")
    rule = filters.CharFilter("broken_rules", method="by_word", help_text=f"A rule that was broken, or `{ANY}`.")
    group = filters.CharFilter(help_text="A group of failures, as a run's fixes name it.")
    tool = filters.CharFilter("tools", method="by_word", help_text="A tool that was called.")
    error = filters.CharFilter("failed_tools", method="by_word", help_text=f"A tool that failed, or `{ANY}`.")
    fault = filters.CharFilter("unfixed_faults", method="by_word", help_text=f"A fault left unfixed, or `{ANY}`.")
    persona = filters.CharFilter("task__persona")
    issue = filters.CharFilter("task__issue")
    subtasks = WholeNumberFilter("task__subtasks")

    def by_outcome(self, trials: QuerySet[Trial], _: str, passed: bool) -> QuerySet[Trial]:
        return with_outcome(trials, passed=passed)

    def by_word(self, trials: QuerySet[Trial], field: str, word: str) -> QuerySet[Trial]:
        return trials.exclude(**{field: ""}) if word == ANY else trials.filter(**{f"{field}__contains": f" {word} "})


class SearchFilter(TrialFilter):
    run = WholeNumberFilter(method="later", help_text="Search within this run, and not the whole site.")
    task = WholeNumberFilter(method="later", help_text="Search across the runs of this task.")
    domain = filters.CharFilter("run__domain")
    ranked_on = filters.CharFilter(method="by_ranking", help_text=f"Only a board's ranked runs. {NAME_HELP}")
    q = filters.CharFilter(method="later", max_length=200, help_text="Text in a message, call, result or reasoning.")
    after = WholeNumberFilter(method="later", help_text="Where to go on from, as in `next`.")

    def by_ranking(self, trials: QuerySet[Trial], _: str, name: str) -> QuerySet[Trial]:
        return trials.filter(run__in=[run.pk for run in board_named(published.current(), name).ranked])

    def later(self, trials: QuerySet[Trial], *_: object) -> QuerySet[Trial]:
        """`queries.search` applies these."""
        return trials


def options_in(trials: QuerySet[Trial]) -> dict[str, list[tuple[str, str]]]:
    """For each filter, the values that some of these trials have, with their labels."""
    fields = {name: TrialFilter.base_filters[name].field_name for name in _OFFERED}
    rows = trials.order_by().values_list(*fields.values()).distinct()
    options = {}
    for name, column in zip(fields, zip(*rows, strict=True), strict=False):
        values = {value for value in column if value not in (None, "")}
        if TrialFilter.base_filters[name].method == "by_word":
            values = {word for words in values for word in words.split()}
        options[name] = [(str(value), _label(name, str(value))) for value in sorted(values)[:_MAX_OPTIONS]]
    return options


def options_on_site() -> dict[str, list[tuple[str, str]]]:
    """As `options_in`, for the filters whose values are known without reading a trial."""
    known: dict[str, Iterable[str]] = {"domain": registry.BUILT_IN, "cause": CAUSES, "flag": FLAGS}
    return {name: [(value, _label(name, value)) for value in sorted(values)] for name, values in known.items()}


def _label(name: str, value: str) -> str:
    return value if name in ("tool", "error") else CAUSES.get(value) or value.replace("_", " ")
