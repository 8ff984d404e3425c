"""pass^k against what the agent costs a trial."""

from typing import NamedTuple

from harness.scoring.statistics import Comparison
from leaderboard.models import Run
from leaderboard.queries.boards.choices import Choice
from leaderboard.queries.boards.listing import Board
from leaderboard.queries.boards.ranking import League, paired, ranking


class Offer(NamedTuple):
    run: Run
    cost: float
    score: float
    #: No other run with its simulator is as cheap and as good, and better in one of the two.
    on_frontier: bool


class CostRanking(NamedTuple):
    league: League
    #: Cheapest first.
    offers: list[Offer]
    #: The best within the budget, if there is one, and otherwise of all.
    best: Offer | None

    @property
    def frontier_first(self) -> list[Offer]:
        return sorted(self.offers, key=lambda offer: not offer.on_frontier)

    @property
    def unpriced(self) -> int:
        """Runs left out for want of a cost, or of k trials."""
        return len(self.league.entries) - len(self.offers)


def markets(board: Board, choice: Choice) -> list[CostRanking]:
    return [_market(league, choice) for league in ranking(board, choice)]


def over_floor(market: CostRanking, board: Board) -> Comparison | None:
    """Its best run against doing nothing, in pass^1."""
    idle = next((run for run in board.baselines[:1] if run.score(1) != 1), None)
    return paired(market.best.run, idle, 1) if market.best and idle else None


def _market(league: League, choice: Choice) -> CostRanking:
    priced = [
        (run.agent_cost, round(score, 9), run)
        for run in (entry.run for entry in league.entries)
        if run.agent_cost is not None and (score := run.score(choice.k)) is not None
    ]
    offers, leader, best = [], None, None
    for cost, score, run in sorted(priced, key=lambda each: (each[0], -each[1])):
        leads = leader is None or score > leader.score or (cost, score) == (leader.cost, leader.score)
        offers.append(Offer(run, cost, score, leads))
        if leads:
            leader = offers[-1]
            best = leader if choice.under is None or cost <= choice.under else best
    return CostRanking(league, offers, best)
