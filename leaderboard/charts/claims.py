"""Claimed against measured: a line a claim, from the one to the other."""

from collections.abc import Sequence

from leaderboard.charts.figure import Chart, Trace, text
from leaderboard.queries.claims.verdicts import Assessment
from leaderboard.templatetags.figures import points


def gaps(assessments: Sequence[Assessment]) -> Chart:
    pairs = [(each, each.measured) for each in assessments if each.measured]
    rows = list(range(len(pairs)))
    claimed, measured = [each.score for each, _ in pairs], [found.score or 0 for _, found in pairs]
    lines: Trace = {
        "x": [x for ends in zip(claimed, measured, strict=True) for x in (*ends, None)],
        "y": [y for row in rows for y in (row, row, None)],
        "mode": "lines",
        "line": {"color": "var(--muted)", "width": 2},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    ends: Trace = {"y": rows, "mode": "markers", "hoverinfo": "text", "customdata": [each.page for each, _ in pairs]}
    claims = ends | {
        "name": "Claimed",
        "x": claimed,
        "hovertext": [f"{each.figure}%, by {text(each.claim.who)}" for each, _ in pairs],
        "marker": {"size": 13, "symbol": "diamond", "color": "var(--series-2)"},
    }
    measures = ends | {
        "name": "Measured",
        "x": measured,
        "hovertext": [f"{found.score or 0:.1%}: {text(found.by)}" for _, found in pairs],
        "marker": {"size": 10, "color": "var(--series-1)"},
    }
    axis = {"tickvals": rows, "range": [len(rows) - 0.5, -0.5], "ticklabelstandoff": 6}
    layout = {
        "xaxis": {"tickformat": ".0%", "range": [max(0, min(claimed + measured) - 0.05), 1.01], "nticks": 8},
        "yaxis": axis | {"ticktext": [_label(each) for each, _ in pairs]},
        "yaxis2": axis
        | {
            "ticktext": [points(each.gap) for each, _ in pairs],
            "overlaying": "y",
            "side": "right",
            "showgrid": False,
        },
    }
    label = "Each claimed figure against the measured one, with the gap in points"
    return Chart(label, [lines, claims, measures | {"yaxis": "y2"}], layout, height=84 + 38 * len(rows))


def _label(each: Assessment) -> str:
    measure = "" if each.k == "1" else f", pass^{each.k}"
    return f"<b>{text(each.claim.name, 24)}</b><br>{text(each.subject + measure, 28)}"
