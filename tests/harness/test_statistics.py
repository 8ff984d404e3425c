import random
from fractions import Fraction
from itertools import combinations, product
from math import comb

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

from harness.audit.auditor import audit, tallies_of
from harness.results import formats
from harness.scoring.pass_k import Tally, pass_k
from harness.scoring.statistics import compare, estimate, estimates, gap

tallies = st.integers(2, 5).flatmap(lambda trials: st.builds(Tally, st.integers(0, trials), st.just(trials)))


def single_trials(passes, tasks):
    return [Tally(int(index < passes), 1) for index in range(tasks)]


def played(chances, trials, chance):
    return [Tally(sum(chance.random() < each for _ in range(trials)), trials) for each in chances]


@given(st.lists(tallies, min_size=2, max_size=12), st.integers(1, 2))
def test_pass_k_and_its_error_agree_with_a_count_of_every_choice_of_trials(run, k):
    scores = [np.mean([all(each) for each in combinations([1] * p + [0] * (n - p), k)]) for p, n in run]
    found = estimate(run, k)
    assert found.value == pytest.approx(np.mean(scores)) == pass_k(run)[k]
    assert found.error == pytest.approx(scipy.stats.sem(scores), abs=1e-12)
    assert 0 <= found.low <= found.value <= found.high <= 1
    assert found.low < found.high


@pytest.mark.parametrize(("passes", "tasks"), [(0, 50), (1, 50), (36, 50), (50, 50), (0, 1), (113, 114)])
def test_with_one_trial_a_task_the_interval_is_wilsons(passes, tasks):
    expected = scipy.stats.binomtest(passes, tasks).proportion_ci(method="wilson")
    assert estimate(single_trials(passes, tasks)).interval == pytest.approx(tuple(expected), abs=1e-9)


def test_repeating_trials_that_agree_does_not_narrow_the_interval():
    assert estimate([Tally(8, 8)] * 30 + [Tally(0, 8)] * 20) == estimate(single_trials(30, 50))


def test_one_failure_never_raises_the_lower_end():
    assert estimate([Tally(4, 4)] * 49 + [Tally(3, 4)]).low < estimate([Tally(4, 4)] * 50).low


def test_k_goes_up_to_the_fewest_trials():
    assert list(estimates([Tally(3, 4), Tally(1, 2)])) == [1, 2]
    assert estimates([]) == {}


@pytest.mark.parametrize(("good", "bad"), [(0.5, 0.5), (4, 0.2), (0.2, 4), (2, 2)])
def test_the_interval_covers_the_true_score(good, bad):
    chance = random.Random(1)
    found = [estimate(played([chance.betavariate(good, bad) for _ in range(50)], 4, chance)) for _ in range(600)]
    assert np.mean([each.low <= good / (good + bad) <= each.high for each in found]) >= 0.93


@given(st.lists(st.tuples(tallies, tallies), min_size=1, max_size=9), st.integers(1, 2))
def test_the_p_value_agrees_with_a_count_of_every_swap(pairs, k):
    margins = [Fraction(comb(a[0], k), comb(a[1], k)) - Fraction(comb(b[0], k), comb(b[1], k)) for a, b in pairs]
    totals = [abs(sum(swapped)) for swapped in product(*((margin, -margin) for margin in margins))]
    found, mirrored = compare(pairs, k), compare([pair[::-1] for pair in pairs], k)
    assert found.p_value == pytest.approx(np.mean([total >= abs(sum(margins)) for total in totals]))
    assert found.difference == pytest.approx(float(sum(margins) / len(pairs))) == -mirrored.difference
    assert (found.won, found.lost) == (sum(each > 0 for each in margins), sum(each < 0 for each in margins))
    assert found.interval[0] <= found.difference <= found.interval[1]
    assert found.interval == pytest.approx((-mirrored.interval[1], -mirrored.interval[0]))


@pytest.mark.parametrize(("won", "lost"), [(15, 2), (5, 0), (6, 0), (3, 9), (700, 620)])
def test_with_one_trial_a_task_it_is_mcnemars_exact_test(won, lost):
    passed, failed = Tally(1, 1), Tally(0, 1)
    found = compare([(passed, failed)] * won + [(failed, passed)] * lost + [(passed, passed)] * 33)
    assert found.p_value == pytest.approx(scipy.stats.binomtest(won, won + lost).pvalue)
    # The interval is approximate, so it may part from the test at the very edge.
    assert found.is_real == (not found.interval[0] <= 0 <= found.interval[1]) or 0.04 < found.p_value < 0.07


def test_with_many_trials_it_is_close_to_the_paired_t_test():
    chance = random.Random(2)
    chances = [chance.random() for _ in range(200)]
    first, second = played(chances, 40, chance), played([each * 0.97 for each in chances], 37, chance)
    expected = scipy.stats.ttest_rel([each.pass_k(3) for each in first], [each.pass_k(3) for each in second])
    found = compare(zip(first, second, strict=True), 3)
    assert found.p_value == pytest.approx(expected.pvalue, abs=0.005)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()), abs=0.003)


def test_equal_models_are_seldom_told_apart():
    chance, found = random.Random(3), []
    for _ in range(3000):
        chances = [chance.betavariate(0.6, 0.6) for _ in range(50)]
        found.append(compare(zip(played(chances, 4, chance), played(chances, 4, chance), strict=True)))
    assert np.mean([each.is_real for each in found]) <= 0.05
    assert np.mean([each.interval[0] <= 0 <= each.interval[1] for each in found]) >= 0.94


def test_an_unpaired_gap_is_that_of_newcombes_worked_example():
    found = gap(estimate(single_trials(56, 70)), estimate(single_trials(48, 80)))
    assert (found.difference, *found.interval) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)
    assert found.is_real


def test_sierras_gpt_4o_run(shared):
    [results] = formats.read(shared / "results" / "v1-airline-gpt-4o.json.gz", name="run")
    found = estimate(tallies_of(audit(results).trials).values())
    assert (round(found.value * 100, 1), round(found.error * 100, 1)) == (42.0, 5.2)
