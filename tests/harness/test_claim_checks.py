"""Figures, the checks that need no transcripts, and the official files."""

import json
import math
import struct
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.claims import checks, official
from harness.claims.figures import as_rounded, figures_of, percentage
from harness.results.limits import UnreadableError


def to(exact, digits, rule):
    return (Decimal(exact.numerator) * 100 / exact.denominator).quantize(Decimal(10) ** -digits, rule)


ROUNDINGS = [
    lambda exact, digits: str(to(exact, digits, ROUND_HALF_UP)),
    lambda exact, digits: str(to(exact, digits, ROUND_HALF_EVEN)),
    lambda exact, digits: str(to(exact, digits, ROUND_DOWN)),
    lambda exact, digits: f"{float(exact) * 100:.{digits}f}",
    lambda exact, digits: round(float(exact) * 100, digits),
    lambda exact, digits: float(exact) * 100,
    lambda exact, digits: round(float(exact), digits + 2) * 100,
]
LOOSER_ROUNDINGS = [
    lambda exact, digits: str(to(exact, digits, ROUND_CEILING)),
    lambda exact, digits: str(to(Fraction(to(exact, digits + 1, ROUND_HALF_UP)) / 100, digits, ROUND_HALF_UP)),
    lambda exact, digits: f"{to(exact, digits, ROUND_HALF_UP):.4f}",
    lambda exact, digits: struct.unpack("f", struct.pack("f", exact))[0] * 100,
]


@st.composite
def honest_runs(draw):
    trials, tasks = draw(st.integers(1, 8)), draw(st.sampled_from([1, 20, 40, 50, 114, 115]))
    passes = draw(st.lists(st.integers(0, trials), min_size=tasks, max_size=tasks))
    ks = draw(st.sets(st.integers(1, trials), min_size=1))
    exact = {k: Fraction(sum(math.comb(n, k) for n in passes), math.comb(trials, k) * tasks) for k in ks}
    return tasks, trials, exact


def published(exact, rounding, digits):
    return figures_of({k: rounding(value, digits) for k, value in exact.items()})


any_rounding = st.tuples(st.sampled_from(ROUNDINGS + LOOSER_ROUNDINGS), st.integers(0, 3))


@settings(max_examples=400)
@given(honest_runs(), any_rounding, any_rounding)
def test_an_honest_run_trips_no_check_however_it_is_rounded(run, one, another):
    tasks, trials, exact = run
    figures = published(exact, *one)
    assert checks.unattainable(figures, tasks=tasks, trials=trials) is None
    assert checks.rising(figures) is None
    assert checks.impossible(figures, trials=trials) is None
    assert checks.first_at_odds(figures, published(exact, *another)) is None


@settings(max_examples=200)
@given(honest_runs(), st.sampled_from(ROUNDINGS), st.integers(0, 3))
def test_an_honest_figure_is_its_runs_score_to_its_rounding(run, rounding, digits):
    _, _, exact = run
    for k, figure in published(exact, rounding, digits).items():
        assert as_rounded(figure).holds(float(exact[int(k)]))


@pytest.mark.parametrize(
    ("figure", "score", "agrees"),
    [("98", 0.9825, True), ("98.0", 0.9825, False), ("98.2", 0.9825, True), ("98", 0.974, False), ("71", 0.72, False)],
)
def test_a_figures_digits_say_how_near_a_score_must_be(figure, score, agrees):
    assert as_rounded(figure).holds(score) == agrees


@pytest.mark.parametrize("value", ["", "high", "100.1", -1, "1e1", float("nan"), float("inf"), True, [1], "٩٨"])
def test_only_a_percentage_is_a_figure(value):
    with pytest.raises(ValueError, match="not a percentage"):
        percentage(value)


def series(*values):
    return figures_of(dict(enumerate(values, start=1)))


def test_a_figure_that_no_count_of_passes_gives():
    assert "The nearest are 64.0% and 64.5%" in checks.unattainable(series("64.2"), tasks=50, trials=4)
    assert checks.unattainable(series("64.2"), tasks=50, trials=10) is None


def test_a_series_that_rises_is_said_to_once():
    assert "pass^3 (75%) is above pass^2 (60%)" in checks.rising(series(70, 60, 75))
    assert checks.impossible(series(70, 60, 75)) is None
    assert checks.rising(series(70, 71))


@pytest.mark.parametrize(
    "figures",
    [series(90, 70), series(80, 78, 60), series(84.2, 77.6, None, 61.4), series(70.1, 50.1, 45.1, 44.1)],
    ids=["falls too far", "falls faster", "with a gap", "levels off too sharply"],
)
def test_a_series_that_no_trials_give(figures):
    assert "No set of trials gives" in checks.impossible(figures)


def test_pass_k_needs_k_trials():
    assert "needs at least 2 trials" in checks.impossible(series(70, 60), trials=1)


def test_only_many_digits_in_common_are_remarked_on():
    long = series(95.83333333333334, 91.95906432748538)
    assert checks.identical(long, long | {"3": "88.4"})
    assert not checks.identical(long, series(95.83333333333334, 91.81286549707602))
    for common in (series(74, 64, 58, 53), series(95.83333333333334), series(99.78, 99.56, 99.34, 99.12)):
        assert not checks.identical(common, common)


def test_separate_runs_may_differ_by_chance():
    assert checks.first_at_odds(series("56.0"), series("60.0")) == "1"
    assert checks.first_at_odds(series("56.0"), series("60.0"), sample=50) is None
    assert checks.first_at_odds(series("56.0"), series("95.0"), sample=50) == "1"


def read(**fields):
    file = {"model_name": "Quill 1", "model_organization": "Quill", "results": {"retail": {"pass_1": 50}}}
    return official.read(json.dumps(file | fields).encode())


def test_an_official_file_may_have_null_and_unknown_domains():
    results = {"retail": None, "airline": {"pass_1": None}, "hotel": {"pass_1": 70.5, "pass_3": 50, "cost": 1}}
    assert read(results=results, methodology=None).figures == {"hotel": {"1": "70.5", "3": "50"}}


def test_what_an_official_file_does_not_state_stays_unstated():
    [statement] = read(results={"retail": {"pass_1": 50, "pass_4": 30}}).statements
    assert (statement.trials, statement.edition, statement.split, statement.date) == (None, "", "", None)


def test_a_party_that_only_passes_on_a_vendors_report_did_not_measure_it():
    filed = {"submitting_organization": "Lab", "references": [{"url": "https://example.org/report"}]}
    [passed_on], [measured] = (read(**filed, trajectories_available=has).statements for has in (False, True))
    assert (passed_on.measured_by, passed_on.measurer) == ("vendor", "Quill")
    assert (measured.measured_by, measured.measurer) == ("independent", "Lab")


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff", b'{"model_name": "x", "results": {"a": {"pass_1": 101}}}'])
def test_other_files_are_refused(content):
    with pytest.raises(UnreadableError):
        official.read(content)
