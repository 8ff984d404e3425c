"""What is worked out once, when a run is stored, so that no page has to count its trials."""

from functools import cached_property
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from harness.explain.fixes import Fix
from harness.results.voice import Interaction
from harness.scoring.pass_k import Tally
from harness.scoring.statistics import Estimate

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Facet = Literal["persona", "issue", "subtasks"]
FACETS: tuple[Facet, ...] = ("persona", "issue", "subtasks")


class Solved(Struct, frozen=True):
    """Numbers of tasks."""

    always: int = 0
    sometimes: int = 0
    never: int = 0


class Scores(Struct, eq=False, dict=True):
    """Hashed by identity, so that what follows from it can be remembered."""

    estimates: dict[int, Estimate] = {}
    solved: Solved = Solved()
    #: The share of its tasks that an agent passes by doing nothing.
    floor: float | None = None
    #: A digest of its task ids. Runs that share it can be paired by position.
    task_list: str = ""
    #: By task, in the order of their ids.
    passes: tuple[int, ...] = ()
    trials: tuple[int, ...] = ()
    #: Of `domains.personas.families_of`.
    families: tuple[int, ...] = ()

    @property
    def tallies(self) -> list[Tally]:
        return list(map(Tally, self.passes, self.trials))

    @cached_property
    def rates(self) -> "NDArray[np.float64]":
        # Loaded late: it would add a tenth of a second to every command.
        import numpy as np

        return np.array(self.passes, dtype=np.float64) / np.array(self.trials, dtype=np.float64)


class Group(Struct, frozen=True):
    group: str | int
    tasks: int
    estimates: dict[int, Estimate]


class FaultCount(Struct, frozen=True):
    fault: str
    label: str
    #: The trials that began with it, and those that ended without it.
    trials: int
    fixed: int

    @property
    def rate(self) -> float:
        return self.fixed / self.trials


class Breakdowns(Struct, frozen=True):
    groups: dict[Facet, list[Group]] = {}
    #: Least often fixed first.
    faults: list[FaultCount] = []
    #: Numbers of trials, commonest first.
    causes: dict[str, int] = {}
    flags: dict[str, int] = {}
    rules: dict[str, int] = {}
    fixes: list[Fix] = []
    #: The codes of the findings that keep it from being verified.
    departures: list[str] = []
    #: For a voice run.
    interaction: Interaction | None = None
