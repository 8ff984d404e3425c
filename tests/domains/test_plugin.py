"""The hotel example, installed as anyone would install it."""

import json

import pytest

from domains import registry
from domains.changes import changes_of
from domains.environment import Environment
from domains.policy_rules import PolicyRule
from harness.audit.domain_checks import check_domain
from harness.explain.violations import rulebook
from harness.replay.expectation import Expectation
from tests import scripted
from tests.harness.auditing import verify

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


@pytest.mark.parametrize(
    ("name", "arguments", "rule", "passage"),
    [
        ("cancel_booking", {"booking_id": "B203", "fee": 0}, "cancellation_fee", "none for gold guests"),
        ("add_extra", {"booking_id": "B203", "extra": "late_checkout"}, "late_checkout", "Gold guests only"),
    ],
)
def test_its_own_rules_are_checked_and_quoted(hotel, name, arguments, rule, passage):
    played = scripted.simulation(hotel, hotel.tasks["cancel-late"], [("assistant", name, arguments)], reward=0.0)
    [violation] = verify(scripted.results(hotel, [played])).trials[0].violations
    assert (violation.rule, violation.turn) == (rule, 2)
    assert passage in rulebook(hotel).passages[rule]


def test_faulty_rules_are_found_and_no_rules_earn_no_clean_pass(hotel):
    class Lawless(type(hotel)):
        policy_rules = ()

    class Faulty(type(hotel)):
        policy_rules = (
            PolicyRule("lost", "no such words", lambda act: None, ("no_such_tool",)),
            PolicyRule("typo", "cancel", lambda act: act.arguments["bokking_id"], ("cancel_booking",)),
            PolicyRule("strict", "extras", lambda act: "No extras.", ("add_extra",)),
        )

    found = {(each.kind, each.message.split(".")[0]) for each in check_domain(Faulty())}
    assert found == {
        ("broken_rule", "the cue of lost finds nothing in the policy"),
        ("broken_rule", "lost names it, but the agent has no such tool"),
        ("broken_rule", "typo raised KeyError('bokking_id')"),
        ("against_policy", "breaks strict"),
    }
    run = scripted.results(hotel, [scripted.simulation(hotel, hotel.tasks["cancel-late"])])
    assert verify(run).clean_pass == 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "editions", lambda name: [Lawless()])
        report = verify(run)
    assert (report.pass_k[1], report.clean_pass) == (1, None)
