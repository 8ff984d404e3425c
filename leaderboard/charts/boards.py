"""The charts of the boards and the runs."""

import textwrap
from collections.abc import Sequence
from math import log10
from typing import Any

from leaderboard.charts.figure import PERCENT_AXIS, Chart, Trace, colour, error_bars, level, text
from leaderboard.models import Run
from leaderboard.queries.boards.breakdowns import BreakdownTable, FaultRow, names_of
from leaderboard.queries.boards.costs import CostRanking
from leaderboard.queries.boards.modes import Contrast
from leaderboard.queries.runs.tags import TagCurve
from leaderboard.queries.site.addresses import address
from leaderboard.templatetags.figures import dollars

#: Past this many, labels on the cost chart run into each other.
_MOST_LABELS = 12
#: As many as fit under a chart on a phone.
_MOST_LETTERS = 40
_Point = tuple[Any, tuple[float, float, float], str]


def _wrapped(name: str, width: int) -> str:
    return "<br>".join(map(text, textwrap.wrap(name[:80], width, break_long_words=False)))


def _series(name: str, points: Sequence[_Point], shade: str) -> Trace:
    """Each point is its place on the x axis, its value with low and high, and the address that it opens."""
    return {
        "name": text(name, 40),
        "x": [x for x, _, _ in points],
        "y": [round(value, 4) for _, (value, _, _), _ in points],
        "error_y": error_bars([figures for _, figures, _ in points], shade),
        "customdata": [page for _, _, page in points],
        "hovertext": [f"{text(name)}<br><b>{y:.1%}</b> ({low:.1%} to {high:.1%})" for _, (y, low, high), _ in points],
        "hoverinfo": "text",
    }


def _bars(label: str, names: list[str], series: list[tuple[str, list[_Point]]], title: str) -> Chart:
    data = [
        _series(name, points, "var(--text)") | {"type": "bar", "marker": {"color": colour(index), "opacity": 0.6}}
        for index, (name, points) in enumerate(series)
    ]
    ticks = [_wrapped(name, 14) for name in names]
    axis = {"tickvals": list(range(len(names))), "ticktext": ticks, "range": [-0.6, len(names) - 0.4]}
    layout: dict[str, Any] = {"xaxis": axis, "yaxis": PERCENT_AXIS | {"title": {"text": title}}, "bargroupgap": 0.08}
    layout["bargap"] = 0.55 if len(series) * len(names) < 8 else 0.25
    if len(series) == 1:
        data[0]["width"] = min(0.5, 0.1 * len(names))
    return Chart(label, data, layout | {"showlegend": len(series) > 1}, 280 if len(series) > 1 else 220)


def curves(runs: Sequence[Run], floor: float | None) -> Chart:
    most = max(len(run.scores.estimates) for run in runs)
    if most == 1:
        # One trial a task makes no curve.
        scores = [(x, run.scores.estimates[1][:3], address("run", run.pk)) for x, run in enumerate(runs)]
        chart = _bars("pass^1 of each run, with 95% intervals", names_of(runs), [("pass^1", scores)], "pass^1")
        return chart._replace(layout=chart.layout | {"shapes": _floor(floor)})
    data = []
    # Beside a standard agent, a custom one is among the unranked.
    ranked = [run for run in runs if run.ranks] or [run for run in runs if run.stands_among_custom]
    for index, (name, run) in enumerate(zip(names_of(runs), runs, strict=True)):
        # Side by side, so that intervals do not hide each other.
        nudge = (index - (len(runs) - 1) / 2) * 0.03
        points = [(k + nudge, each[:3], address("run", run.pk)) for k, each in run.scores.estimates.items()]
        line = {"color": colour(index), "width": 2, "dash": "solid" if run in ranked else "dash"}
        style = {"mode": "lines+markers", "line": line, "marker": {"size": 8}, "cliponaxis": False}
        data.append(_series(name, points, colour(index)) | style)
    ks = list(range(1, most + 1))
    ticks = ks[:: 1 + len(ks) // 10]
    axis = {"tickvals": ticks, "ticktext": [f"pass^{k}" for k in ticks], "range": [0.7, len(ks) + 0.3]}
    layout = {"xaxis": axis | {"showgrid": False}, "yaxis": PERCENT_AXIS, "shapes": _floor(floor)}
    return Chart("pass^k of each run as k grows, with 95% intervals", data, layout, 340 if len(runs) > 1 else 240)


def over_tag(curves: Sequence[TagCurve], key: str) -> Chart:
    data = []
    for index, (name, points) in enumerate(curves):
        trace = _series(name, [(at, score[:3], address("run", run.pk)) for at, run, score in points], colour(index))
        places = (f"<br>{text(key)} {text(point.run.tags[key])}" for point in points)
        trace["hovertext"] = [words + place for words, place in zip(trace["hovertext"], places, strict=True)]
        trace["error_y"]["width"] = 3
        style = {"mode": "lines+markers", "line": {"color": colour(index), "width": 2}, "cliponaxis": False}
        data.append(trace | style | {"marker": {"size": 8}})
    floors = {point.run.scores.floor for curve in curves for point in curve.points}
    layout = {
        "xaxis": {"title": {"text": text(key)}, "showgrid": False, "zeroline": False},
        "yaxis": PERCENT_AXIS,
        "shapes": _floor(floors.pop() if len(floors) == 1 else None),
        "showlegend": True,
    }
    return Chart(f"pass^1 by {key}, with 95% intervals", data, layout)


def _floor(floor: float | None) -> list[dict[str, Any]]:
    return [] if floor is None else [level(floor, f"do nothing: {floor:.0%}")]


def solved(runs: Sequence[Run]) -> Chart:
    shades = {"always": "var(--accent)", "sometimes": "var(--halfway)", "never": "var(--line)"}
    data = [
        {
            "type": "bar",
            "orientation": "h",
            "name": f"{kind} solved",
            "x": [getattr(run.scores.solved, kind) for run in runs],
            "y": list(range(len(runs))),
            "customdata": [f"{address('run', run.pk)}#tasks" for run in runs],
            "hovertemplate": f"%{{x}} tasks {kind} solved<extra></extra>",
            "marker": {"color": shade},
        }
        for kind, shade in shades.items()
    ]
    names = [text(name, 24) for name in names_of(runs)]
    axis = {"tickvals": list(range(len(runs))), "ticktext": names, "autorange": "reversed", "ticklabelstandoff": 6}
    layout = {"barmode": "stack", "bargap": 0.35, "yaxis": axis, "xaxis": {"title": {"text": "tasks"}}}
    return Chart("Tasks that each run always, sometimes and never solves", data, layout, 120 + 34 * len(runs))


def breakdown(table: BreakdownTable) -> Chart:
    series = []
    for index, line in enumerate(table.series):
        cells = enumerate(row.cells[index] for row in table.rows)
        series.append((line.name, [(x, cell.estimate[:3], cell.trials) for x, cell in cells if cell.estimate]))
    ks = {line.k for line in table.series}
    title = f"pass^{ks.pop() if len(ks) == 1 else 'k'}"
    names = [row.label for row in table.rows]
    chart = _bars(f"{title} by {table.title.lower()}", names, series, title)
    return _sideways(chart, names) if sum(map(len, names)) > _MOST_LETTERS else chart


def _sideways(chart: Chart, names: list[str]) -> Chart:
    """Bars that lie down, for names too long to stand side by side."""
    turned = {"x": "y", "y": "x", "error_y": "error_x", "xaxis": "yaxis", "yaxis": "xaxis"}
    data = [{turned.get(key, key): part for key, part in each.items()} | {"orientation": "h"} for each in chart.data]
    layout = {turned.get(key, key): part for key, part in chart.layout.items()}
    layout["yaxis"] |= {"ticktext": [_wrapped(name, 20) for name in names], "range": layout["yaxis"]["range"][::-1]}
    layout["yaxis"]["ticklabelstandoff"] = 6
    return Chart(chart.label, data, layout, 80 + len(names) * max(32, 14 * len(data)))


def contrast(found: Contrast, k: int) -> Chart:
    series = []
    for index, name in enumerate(found.arms):
        arms = enumerate(row.arms[index] for row in found.rows)
        points = [(x, arm.estimate[:3], address("run", arm.run.pk)) for x, arm in arms if arm.run and arm.estimate]
        series.append((name, points))
    names = [row.named_by.name for row in found.rows]
    if len({row.setting for row in found.rows}) > 1:
        names = [f"{row.named_by.name}, {row.setting}" for row in found.rows]
    return _bars(f"pass^{k} by {found.by}", names, series, f"pass^{k}")


def faults(runs: Sequence[Run], rows: list[FaultRow]) -> Chart:
    data = []
    for index, name in enumerate(names_of(runs)):
        cells = [(y, *row.cells[index]) for y, row in enumerate(rows)]
        met = [(y, count, page) for y, count, page in cells if count]
        data.append(
            {
                "name": text(name, 40),
                "mode": "markers",
                "x": [round(count.rate, 4) for _, count, _ in met],
                "y": [y for y, _, _ in met],
                "customdata": [page for _, _, page in met],
                "hovertext": [f"{text(name)}<br>fixed in {count.fixed} of {count.trials}" for _, count, _ in met],
                "hoverinfo": "text",
                "marker": {"size": 9, "color": colour(index), "opacity": 0.85},
                "cliponaxis": False,
            }
        )
    labels = [_wrapped(row.label, 32) for row in rows]
    axis = {"tickvals": list(range(len(rows))), "ticktext": labels, "range": [len(rows) - 0.5, -0.5]}
    layout = {"yaxis": axis | {"tickfont": {"size": 11}}, "xaxis": PERCENT_AXIS | {"dtick": 0.25}}
    return Chart("How often each fault gets fixed", data, layout, 36 + 34 * len(rows))


def cost(markets: list[CostRanking], k: int, under: float | None, floor: float | None) -> Chart:
    data: list[Trace] = []
    offered = [offer for market in markets for offer in market.offers]
    labelled = {True: sum(offer.on_frontier for offer in offered) <= _MOST_LABELS, False: len(offered) <= _MOST_LABELS}
    for index, market in enumerate(markets):
        name = text(f"user: {market.league.name or 'unknown'}", 40)
        for on_frontier in False, True:
            offers = [offer for offer in market.offers if offer.on_frontier == on_frontier]
            data.append(
                {
                    "name": name,
                    "showlegend": on_frontier and len(markets) > 1,
                    "legendgroup": name,
                    "mode": f"{'lines+' if on_frontier else ''}markers{'+text' if labelled[on_frontier] else ''}",
                    "x": [round(offer.cost, 6) for offer in offers],
                    "y": [round(offer.score, 4) for offer in offers],
                    "text": [text(offer.run.name, 28) for offer in offers],
                    "textposition": "top center",
                    "customdata": [address("run", offer.run.pk) for offer in offers],
                    "hovertemplate": "%{text}<br><b>%{y:.1%}</b> at %{x:$.3~r} a trial<extra></extra>",
                    "line": {"shape": "hv", "color": colour(index), "width": 1.5},
                    "marker": {"color": colour(index)} | ({"size": 9} if on_frontier else {"size": 6, "opacity": 0.4}),
                    "cliponaxis": False,
                }
            )
    costs = [log10(amount) for amount in (*(offer.cost for offer in offered), under) if amount and amount > 0] or [0]
    shapes = _floor(floor)
    if under:
        upright = {"xref": "x", "x0": under, "x1": under, "yref": "paper", "y0": 0, "y1": 1}
        shapes.append(level(0, f"budget: {dollars(under)}") | upright)
        shapes[-1]["label"] |= {"textposition": "start", "textangle": 0, "xanchor": "left", "yanchor": "bottom"}
    axis = {
        "type": "log",
        # With room for the labels at both ends.
        "range": [min(costs) - 0.3, max(costs) + 0.3],
        "tickformat": "$~r",
        "dtick": "D2",
        "title": {"text": "agent's cost a trial (log scale)"},
    }
    layout = {"xaxis": axis, "yaxis": PERCENT_AXIS | {"title": {"text": f"pass^{k}"}}, "shapes": shapes}
    return Chart(f"pass^{k} against cost, with the Pareto frontier", data, layout, 400)
