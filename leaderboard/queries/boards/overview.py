"""The best verified score of each model in each domain."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from leaderboard.models import LanguageModel, Run
from leaderboard.queries.boards.listing import Board, boards_of
from leaderboard.queries.boards.published import Snapshot
from leaderboard.queries.boards.ranking import League, leagues_of


class OverviewColumn(NamedTuple):
    board: Board
    #: Its largest, so that the scores in a column compare. None where only baselines have run.
    league: League | None


class OverviewRow(NamedTuple):
    #: One of the model's runs, which names it.
    named_by: Run
    #: By column.
    runs: list[Run | None]


class Overview(NamedTuple):
    columns: list[OverviewColumn]
    rows: list[OverviewRow]


@lru_cache(maxsize=2)
def overview_of(snapshot: Snapshot) -> Overview:
    """Each model's best run on each domain's fullest board.

    Models come by how many domains they cover, and then by mean score.
    """
    by_domain = defaultdict(list)
    for board in boards_of(snapshot):
        if (board.ranked or board.baselines) and not board.task_set:
            by_domain[board.key.domain].append(board)
    fullest = [max(boards, key=lambda board: board.prominence) for boards in by_domain.values()]
    columns = [OverviewColumn(board, next(iter(leagues_of(board, 1)), None)) for board in fullest]
    columns = [column for column in columns if column.league] or columns
    rows: dict[object, OverviewRow] = {}
    for index, column in enumerate(columns):
        for entry in column.league.entries if column.league else []:
            row = rows.setdefault(entry.run.model_id or entry.run.name, OverviewRow(entry.run, [None] * len(columns)))
            row.runs[index] = row.runs[index] or entry.run
    return Overview(columns, sorted(rows.values(), key=_standing, reverse=True))


def model_names() -> list[tuple[str, str]]:
    """The slug and name of each model that has a public run or claim."""
    return sorted(LanguageModel.objects.published().values_list("slug", "name"), key=lambda model: model[1].casefold())


def _standing(row: OverviewRow) -> tuple[int, float]:
    scores = [run.score(1) or 0 for run in row.runs if run]
    return len(scores), sum(scores)
