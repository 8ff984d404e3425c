"""Ranks a board's runs by pass^k, apart for each user simulator."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from harness.results.model_names import model_key
from harness.scoring.statistics import Comparison, compare
from leaderboard.models import Run
from leaderboard.queries.boards.choices import Choice
from leaderboard.queries.boards.listing import Board
from leaderboard.queries.missing import NotFoundError
from leaderboard.queries.runs.columns import BY_SORT, RunColumn
from leaderboard.summaries import Scores

#: How many runs a chart shows until the reader chooses.
USUAL_CHOSEN = 5


@dataclass(slots=True)
class RankedRun:
    """A run, with its place in its league."""

    run: Run
    k: int
    #: None for a run with fewer than k trials a task.
    rank: int | None = None
    #: The run ranked just before it.
    above: Run | None = None

    @property
    def score(self) -> float | None:
        return self.run.score(self.k)

    @property
    def behind(self) -> Comparison | None:
        return paired(self.above, self.run, self.k) if self.above else None

    @property
    def is_tied(self) -> bool:
        """Whether the gap to the run above could be chance."""
        return bool((behind := self.behind) and not behind.is_real)


@dataclass(eq=False)
class League:
    """The runs that met one user simulator."""

    simulator: str
    name: str
    entries: list[RankedRun]


def paired(first: Run, second: Run, k: int) -> Comparison | None:
    """Compares two runs task by task. None unless they have the same tasks, and k trials of each."""
    if first.scores.task_list != second.scores.task_list or None in (first.score(k), second.score(k)):
        return None
    return _compared(first.scores, second.scores, k)


@lru_cache(maxsize=4096)
def _compared(first: Scores, second: Scores, k: int) -> Comparison:
    return compare(zip(first.tallies, second.tallies, strict=True), k, first.families)


@lru_cache(maxsize=64)
def leagues_of(board: Board, k: int) -> list[League]:
    """A board's ranked runs by user simulator: the largest first, then the best, and unknown simulators last."""
    members = defaultdict(list)
    for run in board.ranked:
        members[run.simulator].append(run)
    leagues = [
        League(simulator, min((run.simulator_name for run in runs), key=len), _ranked(runs, k))
        for simulator, runs in members.items()
    ]
    return sorted(leagues, key=_league_order)


def _league_order(league: League) -> tuple[object, ...]:
    return not league.simulator, -len(league.entries), -league.entries[0].run.pass_k["1"], league.simulator


def _ranked(runs: list[Run], k: int) -> list[RankedRun]:
    # Rounded, since equal scores may have been summed in another order.
    key = str(k)
    order = sorted((-round(run.pass_k.get(key, -1), 9), -run.pass_k["1"], run.id, run) for run in runs)
    entries, rank, level, above = [], 0, None, None
    for place, (score, _, _, run) in enumerate(order, 1):
        if score != level:
            rank, level = place, score
        entries.append(RankedRun(run, k, rank, above) if key in run.pass_k else RankedRun(run, k))
        above = run
    return entries


def fits(run: Run, choice: Choice) -> bool:
    return (
        (not choice.q or choice.q.casefold() in f"{run.name}\n{run.model_name}".casefold())
        and (not choice.organisation or run.maker == choice.organisation)
        and (not choice.effort or run.reasoning_effort == choice.effort)
        and (not choice.reproduced or run.reproduced)
        and (not choice.witnessed or run.witnessed)
        and (not choice.simulator or (run.simulator or "unknown") == model_key(choice.simulator))
        and (not choice.run or run.pk in choice.run)
    )


def ranking(board: Board, choice: Choice) -> list[League]:
    """A board's leagues, filtered and sorted as chosen. Filters hide runs, and change no rank."""
    leagues = []
    for league in leagues_of(board, choice.k):
        entries = [each for each in league.entries if fits(each.run, choice)] if choice.filters else league.entries
        if choice.sort != "rank":
            entries = _sorted_by(BY_SORT[choice.sort], entries)
        if entries:
            leagues.append(League(league.simulator, league.name, entries))
    return leagues


def _sorted_by(column: RunColumn, entries: list[RankedRun]) -> list[RankedRun]:
    """In the order of a column's values, whatever their case. Unknown ones come last."""

    def key(entry: RankedRun) -> Any:
        value = column.read(entry.run)
        return value.casefold() if isinstance(value, str) else value

    known = [entry for entry in entries if column.read(entry.run) is not None]
    unknown = [entry for entry in entries if column.read(entry.run) is None]
    return [*sorted(known, key=key, reverse=column.descending), *unknown]


def entries_of(leagues: Iterable[League]) -> list[RankedRun]:
    return [entry for league in leagues for entry in league.entries]


def candidates(board: Board, k: int) -> list[Run]:
    """The runs that may be drawn side by side, best first."""
    return [*(entry.run for entry in entries_of(leagues_of(board, k))), *board.nonstandard, *board.baselines]


def chosen_runs(board: Board, choice: Choice) -> list[Run]:
    """The runs to draw: those that the address names, or the largest league's leaders, other runs, or baselines."""
    if choice.run:
        known = {run.pk: run for run in board.runs if run.pass_k}
        if not known.keys() >= set(choice.run):
            raise NotFoundError("There is no such run on this board.")
        return [known[pk] for pk in choice.run]
    leaders = [entry.run for entry in entries_of(ranking(board, choice)[:1])]
    unranked = board.nonstandard or [run for run in board.runs if run.pass_k and not run.is_baseline]
    others = [run for run in unranked or board.baselines if fits(run, choice)]
    return (leaders or others)[:USUAL_CHOSEN]


def cautions(runs: list[Run], board: Board) -> list[str]:
    """Why these runs may not be comparable."""
    played = [run for run in runs if not run.is_baseline]
    found = [f"{run.name} (#{run.pk}) {_why_unranked(run)}." for run in played if run not in board.ranked]
    if len({run.simulator for run in played}) > 1:
        found.append("These runs met different user simulators, which moves scores by several points.")
    return found


def _why_unranked(run: Run) -> str:
    if run.stands_among_custom:
        return "is nonstandard, and is ranked only among custom agents"
    return f"is {run.standing}, and is not ranked"
