"""The rerun rule: its cases, and its error rates by seeded simulation."""

from functools import partial

import numpy as np
import pytest

from benchmarks.rerun_errors import GROUPS, INFLATION, real_rates, simulate, tallies
from harness.scoring.reruns import RerunGap, best_extension, gap_to_figure, gap_to_run, looks

ROUNDS = 1000
#: The chances of passing that tasks have, as beta distributions.
MIXES = {"coin flips": (200, 200), "settled": (0.3, 0.2), "strong": (9, 0.5), "weak": (1, 4)}
#: Tasks, the original's trials, the rerun's tasks and the rerun's trials.
SIZES = [(50, 1, 50, 1), (50, 4, 50, 4), (50, 4, 50, 1), (114, 4, 10, 1), (20, 1, 20, 4), (50, 4, 5, 4), (50, 1, 3, 1)]


def failure_rates(mix, sizes, drop=0.0):
    """Of reruns of a run, and of reruns of its figure alone."""
    tasks, trials, played, repeats = sizes
    random = np.random.default_rng(20)
    failed = np.zeros(2)
    for _ in range(ROUNDS):
        chances = random.beta(*mix, tasks)
        original = random.binomial(trials, chances)
        rerun = tallies(random.binomial(repeats, chances[:played] * (1 - drop)).tolist(), repeats)
        gaps = (
            gap_to_run(tallies(original.tolist(), trials), rerun),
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


@pytest.fixture(scope="module")
def rates(shared):
    return real_rates(shared / "results", GROUPS["airline 2024, one model"])


@pytest.mark.parametrize(("tasks", "trials", "rounds"), [(20, 1, 1000), (50, 1, 400), (50, 4, 300)])
def test_both_error_rates_hold_on_real_rates_however_often_a_rerun_is_extended(rates, tasks, trials, rounds):
    honest, inflated = (simulate(rates[:tasks], trials, rounds, inflation) for inflation in (0, INFLATION))
    assert max(honest.not_reproduced) <= 0.05
    assert max(inflated.reproduced) <= 0.05
    if trials == 4:
        assert min(*honest.reproduced, *inflated.not_reproduced) > 0.95


def test_the_proposed_extension_decides_about_as_often_as_it_says(rates):
    random, said, decided = np.random.default_rng(20), [], []
    while len(said) < 25:
        original = tallies(random.binomial(4, rates).tolist(), 4)
        first, measure = tallies(random.binomial(1, rates).tolist(), 1), partial(gap_to_run, original)
        if measure(first).verdict(whole=True) == "inconclusive":
            more = best_extension(measure, original, first, original)
            *_, look = looks(measure, original, [first, tallies(random.binomial(more.trials, rates), more.trials)])
            said.append(more.chance)
            decided.append(look.verdict != "inconclusive")
    assert min(said) > 0.5
    assert np.mean(decided) > 0.6


def test_the_gap_is_taken_on_the_reruns_tasks():
    gap = gap_to_run(tallies([4, 2, 0, 0], 4), tallies([1, 0], 1))
    assert (gap.original, gap.rerun, gap.difference) == (0.75, 0.5, -0.25)
    assert gap.error == pytest.approx((0.375 + 0.625) ** 0.5 / 2)


@pytest.mark.parametrize(
    ("difference", "error", "verdict"),
    [
        (0, 0.06, "reproduced"),
        (0, 0.061, "inconclusive"),
        (0.3, 0.1, "reproduced"),
        # Real, but too small to matter.
        (-0.05, 0.01, "reproduced"),
        # Both hold.
        (-0.06, 0.01, "not_reproduced"),
        (-0.2, 0.103, "inconclusive"),
        (-0.2, 0.102, "not_reproduced"),
    ],
)
def test_the_thresholds(difference, error, verdict):
    assert RerunGap(0.65, 0.65 + difference, error).verdict(whole=True) == verdict


def test_verdicts():
    original, same, worse = tallies([1] * 20, 1), tallies([1] * 20, 1), tallies([0] * 8, 1)
    assert gap_to_run(original, same).verdict(whole=True) == "reproduced"
    assert gap_to_run(original, same).verdict(whole=False) == "inconclusive"
    assert gap_to_run(original, worse).verdict(whole=False) == "not_reproduced"
    assert gap_to_run(tallies([0] * 20, 1), same).verdict(whole=True) == "reproduced"
    assert gap_to_run(tallies([1], 1), tallies([1], 1)).verdict(whole=True) == "inconclusive"


def test_a_spot_check_is_pooled_with_the_rerun_that_extends_it():
    original = tallies([1] * 40, 1)
    first, second = looks(partial(gap_to_run, original), original, [tallies([1] * 5, 1), original])
    assert (first.verdict, first.gap.confidence) == ("inconclusive", 0.95)
    assert (second.verdict, second.gap.confidence) == ("reproduced", 0.99)
    assert sum(each.trials for each in second.tallies.values()) == 45
