"""The hotel example, installed as anyone would install it."""

import json

import pytest

from domains import registry
from domains.changes import changes_of
from domains.environment import Environment
from harness.audit.domain_checks import check_domain
from harness.replay.expectation import Expectation

STAY = {"guest_id": "G108", "room_type": "double", "check_in": "2025-07-01", "check_out": "2025-07-03", "people": 2}


@pytest.fixture(scope="module")
def hotel(hotel_installed):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(hotel_installed)
        yield registry.get("hotel")


def test_it_is_found_with_its_data(hotel):
    assert "hotel" in registry.names()
    assert len(hotel.splits["base"]) == 10
    assert "Harbour Light" in hotel.policy()


def test_it_is_clean(hotel):
    assert check_domain(hotel) == []


def test_a_wrong_fee_shows_as_one_field(hotel):
    expectation = Expectation(hotel, hotel.tasks["cancel-late"])
    env = expectation.environment()
    env.call("assistant", "cancel_booking", {"booking_id": "B203", "fee": 0})
    (change,) = changes_of(expectation.end.compare(env.state))
    assert (change.label, change.before, change.after) == ("bookings.B203.cancellation_fee", 190, 0)


@pytest.mark.parametrize("task_id", ["book-cheapest", "change-party"])
def test_the_total_to_tell_is_the_total_booked(hotel, task_id):
    task = hotel.tasks[task_id]
    booking = json.loads(Expectation(hotel, task).outcomes[0].output)
    assert task.criteria.communicate_info == [str(booking["room_total"])]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"check_in": "2025-06-21", "check_out": "2025-06-25"}, "No double room is free"),
        ({"people": 3}, "sleeps 2"),
        ({"people": 1.5}, "whole number"),
        ({"check_in": "2025-06-09"}, "has passed"),
        ({"check_out": "9999-01-01"}, "1 to 30 nights"),
        ({"check_in": "July"}, "not a date"),
    ],
)
def test_an_unsound_booking_is_refused_whole(hotel, change, message):
    outcome = Environment(hotel).call("assistant", "book_room", STAY | {"rate": "saver"} | change)
    assert message in outcome.output
    assert outcome.edits == []
