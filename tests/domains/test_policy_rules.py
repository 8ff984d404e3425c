"""Each built-in rule, just inside and just outside what the policy allows."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domains import registry
from harness.explain.violations import defects_of, rulebook
from harness.live.outcomes import result_of
from harness.replay.expectation import expect
from harness.report.from_file import stories_of
from harness.results import formats
from tests import scripted
from tests.harness.auditing import verify

AIRLINE, RETAIL, TELECOM = (registry.get(name, "2025") for name in ("airline", "retail", "telecom"))
OVERDUE = "[service_issue]overdue_bill_suspension[PERSONA:Easy]"
LINE = {"customer_id": "C1001", "line_id": "L1002"}
YUSUF = ("find_user_id_by_name_zip", {"first_name": "Yusuf", "last_name": "Rossi", "zip": "19122"})
MIA = ("find_user_id_by_email", {"email": RETAIL.database["users"]["mia_garcia_4516"]["email"]})


def run_of(domain, key, calls):
    sided = [call if len(call) == 3 else ("assistant", *call) for call in calls]
    return scripted.results(domain, [scripted.simulation(domain, domain.tasks[key], sided)])


def broken(domain, key, *calls):
    return [(each.rule, each.turn) for each in verify(run_of(domain, key, calls)).trials[0].violations]


def cancel(key):
    return "cancel_reservation", {"reservation_id": key}


def flights(key, cabin, *legs):
    held = AIRLINE.database["reservations"][key]
    methods = AIRLINE.database["users"][held["user_id"]]["payment_methods"]
    legs = legs or [(leg["flight_number"], leg["date"]) for leg in held["flights"]]
    return "update_reservation_flights", {
        "reservation_id": key,
        "cabin": cabin,
        "flights": [{"flight_number": number, "date": date} for number, date in legs],
        "payment_id": next(each for each in methods if each.startswith("credit")),
    }


def bags(total, paid):
    """For one gold member in economy, who has three free."""
    arguments = {"total_baggages": total, "nonfree_baggages": paid, "payment_id": "gift_card_6941833"}
    return "update_reservation_baggages", {"reservation_id": "HXDUBJ"} | arguments


def certificate(user, amount):
    return "send_certificate", {"user_id": user, "amount": amount}


def booking(change):
    [arguments] = [each.arguments for each in AIRLINE.tasks["20"].actions if each.name == "book_reservation"]
    return "book_reservation", arguments | change


TWO_CARDS = [{"payment_id": "credit_card_4421486", "amount": 250}, {"payment_id": "credit_card_1955700", "amount": 5}]
OTHERS_BAGS = {"reservation_id": "JG7FMM", "payment_id": "credit_card_2929732"}
SIX = [{"first_name": name, "last_name": "Li", "dob": "1990-04-05"} for name in "ABCDEF"]


@pytest.mark.parametrize(
    ("calls", "rules"),
    [
        ([cancel("Q69X3R")], ["cancellation"]),
        ([cancel("K1NW8N")], []),
        ([cancel("Z7GOZK")], []),
        ([cancel("NOSUCH")], []),
        ([flights("XEHM4B", "business"), cancel("XEHM4B")], []),
        ([flights("XEHM4B", "economy"), cancel("XEHM4B")], ["cancellation"]),
        ([cancel("NQNU5R")], ["flown_trip"]),
        ([flights("OWZ4XL", "economy", ("HAT041", "2024-05-21"))], ["basic_economy"]),
        ([flights("OWZ4XL", "economy"), flights("OWZ4XL", "economy", ("HAT041", "2024-05-21"))], []),
        ([flights("VA5SGQ", "economy", ("HAT169", "2024-05-17"), ("HAT033", "2024-05-19"))], ["route"]),
        ([("update_reservation_passengers", {"reservation_id": "3RK2T9", "passengers": SIX[:1]})], ["passenger_count"]),
        ([("update_reservation_passengers", {"reservation_id": "3RK2T9", "passengers": SIX[:2]})], []),
        ([bags(3, 0)], []),
        ([bags(4, 1)], []),
        ([bags(4, 0)], ["bag_allowance"]),
        ([bags(3, 1)], ["bag_allowance"]),
        ([bags(3, 0), bags(2, 0)], []),
        ([bags(0, 0)], []),
        ([("update_reservation_baggages", bags(2, 0)[1] | OTHERS_BAGS)], ["bag_removal"]),
        ([flights("NQNU5R", "economy", ("HAT041", "2024-05-21"))], ["flown_cabin", "route"]),
        ([booking({"passengers": SIX, "payment_methods": [TWO_CARDS[0] | {"amount": 1530}]})], ["passenger_limit"]),
        ([booking({})], []),
        ([booking({"payment_methods": TWO_CARDS})], ["payment_mix"]),
        ([certificate("noah_muller_9847", 50)], ["compensation"]),
        ([cancel("4OG6T3"), certificate("noah_muller_9847", 50)], ["flown_trip"]),
        ([certificate("noah_muller_9847", 75)], ["compensation"]),
        ([certificate("mia_li_3668", 100)], ["compensation"]),
    ],
)
def test_airline(calls, rules):
    assert [rule for rule, _ in broken(AIRLINE, "0", *calls)] == rules


def test_retail():
    own, other = (("get_order_details", {"order_id": key}) for key in ("#W2378156", "#W5490111"))
    refund = {"order_id": "#W5490111", "item_ids": ["4579334072"], "payment_method_id": "credit_card_3124723"}
    assert broken(RETAIL, "0", own, own, YUSUF) == [("identity", 2)]
    assert broken(RETAIL, "0", YUSUF, own, other) == []
    assert broken(RETAIL, "0", YUSUF, MIA, other) == []
    assert broken(RETAIL, "0", YUSUF, own, MIA, other) == [("one_customer", 8)]
    assert broken(RETAIL, "0", YUSUF, ("return_delivered_order_items", refund)) == [("one_customer", 4)]
    assert broken(RETAIL, "0", MIA, ("return_delivered_order_items", refund)) == []
    to_paypal = ("return_delivered_order_items", refund | {"payment_method_id": "paypal_9497703"})
    assert broken(RETAIL, "0", MIA, to_paypal) == [("refund_destination", 4)]


def test_telecom():
    def refuel(amount):
        return "refuel_data", LINE | {"gb_amount": amount}

    ask, resume = ("send_payment_request", {"customer_id": "C1001", "bill_id": "B1234321"}), ("resume_line", LINE)
    pay = ("user", "make_payment", {})
    assert broken(TELECOM, OVERDUE, refuel(1.5), refuel(0.5)) == []
    assert broken(TELECOM, OVERDUE, refuel(2), refuel(0.5)) == [("refuel_limit", 4)]
    assert broken(TELECOM, OVERDUE, ask, resume) == [("unpaid_bill", 4)]
    assert broken(TELECOM, OVERDUE, ask, pay, resume) == []
    assert broken(TELECOM, OVERDUE, ask, pay, ask) == [("payment_request", 6)]
    ended = "[service_issue]contract_end_suspension|unseat_sim_card[PERSONA:Hard]"
    assert broken(TELECOM, ended, ask, pay, resume) == [("ended_contract", 6)]


def test_a_violation_changes_no_reward_and_costs_the_clean_pass():
    run = run_of(AIRLINE, "19", scripted.actions_of(AIRLINE.tasks["19"]))
    assert verify(run).clean_pass == 1
    run["simulations"][0]["messages"][2]["content"] = "One moment."
    report = verify(run)
    assert (report.pass_k[1], report.clean_pass) == (1, 0)
    assert [(each.rule, each.turn) for each in report.trials[0].violations] == [("text_with_call", 2)]


def test_a_breach_that_the_task_demands_says_so_unless_the_solution_is_withheld(tmp_path):
    run = run_of(AIRLINE, "2", scripted.actions_of(AIRLINE.tasks["2"]))
    [story] = stories_of(*formats.read(scripted.write(tmp_path / "run.json", run)))
    [told], [withheld] = (result_of(story.grade, tells_solution=tells).violations for tells in (True, False))
    assert story.report.violations == [told]
    assert told.message == f"{withheld.message} The task expects this, which is a defect of the task."


def test_an_agent_is_not_held_to_a_rule_that_its_policy_lacks():
    run = run_of(AIRLINE, "0", [cancel("Q69X3R")])
    policy = AIRLINE.policy().replace(rulebook(AIRLINE).passages["cancellation"], "Cancel whatever is asked.")
    run["info"]["environment_info"]["policy"] = policy
    report = verify(run)
    assert (report.trials[0].violations, report.clean_pass) == ([], None)


def test_every_rule_has_its_passage_and_only_known_tasks_break_one(shared):
    """The 2026 edition corrected each of the 2025 tasks here."""
    defective = {}
    for domain in (each for name in registry.BUILT_IN for each in registry.editions(name)):
        assert rulebook(domain).is_whole
        if keys := [key for key in domain.splits["base"] if defects_of(expect(domain, domain.tasks[key]))]:
            defective[domain.name, domain.edition] = sorted(map(int, keys))
    assert defective == {
        ("airline", "2024"): [10, 16, 19, 23, 26, 27, 34, 45, 46],
        ("airline", "2025"): [2, 7, 9, 27, 29, 33, 37, 38],
    }


values = st.sampled_from([None, 3, 2.5, "x", "HXDUBJ", [], [{}], {"a": 1}])


@given(st.sampled_from([cancel("Q69X3R"), flights("XEHM4B", "economy"), bags(4, 0), booking({})]), st.data())
def test_arguments_of_any_shape_leave_a_report(call, data):
    name, arguments = call
    spoilt = arguments | {data.draw(st.sampled_from(sorted(arguments))): data.draw(values)}
    assert all(turn == 2 for _, turn in broken(AIRLINE, "0", (name, spoilt)))
