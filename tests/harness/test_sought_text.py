import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.report.sought_text import pattern_for
from harness.report.text_terms import terms_of

TEXTS = st.text("abcAB12 \n*_`|\"'\u2019-\u2014+[]{}^\\#:%é中😀𝐀", min_size=1, max_size=40)


def is_found(sought, said):
    if found := pattern_for(sought).search(said.lower()):
        assert set(terms_of(sought).split()) <= set(terms_of(said).split())
    return bool(found)


@pytest.mark.parametrize(
    ("sought", "said", "expected"),
    [
        ("Reservation ID: M05KNL", "- **Reservation ID:** M05KNL", True),
        ("I'd like", "I\u2019d like", True),
        ("I\u2019d like", "I'd\u00a0like", True),
        ("round-trip", "round\u2011trip", True),
        ("Cabin Economy", "| Cabin|Economy |", True),
        ("flights: one two", "flights:\n- one\n- _two_", True),
        ('"cabin": "economy", "paid": 12', '{"cabin":"economy","paid":12}', True),
        ("to me", "customer", False),
        ("user id", "user_id", False),
        ("1.50", "150", False),
        ("2*3", "23", False),
    ],
)
def test_text_is_found_as_it_is_drawn(sought, said, expected):
    assert is_found(sought, said) == expected


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXTS, TEXTS, TEXTS)
def test_any_part_of_a_text_is_found_and_has_only_its_terms(before, part, after):
    if part.strip():
        assert is_found(part.strip(), before + part + after)
        is_found(part.strip(), before + part.replace(" ", "** |\n- ").replace("a", "a`").replace("'", "\u2019") + after)


def test_terms_tell_a_phrase_from_its_words():
    assert not set(terms_of("cancel flight").split()) <= set(terms_of("flight cancel").split())
