"""One model's verified runs on the same tasks, side by side: by mode, and by policy."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from harness.audit.pairing import family
from harness.scoring.statistics import Comparison, Estimate
from leaderboard.models import Run
from leaderboard.queries.boards.choices import MODES, Choice
from leaderboard.queries.boards.listing import Board, BoardKey
from leaderboard.queries.boards.published import Snapshot
from leaderboard.queries.boards.ranking import fits, paired
from leaderboard.queries.missing import NotFoundError

_WORKFLOW = "-workflow"
#: Parts a board's key into the arm that it is, and the setting that the arms share.
_ArmOf = Callable[[BoardKey], tuple[str, BoardKey]]


class Arm(NamedTuple):
    name: str
    run: Run | None
    #: The run of the row's first arm.
    control: Run | None
    k: int

    @property
    def estimate(self) -> Estimate | None:
        return self.run.scores.estimates.get(self.k) if self.run else None

    @property
    def gain(self) -> Comparison | None:
        run, control = self.run, self.control
        return paired(run, control, self.k) if run and control and run is not control else None


class ContrastRow(NamedTuple):
    #: One of its runs, with a user if any has one, which names the model and the simulator.
    named_by: Run
    #: What its runs share.
    setting: str
    arms: list[Arm]


class Contrast(NamedTuple):
    by: str
    arms: list[str]
    rows: list[ContrastRow]


def board_contrasts(snapshot: Snapshot, board: Board, choice: Choice) -> list[Contrast]:
    if board.is_custom:
        raise NotFoundError("Custom agents are not compared across modes, since one name may stand for several agents.")
    tasks = family(board.key.domain), board.key.edition, board.key.split
    runs = [run for run in snapshot.runs.values() if (family(run.domain), run.edition, run.split) == tasks]
    return contrasts([run for run in runs if fits(run, choice)], choice.k)


def boards_with_contrasts(snapshot: Snapshot) -> list[BoardKey]:
    rows = (row for contrast in contrasts(snapshot.runs.values(), 1) for row in contrast.rows)
    return sorted({BoardKey.of(row.named_by) for row in rows})


def contrasts(runs: Iterable[Run], k: int) -> list[Contrast]:
    """Sets each model's runs side by side, by mode and by policy.

    `runs` come newest first. Of several in one arm the newest is shown, since the best would flatter.
    """
    scored = [(BoardKey.of(run), run) for run in runs if run.ranks and run.score(k) is not None]
    found = [
        _contrast("mode", MODES, scored, k, _mode),
        _contrast("policy", ("original", "workflow"), scored, k, _policy),
    ]
    return [contrast for contrast in found if contrast.rows]


def arms_of(found: list[Contrast]) -> list[dict[str, object]]:
    """The contrasts as a flat list, with a line for each run."""
    return [
        {"by": each.by, "row": row, "arm": arm} for each in found for row in each.rows for arm in row.arms if arm.run
    ]


@lru_cache(maxsize=256)
def _mode(key: BoardKey) -> tuple[str, BoardKey]:
    return key.mode, key._replace(mode="")


@lru_cache(maxsize=256)
def _policy(key: BoardKey) -> tuple[str, BoardKey]:
    return "workflow" if key.domain.endswith(_WORKFLOW) else "original", key._replace(domain=family(key.domain))


def _contrast(by: str, names: Iterable[str], runs: list[tuple[BoardKey, Run]], k: int, arm_of: _ArmOf) -> Contrast:
    cells: defaultdict[tuple[object, str, BoardKey], dict[str | None, dict[str, Run]]] = defaultdict(dict)
    for key, run in runs:
        arm, setting = arm_of(key)
        by_user = cells[run.model_id or run.name, run.reasoning_effort, setting]
        by_user.setdefault(run.simulator if run.has_user else None, {}).setdefault(arm, run)
    matched = []
    for (_, _, setting), by_user in cells.items():
        # A run with no user stands beside the runs of every simulator.
        alone = by_user.pop(None, {})
        matched += [(setting, arms | alone) for arms in by_user.values() or [{}] if len(arms | alone) > 1]
    used = [name for name in names if any(name in arms for _, arms in matched)]
    rows = [
        ContrastRow(
            next(iter(arms.values())), str(setting), [Arm(name, arms.get(name), arms.get(used[0]), k) for name in used]
        )
        for setting, arms in matched
    ]
    return Contrast(by, used, sorted(rows, key=lambda row: -(row.named_by.score(k) or 0)))
