"""Tasks, trials and changes on the pages of boards, runs and tasks."""

import json
import re
from difflib import SequenceMatcher

from django import template
from django.http import QueryDict
from django.utils.safestring import SafeString

from domains.changes import Change
from harness.wording import clipped
from leaderboard.queries.boards.breakdowns import group_label
from leaderboard.queries.runs.details import Mark
from leaderboard.queries.site import addresses
from leaderboard.templatetags.markup import draw

register = template.Library()
register.filter("group_label", group_label)
#: Aligning words takes the square of their number.
_MOST_WORDS = 1500


@register.filter
def address(pk: int, name: str) -> str:
    return addresses.address(name, pk)


@register.filter
def marks(trials: list[Mark]) -> SafeString:
    return draw("tasks", "marks", trials)


@register.simple_tag
def options(groups: dict[str, list[tuple[int, str]]], chosen: int | None) -> SafeString:
    return draw("tasks", "options", groups, chosen)


@register.simple_tag
def turned(parameters: QueryDict, name: str, number: int) -> str:
    """The same address, at another page."""
    changed = parameters.copy()
    changed[name] = str(number)
    return f"?{changed.urlencode()}"


@register.filter
def as_json(value: object) -> str:
    return clipped(json.dumps(value, ensure_ascii=False), 4000)


@register.filter
def redline(change: Change) -> SafeString:
    """A change, with what went struck out and what came underlined: word by word, where it is of prose."""
    before, after = change.before, change.after
    if not (isinstance(before, str) and isinstance(after, str)):
        went = as_json(before) if change.kind != "added" else ""
        came = as_json(after) if change.kind != "removed" else ""
        return draw("tasks", "redline_values", went, came)
    old, new = (re.findall(r"\S+\s*", words)[:_MOST_WORDS] for words in (before, after))
    stretches = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        went, came = "".join(old[start:end]), "".join(new[new_start:new_end])
        stretches.append((came, "", "") if kind == "equal" else ("", went, came))
    return draw("tasks", "redline", stretches)
