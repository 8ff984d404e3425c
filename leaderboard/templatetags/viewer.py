"""How the trial pages write values, calls and outcomes. Uploaded text is escaped in each."""

import json
from typing import Any

import msgspec
from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from domains.changes import Change
from harness.causes import CAUSES
from harness.wording import clipped
from leaderboard.models import Trial
from leaderboard.viewer.markdown import Markdown
from leaderboard.viewer.timeline import Span

register = template.Library()
#: A longer value is folded.
BRIEF = 150
_ABSENT = SafeString('<i class="absent">absent</i>')


@register.simple_tag(takes_context=True)
def markdown(context: template.Context, text: str) -> SafeString:
    render: Markdown = context["markdown"]
    return render(text)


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
def arguments(given: dict[str, Any]) -> str:
    return clipped(", ".join(f"{name}: {_bare(value)}" for name, value in given.items()), 200)


@register.filter
def gist(text: str | None) -> str:
    """A result short enough to stand beside its call: prose, or a bare value."""
    text = text or ""
    return "" if text[:1] in ("{", "[") and len(text) > 2 else clipped(text, 160)


@register.filter
def record(change: Change) -> str:
    return " ".join(map(str, change.path[:2]))


@register.filter
def field(change: Change) -> str:
    """Its path within its record."""
    return change._replace(path=change.path[2:]).label or "whole record"


@register.filter
def before(change: Change) -> SafeString:
    return _ABSENT if change.kind == "added" else _value(change.before, change.after)


@register.filter
def after(change: Change) -> SafeString:
    return _ABSENT if change.kind == "removed" else _value(change.after, change.before)


def _value(value: Any, other: Any) -> SafeString:
    text = _bare(value)
    if text == _bare(other) and other is not None:
        text = json.dumps(value, ensure_ascii=False)
    if len(text) <= BRIEF:
        return format_html("{}", text)
    return format_html("<details><summary>{}</summary><pre>{}</pre></details>", clipped(text, BRIEF), pretty(value))


def _bare(value: Any) -> str:
    """JSON without the quotes, which is easier to scan."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_bare(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_bare, value))}]"
    return value if isinstance(value, str) and value.strip() else json.dumps(value)


@register.filter
def during(span: Span[Any]) -> SafeString:
    """The attributes by which the player shows an element at its turns. Without it, the last version shows."""
    limits = {"from": span.moment.turn or 0, "until": span.until}
    attributes = format_html_join(" ", 'data-{}="{}"', (each for each in limits.items() if each[1] is not None))
    return attributes if span.until is None else attributes + SafeString(" hidden")


@register.filter
def outcome(trial: Trial) -> str:
    return "unchecked" if trial.reward is None else "passed" if trial.passed else "failed"


@register.filter
def tick(met: bool | None) -> SafeString:
    tone, sign, word = {True: ("good", "✓", "met"), False: ("bad", "✗", "not met"), None: ("", "?", "no verdict")}[met]
    return format_html('<span class="tick {}" role="img" aria-label="{}">{}</span>', tone, word, sign)


@register.filter
def cause_label(kind: str) -> str:
    return CAUSES.get(kind, kind)


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ")
