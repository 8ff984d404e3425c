from functools import cached_property
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import NotFound

from leaderboard.api import board_serializers as output
from leaderboard.api import catalogue, runs
from leaderboard.api.run_serializers import RunSerializer
from leaderboard.api.tables import TableView
from leaderboard.queries.boards import costs, modes, overall, published, ranking, task_grid
from leaderboard.queries.boards.choices import BoardQuery, BoardsQuery, Choice, FacetQuery, OverallQuery
from leaderboard.queries.boards.listing import Board, board_for, boards_fitting
from leaderboard.queries.boards.overview import overview_of

_TAGS = ["boards"]
_MOST_COLUMNS = 50
_of_a_board = extend_schema(tags=_TAGS, parameters=[BoardQuery])


@extend_schema(tags=_TAGS, parameters=[BoardsQuery])
class Boards(TableView):
    """Each domain, edition, split and mode that has published runs."""

    serializer_class = output.BoardSerializer

    def rows(self) -> Any:
        return boards_fitting(published.current(), Choice(**BoardsQuery.read(self.request.query_params)))


@extend_schema(tags=_TAGS)
class OverviewCells(TableView):
    """Each model's best verified run on each domain's fullest board."""

    serializer_class = output.OverviewCellSerializer

    def rows(self) -> Any:
        columns, rows = overview_of(published.current())
        cells = (cell for row in rows for cell in zip(columns, row.runs, strict=True))
        return [{"board": column.board, "run": run} for column, run in cells if run]


@extend_schema(tags=_TAGS, parameters=[OverallQuery])
class Overall(TableView):
    """Models by the mean of their airline, retail and telecom scores, ranked apart for each user simulator."""

    serializer_class = output.OverallSerializer

    def rows(self) -> Any:
        choice = Choice(**OverallQuery.read(self.request.query_params))
        board = overall.overall_for(published.current(), choice)
        self.about = str(board.key)
        return [row for league in overall.chosen_leagues(board, choice) for row in league.rows]


class _OfBoard(TableView):
    @cached_property
    def snapshot(self) -> published.Snapshot:
        return published.current()

    @cached_property
    def choice(self) -> Choice:
        return BoardQuery.choice(self.request.query_params)

    @cached_property
    def board(self) -> Board:
        board = board_for(self.snapshot, self.choice)
        self.about = f"{board.key} custom agents" if board.is_custom else str(board.key)
        return board

    def open_board(self) -> Board:
        if not self.board.is_open_to(self.request.user):
            raise NotFound
        return self.board


@_of_a_board
class Ranking(_OfBoard):
    """A board's verified runs, or its custom agents, ranked by pass^k apart for each user simulator."""

    serializer_class = output.EntrySerializer

    def rows(self) -> Any:
        return ranking.entries_of(ranking.ranking(self.board, self.choice))


@_of_a_board
class Reliability(_OfBoard):
    """The runs in `run`, or else the leaders: pass^k, and tasks always, sometimes and never solved."""

    serializer_class = RunSerializer

    def rows(self) -> Any:
        return ranking.chosen_runs(self.board, self.choice)


@extend_schema(tags=_TAGS, parameters=[BoardQuery, FacetQuery])
class Breakdown(_OfBoard):
    """pass^k by group, for the runs in `run`, or else the leaders."""

    serializer_class = output.RunGroupSerializer

    def rows(self) -> Any:
        facet = FacetQuery.read(self.request.query_params)["by"]
        chosen = ranking.chosen_runs(self.board, self.choice)
        return [{"run": run, "score": group} for run in chosen for group in run.breakdowns.groups.get(facet, [])]


@_of_a_board
class Faults(_OfBoard):
    """How often each fault gets fixed, by the runs in `run`, or else the leaders."""

    serializer_class = output.RunFaultSerializer

    def rows(self) -> Any:
        chosen = ranking.chosen_runs(self.open_board(), self.choice)
        return [{"run": run, "count": count} for run in chosen for count in run.breakdowns.faults]


@_of_a_board
class Cost(_OfBoard):
    """The ranked runs of known cost, the Pareto frontier first."""

    serializer_class = output.OfferSerializer

    def rows(self) -> Any:
        markets = costs.markets(self.board, self.choice)
        return [{"offer": offer, "is_best": offer is each.best} for each in markets for offer in each.frontier_first]


@_of_a_board
class Modes(_OfBoard):
    """Each model's runs on this board's tasks, by mode and by policy."""

    serializer_class = output.ArmSerializer

    def rows(self) -> Any:
        return modes.arms_of(modes.board_contrasts(self.snapshot, self.board, self.choice))


@_of_a_board
class Tasks(_OfBoard):
    """A board's tasks, hardest first."""

    serializer_class = output.TaskRowSerializer

    def rows(self) -> Any:
        grid = task_grid.grid_of(self.open_board(), self.choice)
        runs = grid.runs if "format" in self.request.query_params else grid.runs[:_MOST_COLUMNS]
        self.runs_by_field = {f"runs.{run.pk}": run for run in (*runs, *grid.baselines)}
        return grid.rows

    def get_serializer_context(self) -> dict[str, Any]:
        return {"runs": list(self.runs_by_field.values())}


urlpatterns = [
    path("boards/", Boards.as_view(), name="api-boards"),
    path("boards/overall/", Overall.as_view(), name="api-overall"),
    path("boards/overview/", OverviewCells.as_view(), name="api-overview"),
    path("boards/ranking/", Ranking.as_view(), name="api-board-ranking"),
    path("boards/reliability/", Reliability.as_view(), name="api-board-reliability"),
    path("boards/breakdown/", Breakdown.as_view(), name="api-board-breakdown"),
    path("boards/faults/", Faults.as_view(), name="api-board-faults"),
    path("boards/cost/", Cost.as_view(), name="api-board-cost"),
    path("boards/modes/", Modes.as_view(), name="api-board-modes"),
    path("boards/tasks/", Tasks.as_view(), name="api-board-tasks"),
    *runs.urlpatterns,
    *catalogue.urlpatterns,
]
