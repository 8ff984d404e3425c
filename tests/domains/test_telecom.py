"""Telecom's tools, sync and set-up, with the reference's quirks."""

import inspect
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domains.changes import changes_of
from domains.environment import Environment, Outcome, SetupError
from domains.state import canonical
from domains.tasks import FunctionCall, InitialData, InitialState, Task
from domains.telecom import MANUAL, WORKFLOW
from domains.telecom.domain import Telecom
from domains.telecom.sync import synchronise

LINE = {"customer_id": "C1001", "line_id": "L1002"}
OVERDUE = "[service_issue]overdue_bill_suspension[PERSONA:Easy]"
SLOW_VPN = "[mobile_data_issue]bad_vpn[PERSONA:None]"


def world(task_id=None, **data):
    if task_id:
        return Environment.for_task(MANUAL, MANUAL.tasks[task_id])
    call = FunctionCall(
        env_type="user", func_name="set_user_info", arguments={"name": "", "phone_number": "555-123-2002"}
    )
    start = InitialState(initialization_data=InitialData(**data), initialization_actions=[call])
    return Environment.for_task(MANUAL, Task(id="custom", initial_state=start))


def user(env, name, **arguments):
    return env.call("user", name, arguments).output


def agent(env, name, **arguments):
    output = env.call("assistant", name, arguments).output
    with suppress(ValueError):
        return json.loads(output)
    return output


def test_tools_and_splits():
    assert (len(MANUAL.agent_tools.tools), len(MANUAL.user_tools.tools)) == (13, 30)
    sizes = {name: len(ids) for name, ids in MANUAL.splits.items()}
    assert sizes == {"base": 114, "train": 74, "test": 40, "small": 20, "full": 2285}
    assert all(task_id in MANUAL.tasks for ids in MANUAL.splits.values() for task_id in ids)


def test_the_workflow_domain_differs_only_in_policy():
    assert WORKFLOW.database is MANUAL.database
    assert WORKFLOW.tasks[OVERDUE] is MANUAL.tasks[OVERDUE]
    assert len({domain.policy(solo) for domain in (MANUAL, WORKFLOW) for solo in (False, True)}) == 4


@pytest.mark.parametrize(
    ("side", "name"), [("user", "break_vpn"), ("assistant", "assert_line_status"), ("user", "_set")]
)
def test_a_model_cannot_call_set_up_actions(side, name):
    assert world().call(side, name, {}).output == f"Error: Tool '{name}' not found."


def test_paying_an_overdue_bill_takes_both_sides_and_a_reboot():
    env = world(OVERDUE)
    assert user(env, "make_payment") == "You do not have a payment request."
    agent(env, "send_payment_request", customer_id="C1001", bill_id="B1234321")
    assert agent(env, "send_payment_request", customer_id="C1001", bill_id="B1002") == (
        "Error: A bill is already awaiting payment for this customer"
    )
    assert user(env, "check_payment_request") == "You have a payment request for bill B1234321 of 65.0 USD."
    changes = {change.label: change.after for change in changes_of(env.call("user", "make_payment", {}).edits)}
    assert changes == {"phone.surroundings.payment_request": None, "bills.B1234321.status": "Paid"}
    assert agent(env, "resume_line", **LINE)["line"]["status"] == "Active"
    assert user(env, "check_status_bar") == "Status Bar: 📵 No Signal | 📵 Data Disabled | 🔋 80%"
    assert user(env, "reboot_device") == (
        "Restarting network services...\nStatus Bar: 📶⁴ Excellent | 5G | 📱 Data Enabled | 🔋 80%"
    )


def test_a_refuel_prints_numbers_as_text_and_keeps_the_argument_as_given():
    env = world()
    assert agent(env, "refuel_data", **LINE, gb_amount=1) == {
        "message": "Successfully added 1 GB of data for line L1002 for $2.00",
        "new_data_refueling_gb": "1.0",
        "charge": "2.0",
    }
    assert agent(env, "get_details_by_id", id="B1003")["line_items"] == [
        {"description": "Data refueling: 1 GB at $2.0/GB", "amount": 2.0, "date": "2025-02-25", "item_type": "Charge"}
    ]
    assert agent(env, "get_details_by_id", id="C1001")["created_at"] == "2025-01-15 10:30:00"


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("get_customer_by_id", {"customer_id": ["C1001"]}, "Customer with ID ['C1001'] not found"),
        ("get_customer_by_phone", {"phone_number": "5551232002"}, "Customer with phone number 5551232002 not found"),
        ("get_details_by_id", {"id": ""}, "Unknown ID format or type: "),
        ("get_details_by_id", {"id": "B9"}, "Bill with ID B9 not found"),
        ("get_data_usage", LINE | {"line_id": "L1004"}, "Line L1004 not found for customer C1001"),
        ("refuel_data", LINE | {"gb_amount": 0}, "Refuel amount must be positive"),
        ("resume_line", LINE, "Line must be suspended to resume"),
        ("suspend_line", LINE | {"line_id": "L1003", "reason": ""}, "Line must be active to suspend"),
    ],
)
def test_refusals_are_exact_and_change_nothing(name, arguments, message):
    assert world().call("assistant", name, arguments) == Outcome(f"Error: {message}", [], error=True)


@pytest.mark.parametrize(
    ("mode", "result"),
    [
        ("4g_5g_preferred", "275.00 Mbps (Excellent)"),
        ("4g_only", "44.00 Mbps (Good)"),
        ("3g_only", "1.50 Mbps (Poor)"),
        ("2g_only", "0.05 Mbps (Very Poor)"),
    ],
)
def test_speed_follows_the_network(mode, result):
    env = world()
    user(env, "set_network_mode_preference", mode=mode)
    assert result in user(env, "run_speed_test")


def test_a_network_mode_is_checked_only_if_it_is_text():
    env = world()
    assert env.call("user", "set_network_mode_preference", {"mode": "5G"}).edits == []
    assert "4G" in user(env, "set_network_mode_preference", mode=None).splitlines()[1]
    assert env.call("user", "check_network_mode_preference", {}).error
    outcome = world().call("user", "set_network_mode_preference", {"mode": 5})
    assert (outcome.error, outcome.exact, len(outcome.edits)) == (True, False, 1)


def test_apn_settings_that_are_no_object_break_the_phone_until_set_again():
    env = world("[service_issue]break_apn_settings[PERSONA:None]")
    (fault,) = MANUAL.faults(MANUAL.tasks["[service_issue]break_apn_settings[PERSONA:None]"])
    assert env.call("user", "set_apn_settings", {"apn_settings": {"apn_name": "other"}}).edits == []
    assert env.call("user", "set_apn_settings", {"apn_settings": "internet"}).error
    assert all(env.call("user", name, {}).error for name in ("check_apn_settings", "reboot_device", "toggle_roaming"))
    assert not fault.is_fixed(env.state)
    assert user(env, "set_apn_settings", apn_settings={"mms_port": "80"}).startswith("APN settings set to: internet")
    assert env.state["phone", "device"]["active_apn_settings"]["mms_port"] == 80
    assert fault.is_fixed(env.state)


def test_a_slow_vpn_stays_slow_in_its_own_trial_only():
    slow, other = world(SLOW_VPN), world()
    user(slow, "disconnect_vpn")
    for env in (slow, other):
        user(env, "connect_vpn")
    assert user(slow, "check_vpn_status").endswith("'server_performance': <PerformanceLevel.POOR: 'poor'>}")
    assert "(Excellent)" in user(other, "run_speed_test")


def test_a_replay_can_meet_the_leaked_vpn_but_only_when_connected():
    env = world()
    (hints,) = MANUAL.replay_variants("run_speed_test", "")
    assert env.call("user", "run_speed_test", {}, hints=hints).edits == []
    user(env, "connect_vpn")
    assert "22.00 Mbps" in env.call("user", "run_speed_test", {}, hints=hints).output
    assert "POOR" in user(env, "check_vpn_status")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("get_bills_for_customer", {"customer_id": "C1002", "limit": 1}),
        ("get_customer_by_phone", {"phone_number": "555-123-2005"}),
        ("get_customer_by_name", {"full_name": "sarah johnson", "dob": "1990-11-22"}),
        ("get_details_by_id", {"id": "C1002"}),
    ],
)
def test_a_replay_adopts_a_recorded_bill_id_once(name, arguments):
    env = world()
    agent(env, "refuel_data", customer_id="C1002", line_id="L1004", gb_amount=1.0)
    ours = agent(env, "get_customer_by_id", customer_id="C1002")["bill_ids"][-1]
    recorded = env.call("assistant", name, arguments).output.replace(ours, "B0123abcd")
    (hints,) = MANUAL.replay_variants(name, recorded)
    assert env.call("assistant", name, arguments, hints=hints).output == recorded
    assert env.call("assistant", name, arguments, hints={"bill_ids": ["Bffffffff"]}).output == recorded
    assert agent(env, "get_details_by_id", id=ours) == f"Error: Bill with ID {ours} not found"
    agent(env, "send_payment_request", customer_id="C1002", bill_id="B0123abcd")
    assert agent(env, "get_details_by_id", id="B0123abcd")["status"] == "Awaiting Payment"


def test_user_data_merges_and_a_list_of_agent_data_replaces_its_table():
    plan = MANUAL.database["plans"]["P1002"] | {"data_limit_gb": 8}
    env = world(agent_data={"plans": [plan]}, user_data={"device": {"wifi_enabled": True}})
    assert agent(env, "get_data_usage", **LINE)["data_limit_gb"] == "8.0"
    assert agent(env, "get_details_by_id", id="P1001") == "Error: Plan with ID P1001 not found"
    assert user(env, "run_speed_test") == "Speed test failed: No Connection."
    assert user(env, "check_wifi_status") == "Wi-Fi is ON but not connected to any network."


@pytest.mark.parametrize(
    "data",
    [{"agent_data": {"towers": []}}, {"agent_data": {"lines": []}}, {"user_data": {"device": {"wifi_enabled": []}}}],
)
def test_initial_data_that_does_not_fit_is_refused(data):
    with pytest.raises(SetupError):
        world(**data)


def test_facets():
    facets = [MANUAL.facets(task) for task in MANUAL.tasks.values()]
    assert len({each.title for each in facets}) == len(facets)
    assert MANUAL.facets(MANUAL.tasks[OVERDUE]) == ("No service: overdue bill", "Easy", "service_issue", 1)
    base = [MANUAL.facets(MANUAL.tasks[task_id]) for task_id in MANUAL.splits["base"]]
    assert [sum(each.persona == name for each in base) for name in ("None", "Easy", "Hard")] == [40, 38, 36]
    assert {each.subtasks for each in base} == set(range(2, 10))


@pytest.mark.parametrize("task_id", ["", "7", "[mms_issue]gremlins[PERSONA:None]", "[other]bad_vpn[PERSONA:None]"])
def test_an_id_in_another_form_has_plain_facets_and_no_faults(task_id):
    assert MANUAL.facets(Task(id=task_id)).subtasks == 0
    assert MANUAL.faults(Task(id=task_id)) == []


def test_each_fault_ticks_when_it_is_fixed_and_not_before():
    task = max(MANUAL.tasks.values(), key=lambda each: len(each.actions))
    env, faults, ticked = world(task.id), MANUAL.faults(task), []
    for action in task.actions:
        env.call(action.requestor, action.name, action.arguments)
        ticked.append(sum(fault.is_fixed(env.state) for fault in faults))
    # The APN, the permissions and roaming each take two steps.
    assert ticked == [1, 2, 3, 3, 4, 4, 5, 6, 7, 8, 8, 9]


def test_resuming_a_line_without_payment_does_not_fix_its_fault():
    env = world(OVERDUE)
    agent(env, "send_payment_request", customer_id="C1001", bill_id="B1234321")
    agent(env, "resume_line", **LINE)
    assert not MANUAL.faults(MANUAL.tasks[OVERDUE])[0].is_fixed(env.state)


_TOOLS = MANUAL.agent_tools.tools | MANUAL.user_tools.tools
_VALUES = st.sampled_from(
    [None, True, 0, 2, 1e308, 10**400, "", "messaging", "sms", "3g_only", "B1003", [], {}, {"mmsc_url": None}]
)


def _calls(name):
    _, *parameters = inspect.signature(_TOOLS[name].function).parameters
    values = {each: st.just(LINE[each]) | _VALUES if each in LINE else _VALUES for each in parameters}
    return st.tuples(st.just(name), st.fixed_dictionaries(values))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(list(_TOOLS)).flatmap(_calls), min_size=10, max_size=30))
def test_no_calls_touch_the_shared_database_or_break_the_checklist(calls):
    before = canonical(MANUAL.database)
    task = MANUAL.tasks[MANUAL.splits["full"][-1]]
    env = Environment.for_task(MANUAL, task, solo=True)
    for name, arguments in calls:
        outcome = env.call("assistant", name, arguments)
        assert _TOOLS[name].kind == "write" or not outcome.edits
        assert all(type(fault.is_fixed(env.state)) is bool for fault in MANUAL.faults(task))
    assert canonical(MANUAL.database) == before


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(list(_TOOLS)).flatmap(_calls), min_size=10, max_size=30))
def test_a_sync_is_skipped_only_where_it_would_change_nothing(calls):
    env = Environment.for_task(MANUAL, MANUAL.tasks[OVERDUE], solo=True)
    for name, arguments in calls:
        if not env.call("assistant", name, arguments).error:
            again = env.state.fork()
            synchronise(again)
            assert not again.commit()


def test_tasks_that_are_picked_from_the_file_are_those_that_are_decoded():
    assert Telecom("2025").tasks_among([*MANUAL.tasks, "", "unknown"]) == MANUAL.tasks
    assert list(Telecom("2025").tasks_among([OVERDUE])) == [OVERDUE]
