"""The Overall board: the mean of a model's airline, retail and telecom scores under one user simulator."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from domains import registry
from harness.results.model_names import model_key
from harness.scoring.statistics import ALPHA, Estimate, mean_of, p_value_of_means
from leaderboard.models import Run
from leaderboard.queries.boards.choices import Choice
from leaderboard.queries.boards.listing import BASE, Board, BoardKey, boards_of
from leaderboard.queries.boards.published import Snapshot
from leaderboard.queries.missing import NotFoundError
from leaderboard.summaries import Scores


class DomainScore(NamedTuple):
    run: Run
    score: Estimate


class DomainScores(NamedTuple):
    airline: DomainScore
    retail: DomainScore
    telecom: DomainScore


DOMAINS = DomainScores._fields


@dataclass(eq=False)
class OverallRow:
    """One model at one reasoning effort, with one user simulator."""

    k: int
    #: By domain: the run with the most trials a task, and of those the newest. Its score plays no part.
    runs: dict[str, Run] = field(default_factory=dict)
    rank: int | None = None
    #: The row ranked just before it.
    above: "OverallRow | None" = None

    @property
    def named_by(self) -> Run:
        return next(iter(self.runs.values()))

    @cached_property
    def parts(self) -> DomainScores:
        """Each domain's run and score, for a row that lacks no domain."""
        return DomainScores(**{name: DomainScore(run, run.scores.estimates[self.k]) for name, run in self.runs.items()})

    @cached_property
    def mean(self) -> Estimate:
        return mean_of([part.score for part in self.parts])

    @cached_property
    def p_value(self) -> float | None:
        """Of the gap to the row above, task by task. None unless they played the same tasks."""
        pairs = [(self.above.runs[name].scores, self.runs[name].scores) for name in DOMAINS] if self.above else []
        return _p_value(tuple(pairs), self.k) if pairs and all(a.task_list == b.task_list for a, b in pairs) else None

    @property
    def is_tied(self) -> bool:
        """Whether the gap to the row above could be chance."""
        return self.p_value is not None and self.p_value >= ALPHA

    @property
    def lacking(self) -> list[str]:
        return [domain for domain in DOMAINS if domain not in self.runs]


@lru_cache(maxsize=4096)
def _p_value(pairs: tuple[tuple[Scores, Scores], ...], k: int) -> float:
    return p_value_of_means([list(zip(first.tallies, second.tallies, strict=True)) for first, second in pairs], k)


@dataclass(eq=False)
class OverallLeague:
    name: str
    #: Those that have all three domains, best first.
    rows: list[OverallRow]
    #: The rest, the nearest to a rank first.
    partial: list[OverallRow]


@dataclass(eq=False)
class OverallBoard:
    """The three boards that one release of the benchmark has for a split and a mode."""

    #: Its domain is empty.
    key: BoardKey
    boards: list[Board]

    @property
    def ks(self) -> range:
        return min((board.ks for board in self.boards), key=len)

    @cached_property
    def size(self) -> int:
        """How many rank by pass^1."""
        return sum(len(league.rows) for league in leagues_on(self, 1))


@lru_cache(maxsize=2)
def overall_boards(snapshot: Snapshot) -> list[OverallBoard]:
    """Those with a ranked airline or retail run, the fullest first; or else the newest edition's, empty."""
    official = {board.key: board for board in boards_of(snapshot) if board.ranked and not board.task_set}
    releases = _releases()
    keys = {
        key._replace(domain="", edition=release)
        for key in official
        for release, editions in releases.items()
        # Telecom's own modes, and its `small` and `full` splits, have no like in the other two.
        if key.domain != "telecom" and editions.get(key.domain) == key.edition
    }
    found = []
    for key in keys or [BoardKey("", max(releases), BASE, "default")]:
        parts = [key._replace(domain=domain, edition=edition) for domain, edition in releases[key.edition].items()]
        found.append(OverallBoard(key, [official.get(part) or Board(part) for part in parts]))
    return sorted(found, key=lambda each: (each.size, each.key.split == BASE, each.key.edition, each.key), reverse=True)


def _releases() -> dict[str, dict[str, str]]:
    """The edition of each domain in each year that has all three. One that was not revised keeps its last."""
    editions = {domain: [each.edition for each in registry.editions(domain)] for domain in DOMAINS}
    first = max(min(each) for each in editions.values())
    years = {year for each in editions.values() for year in each if year >= first}
    return {year: {domain: max(e for e in each if e <= year) for domain, each in editions.items()} for year in years}


def overall_for(snapshot: Snapshot, choice: Choice) -> OverallBoard:
    """The fullest that fits."""
    wanted = BoardKey("", choice.edition, choice.split, choice.mode, choice.variant)
    for each in overall_boards(snapshot):
        if all(part in ("", actual) for part, actual in zip(wanted, each.key, strict=True)):
            return each
    raise NotFoundError("There is no such board.")


@lru_cache(maxsize=32)
def leagues_on(overall: OverallBoard, k: int) -> list[OverallLeague]:
    """By user simulator, the largest first. Runs whose simulator is unknown cannot be said to share one."""
    rows: dict[str, dict[object, OverallRow]] = defaultdict(lambda: defaultdict(lambda: OverallRow(k)))
    for board in overall.boards:
        for run in sorted(board.ranked, key=lambda run: (len(run.pass_k), run.pk)):
            if run.simulator and k in run.scores.estimates:
                model = run.model_id or run.name, run.reasoning_effort.casefold()
                rows[run.simulator][model].runs[run.domain] = run
    leagues = [_league(list(each.values())) for each in rows.values()]
    return sorted(leagues, key=lambda league: (-len(league.rows), -len(league.partial), league.name))


def _league(rows: list[OverallRow]) -> OverallLeague:
    def level(row: OverallRow) -> float:
        # Rounded, since equal scores may have been summed in another order.
        return -round(row.mean.value, 9)

    rows.sort(key=lambda row: (len(row.lacking), row.named_by.name.casefold()))
    whole = sorted((row for row in rows if not row.lacking), key=level)
    ranks: dict[float, int] = {}
    for place, row in enumerate(whole, 1):
        row.rank = ranks.setdefault(level(row), place)
        row.above = whole[place - 2] if place > 1 else None
    name = min((row.named_by.simulator_name for row in rows), key=len)
    return OverallLeague(name, whole, [row for row in rows if row.lacking])


def chosen_leagues(overall: OverallBoard, choice: Choice) -> list[OverallLeague]:
    return [
        league
        for league in leagues_on(overall, choice.k)
        if not choice.simulator or model_key(league.name) == model_key(choice.simulator)
    ]
