"""The runs that Compare offers, and the pairs that it suggests."""

from itertools import pairwise
from typing import NamedTuple

from harness.audit.pairing import family
from harness.scoring.statistics import Comparison
from leaderboard.models import Run
from leaderboard.models.runs import Viewer
from leaderboard.queries.boards.listing import Board, BoardKey, boards_of
from leaderboard.queries.boards.published import Snapshot
from leaderboard.queries.boards.ranking import entries_of, leagues_of, paired

_MOST_SUGGESTED = 6


class Suggestion(NamedTuple):
    board: Board
    a: Run
    b: Run
    result: Comparison


def rivals(viewer: Viewer, chosen: Run | None) -> dict[str, list[tuple[int, str]]]:
    """The id and label of every run with a score, by board. The chosen run's board comes first, then its domain's."""
    runs = Run.objects.visible_to(viewer).exclude(status__in=[Run.Status.UNCHECKED, Run.Status.INCOMPLETE])
    members: dict[BoardKey, list[tuple[int, str]]] = {}
    fields = ("pk", "model__name", "model_name", "domain", "edition", "task_set__slug", "split", "mode")
    for pk, name, given, domain, edition, task_set, split, mode, variant in runs.values_list(
        *fields, "settings__variant"
    ):
        members.setdefault(BoardKey(domain, edition, task_set or split, mode, str(variant or "")), []).append(
            (pk, name or given)
        )
    home = BoardKey.of(chosen) if chosen else BoardKey("", "", "", "")
    groups = {}
    for key in sorted(members, key=lambda key: (key != home, family(key.domain) != family(home.domain), key)):
        board = str(key) if key.split else f"{key} · some tasks"
        named = sorted(members[key], key=lambda run: run[1].casefold())
        groups[board] = [(pk, f"{name} · {board} · #{pk}") for pk, name in named]
    return groups


def suggestions(snapshot: Snapshot, chosen: Run | None) -> list[Suggestion]:
    """A run against its board's leaders and floor; or else each board's leader against the runner-up."""
    pairs: list[tuple[Board, Run, Run]] = []
    for board in sorted(boards_of(snapshot), key=lambda board: board.prominence, reverse=True):
        if len(pairs) >= _MOST_SUGGESTED:
            break
        if chosen is None:
            field = [*_leaders(board), *board.baselines[:1]] if board.ranked else board.baselines[::-1]
            pairs += [(board, first, second) for first, second in pairwise(field[:2])]
        elif board.key == BoardKey.of(chosen):
            pairs += [(board, chosen, run) for run in (*_leaders(board), *board.baselines[:1]) if run != chosen]
    return [Suggestion(board, a, b, result) for board, a, b in pairs if (result := paired(a, b, 1))]


def _leaders(board: Board) -> list[Run]:
    return [entry.run for entry in entries_of(leagues_of(board, 1))[:_MOST_SUGGESTED]]
