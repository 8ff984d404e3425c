"""Sorts the published runs into boards: one for each domain, edition, split and mode."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import ClassVar, NamedTuple
from urllib.parse import urlencode

from django.urls import reverse

from domains import registry
from harness.live.hosted import MODES as HOSTED_MODES
from harness.results.voice import REGULAR
from leaderboard.models import Run, TaskSet
from leaderboard.models.runs import RerunVerdict, Viewer
from leaderboard.queries.boards.choices import CUSTOM, MODES, Choice
from leaderboard.queries.boards.published import Snapshot
from leaderboard.queries.missing import NotFoundError

BASE = "base"
NAME_HELP = "Its domain, edition, split and mode, and any variant, such as `airline:2025:base:default`."
_REPLAYED = (Run.Status.VERIFIED, Run.Status.NONSTANDARD, Run.Status.DOUBTFUL, Run.Status.MISMATCHED)


class BoardKey(NamedTuple):
    domain: str
    edition: str
    split: str
    mode: str
    #: `Settings.variant`, which most boards lack.
    variant: str = ""

    @classmethod
    def of(cls, run: Run) -> "BoardKey":
        """The key of a run's board. Its split is empty for a run on part of the official tasks."""
        return cls._make(run.board_parts)

    def __str__(self) -> str:
        return " · ".join(part for part in self if part and part != "default")

    @property
    def name(self) -> str:
        """As one parameter, by which a list of runs or trials is narrowed to this board."""
        return ":".join(self if self.variant else self[:-1])

    @property
    def runs_page(self) -> str:
        return f"{reverse('runs')}?{urlencode({'board': self.name}, safe=':')}"

    @property
    def query(self) -> str:
        return urlencode({name: part for name, part in self._asdict().items() if part})

    @property
    def page(self) -> str:
        return f"{reverse('home')}?{self.query}"

    @property
    def custom_query(self) -> str:
        return f"{self.query}&agents={CUSTOM}"

    @property
    def hosting_page(self) -> str:
        """Where to ask for a hosted run on this board. Empty in a mode that cannot be hosted."""
        query = urlencode({"board": "/".join(self[:3]), "mode": self.mode}, safe="/")
        return f"{reverse('hosted-runs')}?{query}" if self.mode in HOSTED_MODES else ""


@dataclass(eq=False)
class Board:
    key: BoardKey
    task_set: TaskSet | None = None
    #: Newest first, whatever their status.
    runs: list[Run] = field(default_factory=list)
    is_custom: ClassVar[bool] = False

    @cached_property
    def custom(self) -> "Board":
        """The same board for custom agents."""
        runs = [run for run in self.runs if run.is_baseline or run.differs_only_in_agent]
        return CustomBoard(self.key, self.task_set, runs, standard=self)

    @property
    def query(self) -> str:
        return self.key.custom_query if self.is_custom else self.key.query

    @property
    def page(self) -> str:
        return f"{reverse('home')}?{self.query}"

    @cached_property
    def ranked(self) -> list[Run]:
        return [run for run in self.runs if run.ranks]

    @cached_property
    def baselines(self) -> list[Run]:
        """The sound baselines on a whole split, the floor first."""
        sound = [run for run in self.runs if run.is_baseline and run.split and run.status != Run.Status.MISMATCHED]
        return sorted(sound, key=lambda run: run.score(1) or 0)

    @cached_property
    def nonstandard(self) -> list[Run]:
        """The nonstandard runs. Those on a whole split come first, since a few tasks give a high score easily."""
        runs = [run for run in self.runs if run.standing == Run.Status.NONSTANDARD and not run.is_baseline]
        return sorted(runs, key=lambda run: (not run.split, -(run.score(1) or 0)))

    @cached_property
    def doubtful(self) -> list[Run]:
        """The doubtful runs that no rerun has reproduced, and staff have not cleared."""
        return [run for run in self.runs if run.standing == Run.Status.DOUBTFUL]

    @cached_property
    def not_reproduced(self) -> list[Run]:
        """The runs that would be ranked, but for a rerun."""
        return [run for run in self.runs if run.standing == RerunVerdict.NOT_REPRODUCED.label]

    @cached_property
    def mismatched(self) -> list[Run]:
        return [run for run in self.runs if run.status == Run.Status.MISMATCHED and not run.is_baseline]

    @cached_property
    def reference(self) -> Run | None:
        """A run on all of the board's tasks: if possible, one whose file records every task, which gives the floor."""
        return min((*self.baselines, *self.ranked), key=lambda run: run.scores.floor is None, default=None)

    @property
    def floor(self) -> float | None:
        return self.reference.scores.floor if self.reference else None

    @property
    def task_count(self) -> int | None:
        return self.reference.task_count if self.reference else None

    @cached_property
    def ks(self) -> range:
        return range(1, max((len(run.pass_k) for run in self.ranked), default=1) + 1)

    @property
    def is_private(self) -> bool:
        return bool(self.task_set and self.task_set.is_private)

    def is_open_to(self, viewer: Viewer) -> bool:
        return viewer.is_staff or not self.is_private

    @cached_property
    def prominence(self) -> tuple[object, ...]:
        """Sorts boards by how full they are, the fullest last.

        Of those that no model has played, the fullest has both floor and ceiling, and the most room between them.
        """
        _, edition, split, mode, variant = self.key
        played = len(self.ranked), bool(self.nonstandard), mode == "default", variant == REGULAR
        if self.ranked or self.nonstandard:
            return *played, edition, split == BASE, self.task_count or 0
        return *played, len(self.baselines), split == BASE, self.task_count or 0, edition, -(self.floor or 0)


@dataclass(eq=False)
class CustomBoard(Board):
    """A board's baselines, and its runs whose only departure is the agent or its prompt."""

    standard: Board = field(kw_only=True)
    is_custom: ClassVar[bool] = True

    @cached_property
    def custom(self) -> Board:
        return self

    @cached_property
    def ranked(self) -> list[Run]:
        return [run for run in self.runs if run.stands_among_custom]

    @cached_property
    def nonstandard(self) -> list[Run]:
        return []

    @cached_property
    def not_reproduced(self) -> list[Run]:
        return [run for run in self.runs if run.failed_rerun and run.standing == Run.Status.NONSTANDARD]

    @cached_property
    def mismatched(self) -> list[Run]:
        return []

    @cached_property
    def reference(self) -> Run | None:
        return self.standard.reference or next(iter(self.ranked), None)


@lru_cache(maxsize=2)
def boards_of(snapshot: Snapshot) -> list[Board]:
    """Every board that has a published run, in the order in which they are listed."""
    members: defaultdict[BoardKey, list[Run]] = defaultdict(list)
    for run in snapshot.runs.values():
        if run.status in _REPLAYED:
            members[BoardKey.of(run)].append(run)
    boards = {key: Board(key, runs[0].task_set, runs) for key, runs in members.items() if key.split}
    # A run on no whole split is listed under each official board of its domain, edition and mode.
    for key in [key for key in members if not key.split]:
        near = [board for board in boards.values() if board.key._replace(split="") == key and not board.task_set]
        base = key._replace(split=BASE)
        for board in near or [boards.setdefault(base, Board(base))]:
            board.runs = [*board.runs, *members[key]]
    listed = sorted(boards.values(), key=lambda board: (board.key.split != BASE, board.key.split, _mode_order(board)))
    listed.sort(key=lambda board: board.key.edition, reverse=True)
    return sorted(listed, key=lambda board: board.key.domain)


def _mode_order(board: Board) -> int:
    return MODES.index(board.key.mode)


def board_named(snapshot: Snapshot, name: str) -> Board:
    """The board whose key has this `name`. One that has lost its last run is empty."""
    return next((board for board in boards_of(snapshot) if board.key.name == name), Board(BoardKey(name, "", "", "")))


def board_key_of(run: Run) -> BoardKey | None:
    """The key of a board that lists the run, if one does."""
    return BoardKey.of(run) if run.is_public and run.status in _REPLAYED else None


def boards_fitting(snapshot: Snapshot, choice: Choice) -> list[Board]:
    wanted = BoardKey(choice.domain, choice.edition, choice.split, choice.mode, choice.variant)
    return [
        board.custom if choice.agents == CUSTOM else board
        for board in boards_of(snapshot)
        if all(part in ("", actual) for part, actual in zip(wanted, board.key, strict=True))
    ]


def board_for(snapshot: Snapshot, choice: Choice) -> Board:
    """The fullest board that fits. An installed domain always has one, though it may be empty."""
    if fitting := boards_fitting(snapshot, choice):
        return max(fitting, key=lambda board: board.prominence)
    try:
        domain = registry.get(choice.domain or next(iter(registry.BUILT_IN)), choice.edition or None)
    except registry.UnknownDomainError as error:
        raise NotFoundError("There is no such board.") from error
    if choice.split not in ("", BASE):
        raise NotFoundError("There is no such board.")
    variant = (choice.variant or REGULAR) if choice.mode == "voice" else ""
    empty = Board(BoardKey(domain.name, domain.edition, BASE, choice.mode or "default", variant))
    return empty.custom if choice.agents == CUSTOM else empty


def neighbours(snapshot: Snapshot, board: Board) -> dict[str, list[tuple[str, Board]]]:
    """For each part of a board's key, its other values, and the nearest board that has each."""
    boards = [each.custom if board.is_custom else each for each in boards_of(snapshot)]
    boards = boards if board in boards else [*boards, board]

    def nearness(other: Board) -> tuple[object, ...]:
        shared = [ours == theirs for ours, theirs in zip(board.key, other.key, strict=True)]
        return other is board, bool(other.ranked), shared, other.prominence

    found = {}
    for depth, part in enumerate(BoardKey._fields):
        by_value = defaultdict(list)
        for other in boards:
            # Every mode of the edition is offered, since few splits have more than one.
            is_offered = part != "variant" or (other.key.variant and other.key.mode == board.key.mode)
            if is_offered and other.key[: min(depth, 2)] == board.key[: min(depth, 2)]:
                by_value[other.key[depth]].append(other)
        if by_value:
            label = "speech" if part == "variant" and board.key.mode == "voice" else part
            found[label] = [(value, max(others, key=nearness)) for value, others in by_value.items()]
    return found
