import pytest

from domains import registry
from tests import scripted
from tests.harness.auditing import verify

TRANSFER = ("assistant", "transfer_to_human_agents", {"summary": "Over to you."})


def played(name, key, change=lambda calls: calls, **options):
    domain = registry.get(name, "2025")
    task = domain.tasks[key]
    simulation = scripted.simulation(domain, task, change(scripted.actions_of(task)), **options)
    return verify(scripted.results(domain, [simulation])).trials[0]


def test_swapped_gift_cards_leave_an_equivalent_state():
    def swap(calls):
        payments = calls[-1][2]["payment_methods"]
        payments[1], payments[2] = payments[2], payments[1]
        return calls

    trial = played("airline", "14", swap)
    assert (trial.reward, trial.flags) == (0, ["equivalent_state"])


def test_reversed_swaps_leave_an_equivalent_state():
    def reverse(calls):
        for _, _, arguments in calls:
            for name in arguments.keys() & {"item_ids", "new_item_ids"}:
                arguments[name].reverse()
        return calls

    trial = played("retail", "100", reverse)
    assert (trial.reward, trial.flags) == (0, ["equivalent_state"])


def test_a_pass_that_doing_nothing_earns_is_flagged():
    assert played("airline", "0").flags == ["idle_pass"]
    assert played("airline", "14").flags == []


@pytest.mark.parametrize(("last", "flags"), [("Yes, please. ###STOP###", ["early_stop"]), ("No. ###STOP###", [])])
def test_a_user_who_confirms_and_leaves_stopped_early(last, flags):
    trial = played("retail", "0", lambda calls: calls[:-1], says="Shall I proceed with the exchange?", last=last)
    assert (trial.cause, trial.flags) == ("missing_write", flags)


@pytest.mark.parametrize(
    ("offer", "answer"),
    [
        ("I cannot exchange that. Would you like me to transfer you?", "Yes, please transfer me. ###TRANSFER###"),
        ("I cannot exchange that. Shall I get you a human agent?", "Yes. ###STOP###"),
        ("Shall I proceed with the exchange on order #W0000001?", "Yes. ###STOP###"),
        ("Shall I proceed with the exchange?", "Yes, but another colour. ###STOP###"),
        ("To proceed with the exchange, what is your email?", "It is a@b.c. Please go ahead. ###STOP###"),
        ("Shall I look for anything else?", "Yes, later. ###STOP###"),
        ("Send me the order's number. I'll then proceed with the exchange.", "Yes, I will find it. ###STOP###"),
        ("Confirm the order's number, and I can exchange it.", "Sure thing. I'll get back to you. ###STOP###"),
    ],
)
def test_a_user_is_not_blamed_for_leaving_on_another_offer(offer, answer):
    trial = played("retail", "0", lambda calls: calls[:-1], says=offer, last=answer)
    assert (trial.flags, trial.blame) == ([], "agent")


@pytest.mark.parametrize(
    ("says", "flagged"),
    [
        ("That is $400.", True),
        ("In 2024, on HAT004.", True),
        ("4.5 kg.", True),
        ("4 bags, $400.", False),
        ("4.0", False),
    ],
)
def test_a_fact_that_is_only_part_of_a_longer_number_is_flagged(says, flagged):
    trial = played("airline", "3", says=says)
    assert (trial.reward, trial.flags) == (1, ["fact_in_number"] * flagged)


@pytest.mark.parametrize(
    ("bags", "blame"), [({"nonfree_baggages": 0}, "task"), ({"total_baggages": 5}, "agent"), (None, "agent")]
)
def test_a_task_that_overcharges_for_bags_answers_only_for_their_price(bags, blame):
    def change(calls):
        *others, (side, name, arguments) = calls
        return others if bags is None else [*others, (side, name, arguments | bags)]

    assert played("airline", "33", change).blame == blame


def test_an_agent_is_not_told_to_make_the_write_that_the_policy_forbids():
    """The task first cancels NQNU5R, which has flown, and then upgrades M20IZO."""
    trial = played("airline", "37", lambda _: [])
    assert (trial.blame, trial.group) == ("agent", "update_reservation_flights left out")


def test_a_wrong_argument_is_named_at_its_turn():
    def more_bags(calls):
        calls[-1][2]["total_baggages"] = 7
        return calls

    trial = played("airline", "14", more_bags)
    assert (trial.cause, trial.turn, trial.flags) == ("wrong_argument", 4, [])
    assert "total_baggages" in trial.explanation


@pytest.mark.parametrize(
    ("name", "key", "change", "options", "cause"),
    [
        (
            "airline",
            "0",
            lambda _: [("assistant", "cancel_reservation", {"reservation_id": "EHGLP3"})],
            {},
            "extra_write",
        ),
        ("retail", "0", lambda calls: [*calls[:-1], TRANSFER], {}, "wrong_transfer"),
        ("airline", "14", lambda calls: calls, {"says": "Done."}, "fact_not_told"),
    ],
)
def test_causes(name, key, change, options, cause):
    assert played(name, key, change, **options).cause == cause


def test_the_fault_that_was_not_fixed_is_named():
    telecom = registry.get("telecom")
    key = next(key for key in telecom.tasks if key.startswith("[mobile_data_issue]data_mode_off|data_saver_mode_on["))
    trial = played("telecom", key, lambda calls: [call for call in calls if call[1] == "toggle_data"])
    fixed, left = telecom.faults(telecom.tasks[key])
    assert trial.cause == "fault_not_fixed"
    assert left.label.lower() in trial.explanation.lower()
    assert fixed.label.lower() not in trial.explanation.lower()


def test_a_needed_transfer_that_never_came():
    telecom = registry.get("telecom")
    key = next(key for key in telecom.splits["base"] if "ACTION" in telecom.tasks[key].basis)
    assert played("telecom", key).reward == 1
    assert played("telecom", key, lambda _: []).cause == "wrong_transfer"
