"""How often the rerun rule errs, by seeded simulation on the per-task pass rates of real results files.

python -m benchmarks.rerun_errors FOLDER [ROUNDS]
"""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.results import formats
from harness.results.trajectory import is_pass
from harness.scoring.pass_k import Tally
from harness.scoring.reruns import gap_to_figure, gap_to_run, looks

INFLATION = 0.15
#: Trials a task, of a rerun and of each extension. They go on after a verdict too, which gives errors every chance.
SERIES = (1, 1, 1, 1, 4, 8, 16)
#: A task's rate is its share of passes over the files of one group.
GROUPS = {
    "airline 2024, one model": ["v1-airline-gpt-4o"],
    "airline 2024, three agents": [f"v1-airline-{name}" for name in ("grok-4-fast-2-trials", "act-*", "react-*")],
    "airline 2025, three models": ["airline-claude-*", "airline-gpt-4o"],
    "telecom, two modes": ["telecom-gpt-4.1", "telecom-solo-gpt-4.1"],
}
Rates = NDArray[np.float64]


class Shares(NamedTuple):
    """Of series that met a verdict at any of their looks: against a run, and against its figure alone."""

    reproduced: Rates
    not_reproduced: Rates


def real_rates(folder: Path, patterns: Sequence[str]) -> Rates:
    passed: dict[str, list[bool]] = {}
    for path in (path for pattern in patterns for path in sorted(folder.glob(f"{pattern}.json.gz"))):
        for results in formats.read(path, name=path.name):
            for trial in results.trials:
                passed.setdefault(trial.task_id, []).append(is_pass(trial.claimed_reward))
    return np.array([np.mean(each) for each in passed.values()])


def simulate(rates: Rates, trials: int, rounds: int, inflation: float = 0, series: Sequence[int] = SERIES) -> Shares:
    """Plays entries and their reruns. In an inflated entry, failed trials turn into passes, at random."""
    random = np.random.default_rng(20)
    raised = rates + (1 - rates) * min(1, inflation / (1 - rates.mean()))
    met = Shares(np.zeros(2), np.zeros(2))
    for _ in range(rounds):
        passes = random.binomial(trials, raised)
        entry = tallies(passes.tolist(), trials)
        reruns = [tallies(random.binomial(repeats, rates).tolist(), repeats) for repeats in series]
        measures = partial(gap_to_run, entry), partial(gap_to_figure, passes.mean() / trials, len(rates), trials)
        for index, measure in enumerate(measures):
            verdicts = {look.verdict for look in looks(measure, entry, reruns)}
            met.reproduced[index] += "reproduced" in verdicts
            met.not_reproduced[index] += "not_reproduced" in verdicts
    return Shares(met.reproduced / rounds, met.not_reproduced / rounds)


def tallies(passes: Sequence[int], trials: int) -> dict[str, Tally]:
    return {str(task): Tally(count, trials) for task, count in enumerate(passes)}


def _rows(folder: Path, rounds: int) -> Iterator[str]:
    yield "rates | tasks | trials | honest, failed | inflated, reproduced | honest, reproduced | inflated, failed"
    for name, patterns in GROUPS.items():
        every = real_rates(folder, patterns)
        for rates, trials in ((every, 1), (every, 4), (every[:20], 1)):
            honest, inflated = (simulate(rates, trials, rounds, inflation) for inflation in (0, INFLATION))
            shares = honest.not_reproduced, inflated.reproduced, honest.reproduced, inflated.not_reproduced
            cells = (f"run {run:.1%}, figure {figure:.1%}" for run, figure in shares)
            yield " | ".join([name, str(len(rates)), str(trials), *cells])


if __name__ == "__main__":
    print(*_rows(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1000), sep="\n")
