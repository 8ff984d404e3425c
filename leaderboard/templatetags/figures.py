"""How figures are written on every page. An unknown one is a dash, and never 0."""

from django import template

register = template.Library()
UNKNOWN = "–"


@register.filter
def percent(value: object) -> str:
    """0.72 is 72.0; the column or the sentence supplies the sign."""
    return f"{value * 100:.1f}" if isinstance(value, int | float) else UNKNOWN


@register.filter
def whole(value: object) -> str:
    return f"{value:,.0f}" if isinstance(value, int | float) else UNKNOWN


@register.filter
def dollars(value: object) -> str:
    if not isinstance(value, int | float):
        return UNKNOWN
    return f"${value:,.{2 if value >= 1 or not value else 3 if value >= 0.01 else 4}f}"


@register.filter
def points(value: object) -> str:
    """A difference of scores: 0.05 is +5.0."""
    return f"{value * 100:+.1f}".replace("-", "−") if isinstance(value, int | float) else UNKNOWN


@register.filter
def p_value(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


@register.filter
def codes(names: str | list[str]) -> str:
    return (names if isinstance(names, str) else ", ".join(names)).replace("_", " ")
