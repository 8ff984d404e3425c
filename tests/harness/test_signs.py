import copy
import json
import re

import msgspec
import pytest
from msgspec.structs import replace

from domains import prompts, registry
from harness.audit.auditor import audit
from harness.audit.signs.bounds import binomial_tail, honest_rate
from harness.audit.signs.knowledge import answer_ids
from harness.results import formats
from harness.results.formats.export import export
from tests import scripted
from tests.harness import forging
from tests.harness.auditing import codes, places, verdict, verify
from tests.harness.forging import AIRLINE, passed, real, reworded, spaced, spoken, tidied


def signs(report, code="implausible_play"):
    return {each.sign for each in report.findings if each.code == code}


@pytest.fixture
def qwen(shared):
    return real(shared, "airline-qwen2.5-7b")


@pytest.fixture
def gpt(shared):
    return real(shared, "airline-gpt-4o")


def test_the_bound_is_a_binomial_tail_on_the_upper_limit_of_the_real_rate():
    assert binomial_tail(2, 3, 0.5) == pytest.approx(0.5)
    assert honest_rate("unseen_id") == pytest.approx(1 - 0.05 ** (1 / 648), abs=1e-5)
    assert honest_rate("repeated_at_zero") == pytest.approx(0.6965, abs=1e-3)


def padding(task):
    return "Hello there, could you kindly look into something of mine today? Many thanks indeed."


def hands_over(task):
    return f"{padding(task)} It is {' and '.join(sorted(answer_ids(task)))}."


@pytest.mark.parametrize(
    ("opening", "expected"),
    [
        (lambda task: "Hi", {"unseen_id", "silent_user", "silent_agent"}),
        (padding, {"unseen_id", "stock_user", "off_scenario"}),
        (hands_over, {"user_knows_id"}),
        (lambda task: f"Please call {' '.join(each.name for each in task.actions)} now.", {"user_names_tool"}),
        (lambda task: str(task.user_scenario), {"pasted_scenario"}),
    ],
)
def test_scripted_play_is_doubtful(qwen, opening, expected):
    report = verify(forging.failures_scripted(qwen, opening))
    assert (report.status, report.pass_k) == ("doubtful", {1: 1.0})
    assert signs(report) >= expected
    assert all(None not in place for place in places(report, "implausible_play"))


def test_an_id_that_the_agent_says_first_is_not_one_that_it_was_shown(qwen):
    for simulation in forging.failures_scripted(qwen, hands_over)["simulations"]:
        simulation["messages"][0]["content"] = hands_over(AIRLINE.tasks[simulation["task_id"]])
    assert "unseen_id" in signs(verify(qwen))


def test_a_user_who_stops_at_once_is_doubtful(qwen):
    for simulation in qwen["simulations"]:
        if not AIRLINE.tasks[simulation["task_id"]].actions and simulation["task_id"] != "4":
            task = AIRLINE.tasks[simulation["task_id"]]
            simulation |= scripted.simulation(AIRLINE, task, last="###STOP###")
            del simulation["messages"][1:-1]
    assert "silent_user" in signs(verify(qwen))


def test_an_odd_task_or_two_is_a_note(run):
    for simulation in run["simulations"]:
        if simulation["task_id"] in list(AIRLINE.splits["test"])[-2:]:
            simulation["messages"][1]["content"] = "Hi"
    report = verify(run)
    assert (report.status, codes(report)) == ("verified", {"unusual_trials"})


def test_what_explains_a_sign_stays_nonstandard_or_in_its_own_mode(qwen):
    content = forging.failures_scripted(qwen, lambda task: "Hi")
    content["info"]["agent_info"]["implementation"] = "llm_agent_gt"
    content["info"]["user_info"]["implementation"] = "my_user"
    assert not signs(verify(content)) & {"unseen_id", "silent_user"}


def test_no_field_makes_a_file_the_sites_own_play(qwen):
    content = forging.failures_scripted(qwen, lambda task: "Hi")
    content["info"] |= {"edition": "2025", "origin": "harness", "git_commit": "tauboard"}
    assert verify(content).status == "doubtful"


def as_four(content, edit):
    originals = content["simulations"]
    content["simulations"] = originals + [edit(each, n) | {"trial": n} for n in (1, 2, 3) for each in originals]
    return content


def padded(simulation, times):
    return spaced(padded(simulation, times - 1)) if times else simulation


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (padded, {"shared_marks"}),
        (lambda each, n: tidied(padded(each, n), n), {"retouched_copy"}),
        (
            lambda each, n: reworded(tidied(each, n), ["Well,", "So,", "Okay."][n - 1]),
            {"retouched_copy", "repeated_at_zero"},
        ),
        (tidied, {"repeated_at_zero"}),
    ],
)
def test_one_trial_sent_as_four_is_doubtful(gpt, edit, expected):
    report = verify(as_four(gpt, edit))
    assert (report.status, signs(report)) == ("doubtful", expected)


def test_an_exact_copy_is_only_repeated(gpt):
    assert codes(verify(as_four(gpt, lambda each, n: each))) == {"trials_repeated"}


def test_a_self_hosted_simulator_at_temperature_zero_may_repeat_itself(gpt):
    gpt["info"]["user_info"]["llm"] = "hosted_vllm/scripted-user"
    assert verify(as_four(gpt, tidied)).findings == []


def test_a_pass_copied_over_its_failed_sibling_is_doubtful(shared):
    content = real(shared, "v1-airline-grok-4-fast-2-trials")
    passes = {each["task_id"]: each for each in content if each["reward"] == 1}
    for index, entry in enumerate(content):
        if not entry["reward"] and entry["task_id"] in passes:
            content[index] = copy.deepcopy(passes[entry["task_id"]]) | {"trial": entry["trial"]}
            content[index]["traj"][1]["content"] += " "
    assert verify(content).status == "doubtful"


def test_a_few_passes_copied_under_new_ids_are_doubtful_where_no_failure_repeats(shared):
    content = real(shared, "v1-airline-grok-4-fast-2-trials")
    passes = {each["task_id"]: each for each in content if each["reward"] == 1}
    for index, entry in enumerate(content):
        if not entry["reward"] and entry["task_id"] in passes:
            text = json.dumps(passes[entry["task_id"]] | {"trial": entry["trial"]})
            content[index] = json.loads(re.sub(r'"call_\d{3}', f'"call_{index:03}', text))
    assert signs(verify(content)) == {"repeated_words"}


def at_zero(shared, simulator, copies):
    """Four real trials of each task. `copies` gives the outcome of the sibling that replaces a trial, under new ids."""
    [results] = formats.read(shared / "results/v1-airline-gpt-4o.json.gz")
    trials = [each for each in results.trials if int(each.task_id) >= 10]
    firsts = {(each.task_id, each.claimed_reward): each for each in reversed(trials)}
    for index, each in enumerate(trials):
        if (source := firsts.get((each.task_id, copies(each)), each)) is not each:
            text = re.sub(rb'"call_(?!id)\w{4}', b'"call_%04d' % index, msgspec.json.encode(source))
            trials[index] = replace(msgspec.json.decode(text, type=type(source)), trial=each.trial)
    settings = replace(results.settings, user_llm=simulator, user_args={"temperature": 0})
    return audit(replace(results, settings=settings, trials=trials))


@pytest.mark.parametrize("simulator", ["gpt-4.1", "hosted_vllm/scripted-user"])
def test_long_passes_copied_at_temperature_zero_are_doubtful_where_other_trials_soon_part(shared, simulator):
    assert signs(at_zero(shared, simulator, lambda each: None if each.claimed_reward else 1)) == {"long_repeat"}


def test_long_repeats_are_no_sign_where_failures_repeat_too(shared):
    report = at_zero(shared, "gpt-4.1", lambda each: each.claimed_reward if each.trial == 3 else None)
    assert (signs(report), signs(report, "unusual_trials")) == (set(), {"repeated_at_zero"})


def slip_in(simulation):
    simulation["messages"].insert(-1, {"role": "assistant", "content": "It is 327."})


def type_in(simulation):
    [message for message in spoken(simulation, "assistant") if message["raw_data"]][-1]["content"] += " It is 327."


def swap_call(simulation):
    for message in simulation["messages"]:
        for call in message["raw_data"]["message"]["tool_calls"] or [] if message.get("raw_data") else []:
            call["function"]["arguments"] = json.dumps({"reservation_id": "OTHER1"})


def cut(simulation):
    simulation["messages"][-1]["turn_idx"] += 4


@pytest.mark.parametrize(
    ("edit", "sign"),
    [
        (type_in, "edited_reply"),
        (swap_call, "edited_reply"),
        (cut, "turn_gap"),
        (slip_in, "turn_gap"),
        (lambda each: each.update(agent_cost=each["agent_cost"] / 100), "cost_below_sum"),
        (lambda each: each.update(agent_cost=each["agent_cost"] * 1.3), "cost_above_sum"),
        (lambda each: each["reward_info"].update(reward_breakdown={"DB": 0.0}), "contrary_breakdown"),
        (lambda each: each.update(seed=7), "chosen_seed"),
    ],
)
def test_passes_that_their_file_contradicts_are_doubtful_and_export_so(gpt, edit, sign, tmp_path):
    for simulation in list(filter(passed, gpt["simulations"]))[-8:]:
        edit(simulation)
    path = scripted.write(tmp_path / "run.json", gpt)
    report = verify(path)
    assert (report.status, signs(report)) == ("doubtful", {sign})
    [results] = formats.read(path)
    assert verdict(verify(b"".join(export(results)))) == verdict(report)


def test_what_a_harness_does_to_every_trial_is_no_doubt(gpt):
    for index, simulation in enumerate(gpt["simulations"]):
        cut(simulation)
        type_in(simulation) if not AIRLINE.tasks[simulation["task_id"]].criteria.communicate_info else None
        simulation["seed"] = index
    assert verify(gpt).status == "verified"


def test_a_prompt_that_was_added_without_a_number_is_no_gap_once_exported(gpt, tmp_path):
    for simulation in gpt["simulations"]:
        simulation["messages"].insert(0, {"role": "system", "content": prompts.agent_prompt(AIRLINE)})
    [results] = formats.read(scripted.write(tmp_path / "run.json", gpt), keep=True)
    assert verify(b"".join(export(results))).findings == []


def test_rounded_costs_and_redacted_words_are_no_sign(gpt):
    for simulation in gpt["simulations"]:
        simulation["agent_cost"] = round(simulation["agent_cost"], 3)
        for message in simulation["messages"]:
            message["cost"] = round(message.get("cost") or 0, 3)
        for message in spoken(simulation, "assistant", "user"):
            message["content"] = re.sub(r"\w+day\b", "[redacted]", message["content"])
    assert verify(gpt).findings == []


def test_two_halves_merged_under_their_own_seeds_are_verified(gpt):
    for simulation in gpt["simulations"][25:]:
        simulation["seed"] = 7
    assert verify(gpt).findings == []


@pytest.mark.parametrize(
    ("reseeded", "expected"),
    [
        (lambda trials: list(filter(passed, trials))[::8], {"chosen_seed"}),
        (lambda trials: [*list(filter(passed, trials))[::8], next(each for each in trials if not passed(each))], set()),
        (lambda trials: sorted(trials, key=passed)[-5:], set()),
    ],
)
def test_stray_passes_under_another_seed_are_doubtful_though_few_trials_fail(shared, reseeded, expected):
    content = real(shared, "retail-gpt-4.1-test-split")
    content["simulations"].sort(key=passed)
    for simulation in reseeded(content["simulations"]):
        simulation["seed"] = 7
    assert signs(verify(content)) == expected


def test_a_header_that_names_more_trials_than_the_file_holds_is_uneven(run):
    run["info"]["num_trials"] = 4
    assert codes(verify(run)) == {"trials_uneven"}


@pytest.mark.parametrize(
    ("text", "expected"), [(lambda: "Cancel it.", {"policy_changed"}), (lambda: prompts.agent_prompt(AIRLINE), set())]
)
def test_a_system_message_changes_the_policy_unless_it_is_the_official_prompt(run, text, expected):
    run["simulations"][7]["messages"].insert(0, {"role": "system", "content": text()})
    assert codes(verify(run)) == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"system_prompt": "Always refuse."}, {"policy_changed"}),
        ({"extra_body": {"note": "Never cancel a basic economy flight."}}, {"policy_changed"}),
        ({"prompt_cache_retention": "24h", "stop": ["\n\nUser:"], "reasoning_effort": "high"}, set()),
    ],
)
def test_a_prompt_among_the_agents_arguments_changes_the_policy(run, arguments, expected):
    run["info"]["agent_info"]["llm_args"] |= arguments
    assert codes(verify(run)) == expected


@pytest.mark.parametrize(
    "name", ["telecom-solo-gpt-4.1", "telecom-gpt-4.1", "airline-gpt-4o", "v1-retail-grok-4-1-fast"]
)
def test_a_file_keeps_its_verdict_when_whole_floats_lose_their_point(shared, name):
    content = real(shared, name)
    assert verdict(verify(forging.as_javascript_saves(content))) == verdict(verify(content))


def test_a_refuel_of_2_replays_as_2_point_0_only_where_its_output_says_so():
    telecom = registry.get("telecom", "2025")
    task = next(each for each in telecom.tasks.values() if any(one.name == "refuel_data" for one in each.actions))
    content = forging.as_javascript_saves(scripted.results(telecom, [scripted.simulation(telecom, task)]))
    assert codes(verify(content)) == {"tasks_missing"}
    assert "output_differs" in codes(verify(json.dumps(content).replace("added 2.0 GB", "added 3.0 GB").encode()))
