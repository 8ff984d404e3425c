"""The tabs of a board. They show only what is published, so their HTML is kept until that changes."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from leaderboard.queries.boards import published
from leaderboard.queries.boards.choices import BoardQuery, Choice, OverallQuery
from leaderboard.queries.boards.listing import Board, BoardKey, board_for, boards_of, neighbours
from leaderboard.queries.boards.overall import chosen_leagues, overall_boards, overall_for
from leaderboard.queries.boards.overview import model_names, overview_of
from leaderboard.queries.boards.published import Snapshot
from leaderboard.queries.claims import ledger, lists
from leaderboard.views import sections
from leaderboard.views.refusals import reading_page

_OVERVIEW_ROWS = 8
_CLAIM_ROWS = 8
_INDEX_ROWS = 120


class Tab(NamedTuple):
    title: str
    template: str
    context: Callable[[Snapshot, Board, Choice, QueryDict], sections.Context]


#: By the name of their route.
TABS = {
    "home": Tab("Ranking", "ranking", sections.ranking_tab),
    "reliability": Tab("pass^k", "reliability", sections.reliability_tab),
    "breakdown": Tab("Personas", "breakdown", sections.breakdown_tab),
    "modes": Tab("Modes", "modes", sections.modes_tab),
    "cost": Tab("Cost", "cost", sections.cost_tab),
    "tasks": Tab("Tasks", "tasks", sections.tasks_tab),
}


@reading_page
def board(request: HttpRequest, tab: str) -> HttpResponse:
    claims = ledger.current() if tab == "home" else None
    snapshot = claims.snapshot if claims else published.current()
    shown, body = _body(snapshot, claims, tab, request.GET.urlencode(), request.user.is_staff)
    context = {"board": shown, "board_key": shown, "body": body, "tab": tab, "title": TABS[tab].title}
    context |= {"section": "tasks" if tab == "tasks" else "board"}
    if tab == "home" and not shown.is_custom:
        context["overview"] = _overview(snapshot, _OVERVIEW_ROWS)
        context["offers_official"] = request.user.is_staff and all(run.is_baseline for run in snapshot.runs.values())
    return render(request, "leaderboard/boards/board.html", context)


@lru_cache(maxsize=128)
def _body(
    snapshot: Snapshot, claims: ledger.AssessedClaims | None, tab: str, query: str, is_staff: bool
) -> tuple[Board, SafeString]:
    parameters = QueryDict(query, mutable=True)
    choice = BoardQuery.choice(parameters)
    shown = board_for(snapshot, choice)
    # Every link names the board in full, so that it still leads here when another board has become the fullest.
    for part, value in shown.key._asdict().items():
        parameters[part] = value
    context = {"board": shown, "choice": choice, "parameters": parameters, "tab": tab, "tabs": TABS}
    context["neighbours"] = neighbours(snapshot, shown)
    context["claims"] = lists.of_board(claims, shown, _CLAIM_ROWS) if claims else None
    if tab == "tasks" and shown.is_private and not is_staff:
        return shown, render_to_string("leaderboard/boards/tabs/private.html", context)
    context |= TABS[tab].context(snapshot, shown, choice, parameters)
    return shown, render_to_string(f"leaderboard/boards/tabs/{TABS[tab].template}.html", context)


@lru_cache(maxsize=4)
def _overview(snapshot: Snapshot, most: int) -> SafeString:
    found = overview_of(snapshot)
    return render_to_string("leaderboard/boards/parts/overview.html", {"overview": found, "rows": found.rows[:most]})


@reading_page
def overall(request: HttpRequest) -> HttpResponse:
    key, body = _overall(published.current(), request.GET.urlencode())
    return render(request, "leaderboard/boards/overall.html", {"key": key, "body": body, "section": "board"})


@lru_cache(maxsize=16)
def _overall(snapshot: Snapshot, query: str) -> tuple[BoardKey, SafeString]:
    parameters = QueryDict(query, mutable=True)
    choice = Choice(**OverallQuery.read(parameters))
    shown = overall_for(snapshot, choice)
    leagues = chosen_leagues(shown, choice)
    for part, value in shown.key._asdict().items():
        if value:
            parameters[part] = value
    context = {"board": shown, "boards": overall_boards(snapshot), "choice": choice, "parameters": parameters}
    context |= {"leagues": leagues, "is_ranked": any(league.rows for league in leagues)}
    return shown.key, render_to_string("leaderboard/boards/parts/overall.html", context)


@reading_page
def overview(request: HttpRequest) -> HttpResponse:
    snapshot = published.current()
    found = overview_of(snapshot)
    page = sections.page_of(found.rows, request.GET)
    context = {"overview": found, "page": page, "boards": boards_of(snapshot), "section": "board"}
    context["models"] = sections.page_of(model_names(), request.GET, _INDEX_ROWS, "models")
    return render(request, "leaderboard/boards/overview.html", context)
