"""The charts that have a mark for each task."""

from collections.abc import Sequence

from leaderboard.charts.figure import Chart, text
from leaderboard.models import Run
from leaderboard.queries.boards.breakdowns import attempt_address, names_of
from leaderboard.queries.boards.comparisons import RunComparison
from leaderboard.queries.boards.task_grid import TaskRow
from leaderboard.queries.site.addresses import address


def _named_axis(names: list[str]) -> dict[str, object]:
    """By position, since categories of one name would merge."""
    return {"tickvals": list(range(len(names))), "ticktext": names, "showgrid": False, "ticks": ""}


def heatmap(runs: Sequence[Run], rows: Sequence[TaskRow]) -> Chart:
    positions = [row.position for row in rows]
    trace = {
        "type": "heatmap",
        "z": [run.scores.rates[positions].round(3).tolist() for run in runs],
        "customdata": [[attempt_address(run, row.task.pk, row.task.key) for row in rows] for run in runs],
        "hovertemplate": "%{x}<br>%{y}: <b>%{z:.0%}</b> of trials pass<extra></extra>",
        "colorscale": [[0, "var(--sunken)"], [0.5, "var(--halfway)"], [1, "var(--accent)"]],
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
        "xgap": 1,
        "ygap": 2,
    }
    tasks = _named_axis([text(row.task.title) for row in rows])
    names = _named_axis([text(name, 28) for name in names_of(runs)])
    layout = {
        "xaxis": tasks | {"showticklabels": False, "title": {"text": "tasks, hardest first; filled is passed"}},
        "yaxis": names | {"autorange": "reversed", "ticklabelstandoff": 6},
    }
    return Chart("The share of trials that each run passes on each task", [trace], layout, 60 + 22 * max(len(runs), 2))


def margins(comparison: RunComparison) -> Chart:
    data = []
    sides = (
        (comparison.a, comparison.won, 0, "var(--series-1)"),
        (comparison.b, comparison.lost[::-1], -len(comparison.lost), "var(--series-2)"),
    )
    for name, (run, pairs, start, shade) in zip(comparison.names, sides, strict=True):
        loser = comparison.b if run is comparison.a else comparison.a
        data.append(
            {
                "type": "bar",
                "name": f"{text(name, 40)} does better",
                "x": [(start + index) % len(comparison.pairs) for index in range(len(pairs))],
                "y": [round(pair.margin, 4) for pair in pairs],
                "hovertext": [text(pair.title) for pair in pairs],
                "hovertemplate": "%{hovertext}<br><b>%{y:+.0%}</b><extra></extra>",
                "customdata": [address("run-task", loser.pk, pair.task) if pair.task else "" for pair in pairs],
                "marker": {"color": shade},
                "width": 0.8,
            }
        )
    axis = {
        "showticklabels": False,
        "range": [-1, len(comparison.pairs)],
        "title": {"text": "tasks: won, tied, lost"},
    }
    scale = {"range": [-1.05, 1.05], "tickformat": "+.0%", "zeroline": True, "zerolinecolor": "var(--muted)"}
    layout = {"xaxis": axis, "yaxis": scale, "barmode": "overlay", "showlegend": True}
    return Chart(f"The difference in pass^{comparison.k} on each task", data, layout, 260)
