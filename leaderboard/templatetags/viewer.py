"""How the trial pages write values, calls and outcomes. Uploaded text is escaped in each."""

import json
from functools import lru_cache
from typing import Any

import msgspec
from django import template
from django.template.loader import render_to_string
from django.utils.html import escape
from django.utils.safestring import SafeString

from domains.changes import Change
from harness.audit.auditor import TrialReport
from harness.explain.causes import CAUSES
from harness.report.dialogue import CUT_OUTPUT
from harness.report.phone import Reading
from harness.report.reviews import ShownReview, shown_reviews
from harness.report.timeline import TurnSpan
from harness.results.trajectory import Message, is_pass
from harness.wording import clipped
from leaderboard.markdown import Markdown
from leaderboard.models import Trial
from leaderboard.templatetags.figures import dollars
from leaderboard.templatetags.markup import draw

register = template.Library()
#: A longer value is folded.
BRIEF = 150


@register.simple_tag(takes_context=True)
def markdown(context: template.Context, text: str) -> SafeString:
    render: Markdown = context["markdown"]
    return render(text)


@register.simple_tag(takes_context=True)
def reviews(context: template.Context) -> list[ShownReview]:
    return shown_reviews(context["story"], context.get("stored_reviews") or ())


@register.filter
def pretty(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode()


@register.filter
def output(text: str | None) -> str:
    """A tool's result, laid out where it is JSON."""
    try:
        laid_out = msgspec.json.format(text or "", indent=2)
    except (msgspec.DecodeError, RecursionError):
        return text or ""
    # Deep nesting would be mostly indentation.
    return laid_out if len(laid_out) < 5 * len(text or "") + 100 else text or ""


@register.filter
def start(text: str | None) -> str:
    return clipped(text or "", CUT_OUTPUT)


@register.filter
def arguments(given: dict[str, Any]) -> str:
    return clipped(", ".join(f"{name}: {_bare(value)}" for name, value in given.items()), 200)


@register.filter
def gist(text: str | None) -> str:
    """A result short enough to stand beside its call: prose, or a bare value."""
    text = text or ""
    return "" if text[:1] in ("{", "[") and len(text) > 2 else clipped(text, 160)


@register.filter
def usage(message: Message) -> str:
    """A message's tokens, cost and time, one to a line."""
    figures = [
        message.prompt_tokens and f"{message.prompt_tokens} in",
        message.completion_tokens and f"{message.completion_tokens} out",
        message.cost and dollars(message.cost),
        message.seconds and f"{message.seconds:.1f} s",
    ]
    return "\n".join(figure for figure in figures if figure)


@register.filter
def record(change: Change) -> str:
    return " ".join(map(str, change.path[:2]))


@register.filter
def field(change: Change) -> str:
    """Its path within its record."""
    return change._replace(path=change.path[2:]).label or "whole record"


@register.filter
def before(change: Change) -> SafeString:
    return draw("changes", "absent") if change.kind == "added" else _value(change.before, change.after)


@register.filter
def after(change: Change) -> SafeString:
    return draw("changes", "absent") if change.kind == "removed" else _value(change.after, change.before)


@register.filter
def change_list(changes: list[Change]) -> SafeString:
    rows = [(each.path[0], record(each), field(each), each.kind, before(each), after(each)) for each in changes]
    return draw("changes", "change_list", rows)


@register.filter
@lru_cache(maxsize=512)
def reading_row(reading: Reading) -> SafeString:
    """Draws one reading of a phone. A page repeats the same few hundreds of times, so each is rendered once."""
    return render_to_string("leaderboard/viewer/reading.html", {"reading": reading})


def _value(value: Any, other: Any) -> SafeString:
    text = _bare(value)
    if text == _bare(other) and other is not None:
        text = json.dumps(value, ensure_ascii=False)
    if len(text) <= BRIEF:
        return escape(text)
    return render_to_string("leaderboard/viewer/folded.html", {"brief": clipped(text, BRIEF), "whole": pretty(value)})


def _bare(value: Any) -> str:
    """JSON without the quotes, which is easier to scan."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_bare(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_bare, value))}]"
    return value if isinstance(value, str) and value.strip() else json.dumps(value)


@register.filter
def during(span: TurnSpan[Any]) -> SafeString:
    """The attributes by which the player shows an element at its turns. Without it, the last version shows."""
    end = "" if span.until is None else f' data-until="{span.until:d}" hidden'
    return SafeString(f'data-from="{span.moment.turn or 0:d}"{end}')


@register.filter
def outcome(trial: Trial | TrialReport) -> str:
    return "unchecked" if trial.reward is None else "passed" if is_pass(trial.reward) else "failed"


@register.filter
def cause_label(kind: str) -> str:
    return CAUSES.get(kind, kind)


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ")
