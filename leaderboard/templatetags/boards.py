"""Tasks, trials and changes, in tables too long for the template language to draw in time."""

import json
import re
from difflib import SequenceMatcher
from html import escape

from django import template
from django.http import QueryDict
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from domains.changes import Change
from harness.scoring.pass_k import Tally
from harness.wording import clipped
from leaderboard.models import Run
from leaderboard.queries.boards.breakdowns import group_label
from leaderboard.queries.boards.comparisons import PairedTask, RunComparison
from leaderboard.queries.boards.task_grid import TaskRow
from leaderboard.queries.runs.details import Mark, TaskLine
from leaderboard.queries.site import addresses

register = template.Library()
register.filter("group_label", group_label)
#: Aligning words takes the square of their number.
_MOST_WORDS = 1500
_LONGEST_ID = 8


@register.filter
def address(pk: int, name: str) -> str:
    return addresses.address(name, pk)


@register.filter
def marks(trials: list[Mark]) -> SafeString:
    links = []
    for trial in trials:
        kind, sign = ("open", "?") if trial.reward is None else ("pass", "✓") if trial.passed else ("fail", "✗")
        words = f"Trial {trial.number}: {'not checked' if kind == 'open' else f'{kind}ed'}"
        links.append(f'<a class="mark {kind}" href="{trial.page}" title="{words}" aria-label="{words}">{sign}</a>')
    return SafeString("".join(links))


@register.filter
def short_id(key: str) -> SafeString:
    """A task's id, where it is short enough to know the task by."""
    return SafeString(f'<span class="id">{escape(key)}</span>' if 0 < len(key) <= _LONGEST_ID else "")


def _task_heading(key: str, task: int | None, title: str) -> str:
    words = f"{short_id(key)}{escape(title or clipped(key) or 'Unnamed task')}"
    link = f'<a href="{addresses.address("task", task)}">{words}</a>' if task else words
    return f'<th scope="row" class="task">{link}</th>'


@register.simple_tag
def task_line(line: TaskLine) -> SafeString:
    failure = line.failure
    why = f'<a href="{failure.page}">{escape(failure.explanation)}</a>' if failure else ""
    heading = _task_heading(line.key, line.task, line.title)
    return SafeString(f'<tr>{heading}<td class="marks">{marks(line.trials)}</td><td class="prose">{why}</td></tr>')


def _heat_cell(run: Run, task: int | None, tally: Tally) -> str:
    passes, trials = tally
    shade = "all" if passes == trials else "some" if passes else "none"
    page = addresses.address("run-task", run.pk, task) if task else addresses.address("run", run.pk)
    return f'<td class="{shade}"><a href="{page}">{passes}/{trials}</a></td>'


@register.filter
def heat_cells(row: TaskRow, runs: list[Run]) -> SafeString:
    return SafeString("".join(_heat_cell(run, row.task.pk, row.tally(run)) for run in runs))


@register.simple_tag
def pair_line(comparison: RunComparison, pair: PairedTask) -> SafeString:
    cells = _heat_cell(comparison.a, pair.task, pair.a) + _heat_cell(comparison.b, pair.task, pair.b)
    loser, winner = (comparison.b, comparison.a) if pair.margin > 0 else (comparison.a, comparison.b)
    page = pair.task and f"{addresses.address('run-task', loser.pk, pair.task)}?b={winner.pk}"
    beside = f'<a href="{page}">Side by side</a>' if page else ""
    return SafeString(
        f'<tr>{_task_heading(pair.key, pair.task, pair.title)}{cells}<td class="beside">{beside}</td></tr>'
    )


@register.simple_tag
def options(labels: list[tuple[int, str]], chosen: int | None) -> SafeString:
    rows = ((pk, " selected" if pk == chosen else "", label) for pk, label in labels)
    return format_html_join("", '<option value="{}"{}>{}</option>', rows)


@register.simple_tag
def turned(parameters: QueryDict, name: str, number: int) -> str:
    """The same address, at another page."""
    changed = parameters.copy()
    changed[name] = str(number)
    return f"?{changed.urlencode()}"


@register.filter
def codes(names: str | list[str]) -> str:
    return (names if isinstance(names, str) else ", ".join(names)).replace("_", " ")


@register.filter
def as_json(value: object) -> str:
    return clipped(json.dumps(value, ensure_ascii=False), 4000)


@register.filter
def redline(change: Change) -> SafeString:
    """A change, with what went struck out and what came underlined: word by word, where it is of prose."""
    before, after = change.before, change.after
    if not (isinstance(before, str) and isinstance(after, str)):
        went = format_html("<del>{}</del> ", as_json(before)) if change.kind != "added" else ""
        came = format_html("<ins>{}</ins>", as_json(after)) if change.kind != "removed" else ""
        return format_html("<code>{}{}</code>", went, came)
    old, new = (re.findall(r"\S+\s*", words)[:_MOST_WORDS] for words in (before, after))
    parts = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        went, came = escape("".join(old[start:end])), escape("".join(new[new_start:new_end]))
        parts.append(came if kind == "equal" else f"{went and f'<del>{went}</del> '}{came and f'<ins>{came}</ins>'}")
    return SafeString("".join(parts))
