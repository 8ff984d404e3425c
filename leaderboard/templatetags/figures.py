"""How figures are written on every page. An unknown one is a dash, and never 0."""

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from harness.commands.terminal import MARKS

register = template.Library()
UNKNOWN = "–"


@register.filter
def percent(value: object) -> str:
    """0.72 is 72.0; the column or the sentence supplies the sign."""
    return f"{value * 100:.1f}" if isinstance(value, int | float) else UNKNOWN


@register.filter
def dollars(value: object) -> str:
    if not isinstance(value, int | float):
        return UNKNOWN
    return f"${value:,.{2 if value >= 1 or not value else 3 if value >= 0.01 else 4}f}"


@register.filter
def status_badge(status: str) -> SafeString:
    mark = MARKS.get(status, "…")
    return format_html('<span class="badge {}"><span aria-hidden="true">{}</span> {}</span>', status, mark, status)
