"""Draws the tables that are declared with `queries.columns`. Those of runs have `run_tables`."""

from collections.abc import Iterable
from typing import Any

from django import template
from django.utils.safestring import SafeString

from leaderboard.queries.boards.breakdown_columns import CAUSE_COUNTS, FAULTS, GROUP_CHANGES, GROUPS
from leaderboard.queries.boards.overall_columns import OVERALL
from leaderboard.queries.claims.columns import CLAIMS
from leaderboard.queries.runs.task_columns import BOARD_TASKS, PAIRED_TASKS, RUN_TASKS
from leaderboard.templatetags.markup import cell_macro, draw

register = template.Library()
BY_NAME = {
    "claims": CLAIMS,
    "overall": OVERALL,
    "board_tasks": BOARD_TASKS,
    "run_tasks": RUN_TASKS,
    "paired_tasks": PAIRED_TASKS,
    "groups": GROUPS,
    "faults": FAULTS,
    "causes": CAUSE_COUNTS,
    "group_changes": GROUP_CHANGES,
}


@register.simple_tag
def table(name: str, rows: Iterable[Any], /, **given: Any) -> SafeString:
    """A table's headings and rows. `given` holds, by column, the values that are not a row's own, such as its runs."""
    declared = BY_NAME[name]
    columns = [(each, cell_macro(declared.macros, each.cell)) for each in declared.on_page]
    headings = [
        (each, each.spreads and draw(declared.macros, f"{each.cell}_headings", given[each.name])) for each, _ in columns
    ]

    def cells(row: Any) -> list[tuple[object, ...]]:
        return [
            (each, macro, given[each.name] if each.name in given else declared.value(each, row))
            for each, macro in columns
        ]

    return draw("cells", "table", headings, [(row, cells(row)) for row in rows], declared.stacks)
