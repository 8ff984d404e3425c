"""Draws the tables of runs that `queries.runs.columns` declares."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from django import template
from django.utils.safestring import SafeString

from harness.scoring.statistics import Estimate
from leaderboard.models import Run
from leaderboard.queries.runs.columns import BY_NAME, TABLES, RunColumn
from leaderboard.templatetags.markup import cell_macro, draw

register = template.Library()


class ShownColumn(NamedTuple):
    column: RunColumn
    #: Which of the run's scores it shows, if it is a column of scores.
    k: int = 0


@register.simple_tag
def run_columns(table: str, ks: Iterable[int] = (1,), drawn: int = 0) -> list[ShownColumn]:
    """A table's columns, with pass^k for each k. The one that is `drawn` is followed by its interval as a bar."""
    return [shown for name in TABLES[table].split() for shown in _shown(BY_NAME[name], ks, drawn)]


def _shown(column: RunColumn, ks: Iterable[int], drawn: int) -> Iterator[ShownColumn]:
    if column.name != "pass_k":
        yield ShownColumn(column)
        return
    for k in ks:
        yield ShownColumn(replace(column, heading=f"pass^{k}"), k)
        if k == drawn:
            yield ShownColumn(replace(column, cell="bar", style="range"), k)


@register.simple_tag
def run_row(columns: list[ShownColumn], run: Run, /, as_baseline: bool = False, **given: Any) -> SafeString:
    """A run's row. `given` holds, by column, the values that are not the run's own, such as its rank."""
    cells: list[tuple[object, ...]] = []
    for column, k in columns:
        if as_baseline and not column.of_baselines:
            cells.append((None, None, None))
        else:
            value = given[column.name] if column.name in given else column.read(run)
            cells.append((column, cell_macro("run_cells", column.cell), value.get(k) if k else value))
    return draw("cells", "row", run, cells)


@register.filter
def run_status(run: Run) -> SafeString:
    return draw("run_cells", "status", run.status, run)


@register.filter
def rerun_mark(run: Run) -> SafeString:
    return draw("run_cells", "rerun_mark", run)


@register.filter
def run_evidence(run: Run) -> SafeString:
    return draw("run_cells", "evidence", run.status, run)


@register.filter
def witness_badge(hosted_starts: int) -> SafeString:
    return draw("figures", "witness_badge", hosted_starts)


@register.filter
def estimate(run: Run, k: int) -> Estimate | None:
    return run.scores.estimates.get(k)
