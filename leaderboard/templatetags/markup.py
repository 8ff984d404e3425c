"""Draws the macros in `templates/leaderboard/macros`, and offers the commonest to every page.

They are written in Jinja, which compiles them: Django's own language is too slow for the rows of a long table.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from django import template
from django.conf import settings
from django.template.defaultfilters import truncatechars
from django.utils.safestring import SafeString
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from harness.commands.terminal import MARKS
from harness.scoring.statistics import Estimate
from harness.wording import clipped, counted
from leaderboard.queries.boards.breakdowns import attempt_address
from leaderboard.queries.boards.listing import BoardKey
from leaderboard.queries.site.addresses import address
from leaderboard.templatetags import figures

register = template.Library()


def draw(file: str, name: str, *arguments: Any) -> SafeString:
    """What a macro gives for these arguments, whose text it escapes."""
    return SafeString(macro(file, name)(*arguments))


def macro(file: str, name: str) -> Callable[..., str]:
    found: Callable[..., str] = getattr(_macros(file), name)
    return found


@cache
def cell_macro(file: str, name: str) -> Callable[..., str]:
    """A table's own macro for a kind of value, or else the one that all tables share."""
    return macro(file if hasattr(_macros(file), name) else "cells", name)


@cache
def _macros(file: str) -> Any:
    environment = Environment(
        loader=FileSystemLoader(settings.PAGES / "templates/leaderboard/macros"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= figures.register.filters | {
        "clipped": clipped,
        "counted": counted,
        "truncatechars": truncatechars,
    }
    environment.globals |= {"address": address, "board_of": BoardKey.of, "UNKNOWN": figures.UNKNOWN, "MARKS": MARKS}
    environment.globals["attempt_address"] = attempt_address
    return environment.get_template(f"{file}.jinja").module


@register.filter
def status_badge(status: str) -> SafeString:
    return draw("figures", "status_badge", status)


@register.filter
def with_interval(estimate: Estimate | None) -> SafeString:
    return draw("figures", "with_interval", estimate)
