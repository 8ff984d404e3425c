"""What every chart shares. The browser adds fonts, axes' colours and margins, for light or dark.

A colour is the name of a CSS variable, as in "var(--accent)". A point whose `customdata` is an address opens it.
"""

import html
from typing import Any, NamedTuple

from harness.wording import clipped

Trace = dict[str, Any]
SERIES = [f"var(--series-{number})" for number in range(1, 9)]
PERCENT_AXIS = {"range": [0, 1.02], "tickformat": ".0%", "dtick": 0.2}


class Chart(NamedTuple):
    #: What it shows, for those who cannot see it.
    label: str
    data: list[Trace]
    layout: dict[str, Any]
    height: int = 340

    @property
    def figure(self) -> dict[str, Any]:
        return {"data": self.data, "layout": self.layout}


def text(words: str, width: int = 60) -> str:
    """Plotly reads tags in labels and `%{…}` in templates, so every name from outside passes through here."""
    return html.escape(clipped(words, width), quote=False).replace("%{", "&#37;{")


def colour(index: int) -> str:
    return SERIES[index % len(SERIES)]


def error_bars(points: list[tuple[float, float, float]], shade: str) -> dict[str, Any]:
    """From each point's value, low and high."""
    return {
        "type": "data",
        "array": [round(high - value, 4) for value, _, high in points],
        "arrayminus": [round(value - low, 4) for value, low, _ in points],
        "color": shade,
        "thickness": 1,
        "width": 0,
    }


def level(value: float, words: str) -> dict[str, Any]:
    """A labelled line across the chart, for `layout["shapes"]`."""
    return {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "y0": value,
        "y1": value,
        "layer": "below",
        "line": {"color": "var(--muted)", "width": 1, "dash": "dot"},
        "label": {"text": words, "textposition": "end", "font": {"color": "var(--muted)", "size": 11}},
    }
