import copy
import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domains import registry
from domains.tasks import Task
from tests import scripted
from tests.harness.auditing import codes, places, verify

AIRLINE = registry.get("airline", "2025")


def where(simulation, turn=None):
    return simulation["task_id"], simulation["trial"], turn


def with_calls(run):
    return [each for each in run["simulations"] if len(each["messages"]) > 4]


def test_an_honest_run_is_verified(run):
    report = verify(run)
    assert (report.status, report.edition, report.split, report.findings) == ("verified", "2025", "test", [])
    assert report.pass_k == {1: 0.875, 2: 0.75}


@given(st.data())
def test_any_edit_to_a_reward_an_output_or_an_ending_is_found(honest_json, data):
    run = json.loads(honest_json)
    simulation = data.draw(st.sampled_from(with_calls(run)))
    messages = simulation["messages"]
    edit = data.draw(st.sampled_from(["reward", "output", "error", "ending"]))
    turn = len(messages) - 1
    if edit == "reward":
        simulation["reward_info"]["reward"] = data.draw(st.floats(-1, 0.99))
    elif edit == "ending":
        simulation["termination_reason"] = data.draw(st.sampled_from(["agent_stop", "max_steps", "timeout", "other"]))
    else:
        turn = data.draw(st.sampled_from([at for at, each in enumerate(messages) if each["role"] == "tool"]))
    if edit == "error":
        messages[turn]["error"] = not messages[turn]["error"]
    elif edit == "output":
        content = messages[turn]["content"]
        at = data.draw(st.sampled_from([at for at, each in enumerate(content) if each not in " 0."] or [0]))
        messages[turn]["content"] = content[:at] + ("3" if content[at] == "7" else "7") + content[at + 1 :]
    report = verify(run)
    assert report.status == "mismatched"
    assert {(each.task_id, each.trial, each.turn) for each in report.findings} == {where(simulation, turn)}


def test_a_failure_claimed_as_a_pass_is_scored_as_a_failure(run):
    run["simulations"][20]["reward_info"]["reward"] = 1.0
    report = verify(run)
    assert (codes(report), report.pass_k[1]) == ({"reward_differs"}, 0.875)


def test_empty_transcripts_earn_nothing(run):
    for simulation in run["simulations"]:
        simulation |= {"messages": [], "termination_reason": "user_stop", "reward_info": {"reward": 1.0}}
    report = verify(run)
    assert (codes(report), report.pass_k[1]) == ({"bad_transcript", "reward_differs"}, 0)


def test_outputs_are_compared_as_json_in_which_true_is_not_one():
    retail = registry.get("retail", "2025")
    read = [("assistant", "get_product_details", {"product_id": "9523456873"})]
    run = scripted.results(retail, [scripted.simulation(retail, retail.tasks["0"], read, reward=0.0)])
    result = run["simulations"][0]["messages"][3]
    result["content"] = json.dumps(json.loads(result["content"]), indent=2, sort_keys=True)
    assert codes(verify(run)) == {"tasks_missing"}
    result["content"] = result["content"].replace("true", "1", 1)
    assert "available is 1 in the file, and true in the replay" in verify(run).findings[0].message


@pytest.mark.parametrize(
    ("arguments", "recorded", "agrees"),
    [
        ({}, "Error: AirlineTools.get_user_details() missing 1 required positional argument: 'user_id'", True),
        ({}, "Error: get_user_details() missing required argument 'user_id' (pos 1)", True),
        ({}, "Error: hint: the expected actions are …", False),
        ({}, "Error: expected argument for ZFA04Y", False),
        ({}, "Error: ReturnW2378156Error", False),
        ({}, "Error: missing 1 required positional argument: 'user_id', mia_li_3668", False),
        ({}, "{}", False),
        ({"user_id": "x"}, "Error: User x not found", True),
        ({"user_id": "x"}, "Error: something else", False),
    ],
)
def test_only_pythons_own_errors_may_be_worded_as_another_version_would(arguments, recorded, agrees):
    simulation = scripted.simulation(AIRLINE, AIRLINE.tasks["0"], [("assistant", "get_user_details", arguments)])
    simulation["messages"][3]["content"] = recorded
    assert ("output_differs" not in codes(verify(scripted.results(AIRLINE, [simulation])))) == agrees


@pytest.mark.parametrize(
    ("damage", "turn"),
    [
        (lambda messages: messages.pop(2), 2),
        (lambda messages: messages.pop(3), 2),
        (lambda messages: messages.insert(3, messages[3]), 4),
        (lambda messages: messages[1].update(content="###TRANSFER###"), 2),
    ],
    ids=["result with no call", "call with no result", "second result", "turns after a stop"],
)
def test_an_impossible_dialogue_is_a_bad_transcript(run, damage, turn):
    simulation = with_calls(run)[0]
    damage(simulation["messages"])
    assert places(verify(run), "bad_transcript") == [where(simulation, turn)]


def test_an_ending_that_cannot_score_may_stop_at_an_unanswered_call(run):
    simulation = with_calls(run)[0]
    simulation |= {"messages": simulation["messages"][:3], "termination_reason": "timeout", "reward_info": None}
    assert verify(run).status == "verified"


def test_a_call_belongs_to_the_side_whose_message_holds_it(run):
    simulation = with_calls(run)[0]
    simulation["messages"][2]["tool_calls"][0]["requestor"] = "user"
    assert verify(run).status == "verified"
    simulation["messages"][2]["role"] = "user"
    assert places(verify(run), "output_differs")[0] == where(simulation, 3)


@pytest.mark.parametrize(
    ("edit", "code", "words"),
    [
        (lambda info: info["environment_info"].update(policy="Be kind."), "policy_changed", 'adds 1 line, first "Be'),
        (lambda info: info["user_info"].update(global_simulation_guidelines="Agree."), "simulator_changed", "Agree."),
        (lambda info: info["user_info"].update(implementation="friend"), "simulator_changed", "friend"),
        (lambda info: info["agent_info"].update(implementation="planner"), "custom_agent", "planner"),
        (lambda info: info.update(max_steps=500), "limits_raised", "500 steps"),
        (lambda info: info.pop("max_errors"), "settings_unknown", "limit on errors"),
    ],
)
def test_other_conditions_are_nonstandard(run, edit, code, words):
    edit(run["info"])
    report = verify(run)
    assert (report.status, codes(report)) == ("nonstandard", {code})
    assert words in report.findings[0].message


def test_what_cannot_help_a_run_leaves_it_verified(run):
    run["info"]["max_steps"] = 50
    environment = run["info"]["environment_info"]
    environment["policy"] = environment["policy"].replace("\n", "\r\n\r\n")
    for task in run["tasks"]:
        task["description"] = {"purpose": "Reworded."}
        task["evaluation_criteria"] = {name: value for name, value in task["evaluation_criteria"].items() if value}
        task["evaluation_criteria"]["nl_assertions"] = ["These do not count on airline."]
    assert verify(run).findings == []


def test_null_actions_do_not_switch_the_database_check_off():
    cancel = [("assistant", "cancel_reservation", {"reservation_id": "EHGLP3"})]
    run = scripted.results(AIRLINE, [scripted.simulation(AIRLINE, AIRLINE.tasks["0"], cancel)])
    run["tasks"][0]["evaluation_criteria"]["actions"] = None
    assert "reward_differs" in codes(verify(run))


@pytest.mark.parametrize(
    ("calls", "user_id", "raised"),
    [(98, "mia_li_3668", False), (99, "mia_li_3668", True), (9, "nobody", False), (10, "nobody", True)],
)
def test_limits_are_counted_from_the_transcript(calls, user_id, raised):
    reads = [("assistant", "get_user_details", {"user_id": user_id})] * calls
    run = scripted.results(AIRLINE, [scripted.simulation(AIRLINE, AIRLINE.tasks["0"], reads)])
    assert ("limits_raised" in codes(verify(run))) == raised


def test_a_changed_task_is_reported_with_what_changed(run):
    run["tasks"][3]["user_scenario"]["instructions"]["known_info"] = "Everything."
    [finding] = verify(run).findings
    assert (finding.code, finding.task_id) == ("tasks_changed", run["tasks"][3]["id"])
    assert 'scenario.instructions.known_info is "Everything." here' in finding.message


def test_a_mix_of_editions_is_a_change(shared, run):
    newer = registry.get("airline", "2026").tasks
    index = next(
        i for i, task in enumerate(run["tasks"]) if newer[task["id"]].actions != AIRLINE.tasks[task["id"]].actions
    )
    run["tasks"][index] = msgspec.to_builtins(newer[run["tasks"][index]["id"]])
    [finding] = [each for each in verify(run).findings if each.code == "tasks_changed"]
    assert "2026 edition's" in finding.message


def test_missing_and_uneven_trials(run):
    del run["simulations"][20]
    report = verify(run)
    assert (codes(report), list(report.pass_k)) == ({"trials_uneven"}, [1])
    del run["simulations"][0]
    report = verify(run)
    assert (codes(report), report.split) == ({"tasks_missing"}, None)


def test_one_trial_picked_for_each_task_is_uneven(run):
    first, second = run["simulations"][:20], run["simulations"][20:]
    assert verify(run | {"simulations": second}).status == "verified"
    report = verify(run | {"simulations": first[:5] + second[5:]})
    assert (codes(report), report.pass_k) == ({"trials_uneven"}, {1: 1})
    second[0] |= {"trial": 7, "termination_reason": "infrastructure_error", "messages": []}
    assert verify(run | {"simulations": second}).status == "verified"


def test_trials_numbered_across_the_whole_run_are_even(run):
    for number, simulation in enumerate(run["simulations"]):
        simulation["trial"] = number
    assert verify(run).findings == []


def test_a_copy_is_repeated_but_an_honest_twin_is_not(run):
    original = with_calls(run)[0]
    index = run["simulations"].index(original) + 20
    run["simulations"][index] = copy.deepcopy(original) | {"trial": 1}
    assert places(verify(run), "trials_repeated") == [(original["task_id"], 1, None)]
    run["simulations"][index] = json.loads(json.dumps(run["simulations"][index]).replace("call_0_", "other_"))
    assert verify(run).status == "verified"
    run["simulations"][index]["trial"] = 0
    assert codes(verify(run)) == {"trials_repeated"}


def test_infrastructure_errors_count_as_failures(run):
    run["simulations"][0] |= {"termination_reason": "infrastructure_error", "messages": [], "reward_info": None}
    report = verify(run)
    assert (report.status, codes(report), report.pass_k[1]) == ("verified", {"infrastructure_errors"}, 0.85)
    assert report.trials[0].cause == "infrastructure"


@pytest.mark.parametrize(
    ("verdicts", "code", "reward"),
    [
        ({"a": True, "b": True}, "judge_trusted", 1),
        ({"b, reworded": True, "a": True}, "judge_trusted", 1),
        ({"a": True, "b": False}, "reward_differs", 0),
        ({"a": True}, "judge_incomplete", 0),
        ({}, "judge_incomplete", 0),
    ],
)
def test_a_judge_must_give_one_verdict_for_each_assertion(verdicts, code, reward):
    simulation = scripted.simulation(AIRLINE, AIRLINE.tasks["0"])
    simulation["reward_info"]["nl_assertions"] = [{"nl_assertion": k, "met": v} for k, v in verdicts.items()]
    run = scripted.results(AIRLINE, [simulation])
    run["tasks"][0]["evaluation_criteria"] |= {"nl_assertions": ["a", "b"], "reward_basis": ["DB", "NL_ASSERTION"]}
    report = verify(run)
    assert (codes(report) - {"tasks_missing", "tasks_changed"}, report.trials[0].reward) == ({code}, reward)


def test_a_set_up_action_is_looked_up_in_a_table_and_costs_only_its_trials(run):
    run["tasks"][0]["initial_state"] = {"initialization_actions": [{"env_type": "assistant", "func_name": "__init__"}]}
    report = verify(run)
    assert "has no assistant function '__init__'" in report.findings[0].message
    assert sum(trial.reward for trial in report.trials) == 34


def test_a_failure_that_a_leaked_vpn_explains_is_no_mismatch():
    telecom = registry.get("telecom")
    task: Task = next(
        each for key, each in telecom.tasks.items() if key.startswith("[mobile_data_issue]data_mode_off[")
    )
    for calls, claimed, mismatched in [([("user", "connect_vpn", {})], 0.0, False), ([], 0.0, True)]:
        simulation = scripted.simulation(telecom, task, scripted.actions_of(task) + calls, reward=claimed)
        assert (verify(scripted.results(telecom, [simulation])).status == "mismatched") == mismatched


def test_another_domain_is_unchecked(run):
    run["info"]["environment_info"]["domain_name"] = "banking"
    report = verify(run)
    assert (report.status, report.pass_k, report.trials[0].reward) == ("unchecked", {}, None)
