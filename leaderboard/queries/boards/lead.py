"""Who leads a board's ranking, and by how much."""

from typing import NamedTuple

from harness.scoring.statistics import Comparison
from leaderboard.models import Run
from leaderboard.queries.boards.choices import Choice
from leaderboard.queries.boards.listing import Board
from leaderboard.queries.boards.ranking import League, RankedRun, paired, ranking


class Lead(NamedTuple):
    league: League
    first: Run
    second: Run | None
    k: int
    #: How many leagues have a ranked run, and so a rank 1 of their own.
    leagues: int
    #: The leader of another league, if one scores higher than `first`.
    higher: Run | None

    @property
    def score(self) -> float | None:
        return self.first.score(self.k)

    @property
    def higher_score(self) -> float | None:
        return self.higher.score(self.k) if self.higher else None

    @property
    def is_shared(self) -> bool:
        return bool(self.second and self.league.entries[1].rank == 1)

    @property
    def best_witnessed(self) -> RankedRun | None:
        """In the leader's ranking."""
        return next((entry for entry in self.league.entries if entry.rank and entry.run.witnessed), None)

    @property
    def margin(self) -> Comparison | None:
        return paired(self.first, self.second, self.k) if self.second else None


def lead_of(board: Board, choice: Choice) -> Lead | None:
    """The top of the first league shown. Filters that hide single runs change no rank, and so no lead."""
    leagues = [each for each in ranking(board, Choice(k=choice.k, simulator=choice.simulator)) if each.entries[0].rank]
    if not leagues:
        return None
    first, *others = (entry.run for entry in leagues[0].entries[:2] if entry.rank)
    highest = max((league.entries[0] for league in leagues), key=_score).run
    return Lead(
        leagues[0], first, next(iter(others), None), choice.k, len(leagues), None if highest is first else highest
    )


def _score(entry: RankedRun) -> float:
    return round(entry.score or 0, 9)
