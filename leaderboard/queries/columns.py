"""A table's columns, each declared once for the page, the CSV and the JSON.

To add one, declare it in its table's `columns`, and name it in `shown`. If no macro draws its kind of value, add one to
the table's file in `templates/leaderboard/macros`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

from rest_framework import serializers as s

from leaderboard.queries.site.addresses import address

ApiField = s.Field[Any, Any, Any, Any]


@dataclass(frozen=True)
class Column:
    #: Its key in the JSON, and its header in the CSV.
    name: str
    #: Its type in the API. None for what only pages show.
    field: Callable[..., ApiField] | None = None
    #: Empty for what only the API gives.
    heading: str = ""
    #: The macro that draws its value, and the CSS class of its cells.
    cell: str = "text"
    style: str = ""
    #: The attribute of a row that holds its value, if that is not its name. It may be dotted.
    source: str | None = None
    help_text: str | None = None
    names_row: bool = False
    #: It stands for a column for each run that the page gives. Its macro draws the cells, and `CELL_headings` the rest.
    spreads: bool = False

    @cached_property
    def read(self) -> Callable[[Any], Any]:
        return attrgetter(self.source or self.name)


@dataclass(frozen=True)
class Table:
    #: In the order of the API's fields.
    columns: tuple[Column, ...]
    #: The names of those on the page, from left to right.
    shown: str
    #: The file of its own macros. Those in `cells` serve every table.
    macros: str = "cells"
    #: A row of the page merges the API's rows for several runs, which it has as `records`.
    is_merged: bool = False
    #: On a phone, each row is a block of labelled cells.
    stacks: bool = False

    @cached_property
    def on_page(self) -> list[Column]:
        by_name = {column.name: column for column in self.columns}
        return [by_name[name] for name in self.shown.split()]

    def value(self, column: Column, row: Any) -> Any:
        return [column.read(each) for each in row.records] if self.is_merged and column.field else column.read(row)


def serializer_of(columns: Iterable[Column]) -> Any:
    """A serializer with the fields of these columns, to inherit from."""
    fields = {each.name: each.field(source=each.source, help_text=each.help_text) for each in columns if each.field}
    return type("Declared", (s.Serializer,), fields)


class PageField(s.CharField):
    """The address of a page, from the id in its route."""

    def __init__(self, route: str, **options: Any) -> None:
        super().__init__(**options)
        self.route = route

    def to_representation(self, value: Any) -> str:
        return address(self.route, value)


maybe_number = partial(s.FloatField, allow_null=True)
count_column = partial(Column, field=s.IntegerField, cell="count", style="num")
