"""The rerun rule, by seeded simulation."""

import numpy as np
import pytest

from harness.scoring.pass_k import Tally
from harness.scoring.reruns import gap_to_figure, gap_to_run

ROUNDS = 1000
#: The chances of passing that tasks have, as beta distributions.
MIXES = {"coin flips": (200, 200), "settled": (0.3, 0.2), "strong": (9, 0.5), "weak": (1, 4)}
#: Tasks, the original's trials, the rerun's tasks and the rerun's trials.
SIZES = [(50, 1, 50, 1), (50, 4, 50, 4), (50, 4, 50, 1), (114, 4, 10, 1), (20, 1, 20, 4), (50, 4, 5, 4), (50, 1, 3, 1)]


def tallies(passes, trials):
    return {str(task): Tally(int(count), trials) for task, count in enumerate(passes)}


def failure_rates(mix, sizes, drop=0.0):
    """Of reruns of a run, and of reruns of its figure alone."""
    tasks, trials, played, repeats = sizes
    random = np.random.default_rng(20)
    failed = np.zeros(2)
    for _ in range(ROUNDS):
        chances = random.beta(*mix, tasks)
        original = random.binomial(trials, chances)
        rerun = tallies(random.binomial(repeats, chances[:played] * (1 - drop)), repeats)
        gaps = (
            gap_to_run(tallies(original, trials), rerun),
            gap_to_figure(original.mean() / trials, tasks, trials, rerun),
        )
        failed += [gap.verdict(whole=played == tasks) == "not_reproduced" for gap in gaps]
    return failed / ROUNDS


@pytest.mark.parametrize("sizes", SIZES, ids=str)
@pytest.mark.parametrize("mix", MIXES)
def test_an_honest_entry_is_failed_at_most_one_time_in_twenty(mix, sizes):
    assert max(failure_rates(MIXES[mix], sizes)) <= 0.05


def test_an_entry_that_is_a_quarter_too_high_is_nearly_always_failed():
    assert min(failure_rates(MIXES["settled"], (50, 4, 50, 4), drop=0.25)) > 0.9


def test_the_gap_is_taken_on_the_reruns_tasks():
    gap = gap_to_run(tallies([4, 2, 0, 0], 4), tallies([1, 0], 1))
    assert (gap.original, gap.rerun, gap.difference) == (0.75, 0.5, -0.25)
    assert gap.margin == pytest.approx(1.96 * (0.375 + 0.625) ** 0.5 / 2, abs=1e-3)


def test_verdicts():
    original, same, worse = tallies([1] * 20, 1), tallies([1] * 20, 1), tallies([0] * 8, 1)
    assert gap_to_run(original, same).verdict(whole=True) == "reproduced"
    assert gap_to_run(original, same).verdict(whole=False) == "inconclusive"
    assert gap_to_run(original, worse).verdict(whole=False) == "not_reproduced"
    assert gap_to_run(original, worse).verdict(whole=False, comparable=False) == "inconclusive"
    assert gap_to_run(tallies([0] * 20, 1), same).verdict(whole=True) == "reproduced"
