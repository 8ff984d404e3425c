"""What each tab of a board puts in its template."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import QueryDict

from harness.wording import listed
from leaderboard.charts import boards as charts
from leaderboard.charts.tasks import heatmap
from leaderboard.models import Run
from leaderboard.queries.boards import breakdowns, costs, modes, ranking, task_grid
from leaderboard.queries.boards.choices import Choice
from leaderboard.queries.boards.lead import lead_of
from leaderboard.queries.boards.listing import Board
from leaderboard.queries.boards.published import Snapshot

Context = dict[str, Any]
ROWS = 40
_MOST_LEAGUES = 12
_MOST_KS = 8
_MOST_APART = 12
_MOST_CANDIDATES = 60
#: A chart has this many colours.
_MOST_DRAWN = 8
_GRID_RUNS = 16
_GRID_TASKS = 120
_CONTRAST_ROWS = 10


def page_of(items: Any, parameters: QueryDict, size: int = ROWS, name: str = "page") -> "Page[Any]":
    return Paginator(items, size).get_page(parameters.get(name))


def shown_ks(most: int, k: int = 1) -> list[int]:
    return sorted({*range(1, min(most, _MOST_KS) + 1), k})


def ranking_tab(snapshot: Snapshot, board: Board, choice: Choice, parameters: QueryDict) -> Context:
    leagues = ranking.ranking(board, choice)
    apart = [run for run in board.nonstandard if ranking.fits(run, choice)]
    context: Context = {"leagues": ranking.leagues_of(board, choice.k), "hidden_leagues": leagues[_MOST_LEAGUES:]}
    if len(leagues) > 1:
        # The leaders of each, with a link to the rest.
        room = ROWS // min(len(leagues), _MOST_LEAGUES) if len(ranking.entries_of(leagues)) > ROWS else ROWS
        context["groups"] = [(league, league.entries[:room]) for league in leagues[:_MOST_LEAGUES]]
    elif leagues:
        context["page"] = page_of(leagues[0].entries, parameters)
        context["groups"] = [(leagues[0], context["page"])]
    leaders = [entry.run for entry in leagues[0].entries[: ranking.USUAL_CHOSEN]] if leagues else []
    return context | {
        "ks": shown_ks(len(board.ks), choice.k),
        "apart": apart[:_MOST_APART],
        "has_more_apart": len(apart) > _MOST_APART,
        "lead": lead_of(board, choice),
        "apart_ks": shown_ks(min(4, max((len(run.pass_k) for run in apart[:_MOST_APART]), default=1))),
        "organisations": sorted({run.maker for run in board.ranked} - {""}),
        "efforts": sorted({run.reasoning_effort for run in board.ranked} - {""}),
        "chart": charts.curves(leaders, board.floor) if leaders else None,
    }


def _picker(board: Board, choice: Choice) -> Context:
    chosen = ranking.chosen_runs(board, choice)
    runs, cautions = chosen[:_MOST_DRAWN], ranking.cautions(chosen[:_MOST_DRAWN], board)
    if left_out := breakdowns.names_of(chosen)[_MOST_DRAWN:]:
        cautions.insert(0, f"A chart has room for {_MOST_DRAWN} runs, so it leaves out {listed(left_out)}.")
    offered = dict.fromkeys([*ranking.candidates(board, choice.k)[:_MOST_CANDIDATES], *board.baselines, *runs])
    return _named(runs) | {"candidates": list(offered), "cautions": cautions, "most_drawn": _MOST_DRAWN}


def _named(runs: list[Run]) -> Context:
    return {"runs": runs, "named": list(zip(breakdowns.names_of(runs), runs, strict=True))}


def reliability_tab(snapshot: Snapshot, board: Board, choice: Choice, parameters: QueryDict) -> Context:
    context = _picker(board, choice)
    if runs := context["runs"]:
        context |= {"curves": charts.curves(runs, board.floor), "solved": charts.solved(runs)}
        context["has_single_trials"] = any(len(run.pass_k) == 1 for run in runs)
    return context | {"ks": shown_ks(max((len(run.pass_k) for run in runs), default=1))}


def breakdown_tab(snapshot: Snapshot, board: Board, choice: Choice, parameters: QueryDict) -> Context:
    context = _picker(board, choice)
    return context | breakdown_parts(context["runs"], choice.k, is_open=not board.is_private)


def breakdown_parts(runs: Sequence[Run], k: int, *, is_open: bool) -> Context:
    tables = breakdowns.tables(runs, k, link_trials=is_open) if runs else []
    faults = breakdowns.fault_rows(runs) if is_open else []
    return {
        "tables": [(table, charts.breakdown(table) if table.rows else None) for table in tables],
        "faults": faults,
        "fault_chart": charts.faults(runs, faults) if faults else None,
        "names": breakdowns.names_of(runs),
    }


def cost_tab(snapshot: Snapshot, board: Board, choice: Choice, parameters: QueryDict) -> Context:
    markets = costs.markets(board, choice)
    priced = [market for market in markets if market.offers]
    offers = [(market, offer) for market in priced for offer in market.frontier_first]
    page = page_of(offers, parameters)
    return {
        "ks": [choice.k],
        "markets": priced,
        "answers": [(market, costs.over_floor(market, board)) for market in sorted(priced, key=lambda m: not m.best)],
        "unpriced": sum(market.unpriced for market in markets),
        "page": page,
        "groups": [
            (league, [offer for _, offer in rows]) for league, rows in groupby(page, key=lambda row: row[0].league)
        ],
        "chart": charts.cost(priced, choice.k, choice.under, board.floor) if priced else None,
    }


def modes_tab(snapshot: Snapshot, board: Board, choice: Choice, parameters: QueryDict) -> Context:
    context = contrast_parts(modes.board_contrasts(snapshot, board, choice), choice.k, parameters)
    return context | {"elsewhere": [] if context["contrasts"] else modes.boards_with_contrasts(snapshot)}


def contrast_parts(contrasts: list[modes.Contrast], k: int, parameters: QueryDict) -> Context:
    longest = max((len(contrast.rows) for contrast in contrasts), default=0)
    page = page_of(range(longest), parameters, _CONTRAST_ROWS)
    shown = [each._replace(rows=each.rows[page.start_index() - 1 : page.end_index()]) for each in contrasts]
    return {"contrasts": [(each, charts.contrast(each, k)) for each in shown if each.rows], "page": page}


def tasks_tab(snapshot: Snapshot, board: Board, choice: Choice, parameters: QueryDict) -> Context:
    grid = task_grid.grid_of(board, choice)
    page = page_of(grid.rows, parameters, _GRID_TASKS)
    columns = page_of(grid.runs, parameters, _GRID_RUNS, "columns")
    runs = [*columns, *grid.baselines]
    return _named(runs) | {
        "grid": grid,
        "page": page,
        "columns": columns,
        "chart": heatmap(runs, list(page)) if runs and grid.rows else None,
    }
