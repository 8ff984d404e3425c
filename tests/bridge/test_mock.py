"""The bridge on the pinned wheel: its `mock`, its airline beside ours, and a fork's domain."""

import gzip
import re

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tauboard
from domains import registry
from domains.bridge import VARIABLE
from domains.changes import changes_of
from domains.environment import Environment, SetupError
from domains.schemas import tool_schemas
from domains.tasks import FunctionCall, InitialState, Task
from harness.audit.fingerprints import prints_of
from harness.live.baselines import CEILING, FLOOR, play_baseline
from harness.live.plan import RunPlan
from harness.replay.expectation import Expectation
from harness.results.formats.export import export
from tests import scripted, spoken
from tests.harness.auditing import codes, places, verify


def baseline(name, domain="mock", **options):
    return msgspec.json.decode(b"".join(export(play_baseline(name, RunPlan(domain_name=domain, **options)))))


def test_the_installations_domains_are_added_and_ours_are_kept(tau2):
    assert {"mock", "vault", "airline"} <= set(registry.names())
    assert registry.get("airline").remote is None
    assert re.fullmatch(r"26\.3-[0-9a-f]{6}", registry.get("mock").edition)
    assert registry.get("mock").edition != registry.get("vault").edition


def test_a_run_that_is_played_on_mock_verifies_and_a_forged_output_does_not(tau2):
    run = baseline(CEILING)
    report = verify(run)
    assert (report.status, report.split) == ("verified", "base")
    # It has an assertion to meet, and lists no action that would.
    assert [each.task_id for each in report.trials if not each.reward] == [
        "update_task_with_history_and_env_assertions"
    ]

    run["simulations"][0]["messages"][3]["content"] = '{"task_id": "task_9"}'
    forged = verify(run)
    assert (forged.status, places(forged, "output_differs")) == ("mismatched", [("create_task_1", 0, 3)])
    assert verify(baseline(FLOOR)).trials[0].explanation == "The agent never called create_task for user_1."


def test_a_real_file_of_mock_gets_its_own_rewards_on_the_tasks_that_the_wheel_has(tau2, shared):
    run = msgspec.json.decode(gzip.decompress((shared / "results/odd/mock-gpt-4.1-mini.json.gz").read_bytes()))
    # It is of a later release, whose user has tools.
    assert verify(run).status == "unchecked"
    run["simulations"] = [each for each in run["simulations"] if each["task_id"] in registry.get("mock").tasks]
    report = verify(run)
    assert len(report.trials) == 9
    assert [trial.reward for trial in report.trials] == [trial.claimed_reward for trial in report.trials]
    assert places(report, "tasks_changed") == [("update_task_with_user_tools", None, None)]


@pytest.mark.parametrize("sign", ["task", "policy"])
def test_a_run_of_another_release_is_not_called_mismatched(tau2, sign):
    run = baseline(CEILING)
    if sign == "task":
        run["tasks"][-1]["ticket"] = "As another release words it."
    else:
        run["info"]["environment_info"]["policy"] += " Be brief."
    assert verify(run).status == "nonstandard"
    run["simulations"][0]["messages"][3]["content"] = '{"id": "task_2"}'
    report = verify(run)
    assert (report.status, report.pass_k) == ("unchecked", {})
    assert "another release or fork of mock" in report.findings[0].message


def test_a_tool_that_never_answers_as_the_installations_is_a_forks_and_one_edited_call_is_not(tau2):
    run = baseline(CEILING)
    created = [each for trial in run["simulations"] for each in trial["messages"] if each["role"] == "tool"]
    created = [each for each in created if '"pending"' in each["content"]]
    assert len(created) > 2
    for index, result in enumerate(created, 1):
        result["content"] = result["content"].replace('"pending"', '"pending", "priority": 1')
        if index == len(created) - 1:
            report = verify(run)
            assert report.status == "mismatched"
            assert all("verify it with that fork" in each.message for each in report.findings)
    report = verify(run)
    assert (report.status, report.pass_k) == ("unchecked", {})
    assert "create_task" in report.findings[0].message


def test_a_voice_run_of_a_bridged_domain_is_replayed(tau2):
    domain = registry.get("mock")
    run = spoken.as_voice(scripted.results(domain, [scripted.simulation(domain, domain.tasks["create_task_1"])]))
    report = verify(run)
    assert (report.mode, report.status, report.pass_k) == ("voice", "nonstandard", {1: 1.0})
    next(tick for tick in run["simulations"][0]["ticks"] if len(tick) > 1)["agent_tool_results"][0]["content"] = "{}"
    assert verify(run).status == "mismatched"


def test_without_an_installation_a_run_is_unchecked_and_says_how_to_check_it(tau2, monkeypatch):
    run = baseline(CEILING)
    for python, remedy in (("", f"set {VARIABLE} to"), ("/no/such/python", "names no Python that can be run")):
        monkeypatch.setenv(VARIABLE, python)
        report = verify(run)
        assert (report.status, codes(report)) == ("unchecked", {"unsupported"})
        assert remedy in report.findings[0].message
        assert "mock" not in registry.names()


def test_bridged_airline_agrees_with_ours(tau2):
    [theirs], ours = tau2.editions("airline"), registry.get("airline", "2025")
    assert prints_of(theirs) == prints_of(ours)
    assert tool_schemas(theirs, "assistant") == tool_schemas(ours, "assistant")
    # Between them, these tasks make every kind of write.
    for key in ("7", "14", "17", "2"):
        bridged, native = Expectation(theirs, ours.tasks[key]), Expectation(ours, ours.tasks[key])
        for one, other in zip(bridged.outcomes, native.outcomes, strict=True):
            assert (one.output, one.error) == (other.output, other.error)
            assert sorted(map(repr, changes_of(one.edits))) == sorted(map(repr, changes_of(other.edits)))
        assert bridged.idle_passes == native.idle_passes
    refused = ("assistant", "cancel_reservation", {"reservation_id": "NONE"})
    assert bridged.environment().call(*refused) == native.environment().call(*refused)


def test_an_episode_forks_with_what_its_tools_remember(tau2):
    replies = iter(["Fill box a.", "###STOP###", "###STOP###"])
    episode = tauboard.Episode("vault", "fill", user=lambda messages, tools: {"content": next(replies)})
    assert [tool["function"]["name"] for tool in episode.tools] == ["unlock", "fill", "misbehave"]
    assert "Fill boxes." in episode.messages[0]["content"]
    locked = episode.fork()
    episode.call("unlock")
    assert locked.call("fill", box="a", coins=2) == "Error: The vault is locked."
    assert episode.call("fill", box="a", coins=2) == "Done."
    for each in (episode, locked):
        each.say("Is that all?")
    assert (episode.reward, locked.reward) == (1.0, 0.0)
    assert "failed: The vault is locked" in repr(locked.result)


fills = st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from([0, 1, 2, 2.0])), max_size=4)


@given(one=fills, other=fills)
def test_two_worlds_that_take_turns_differ_exactly_where_their_boxes_do(tau2, one, other):
    domain = registry.get("vault")
    start = Environment.for_task(domain, domain.tasks["fill"])
    start.call("assistant", "unlock", {})
    worlds, boxes = [start.fork(), start.fork()], [{"a": "1"}, {"a": "1"}]
    for step in range(4):
        for world, held, plan in zip(worlds, boxes, (one, other), strict=True):
            for box, coins in plan[step : step + 1]:
                world.call("assistant", "fill", {"box": box, "coins": coins})
                held[box] = repr(coins) if coins else None
    differing = {edit.key for edit in worlds[0].state.compare(worlds[1].state)}
    assert differing == {box for box in "ab" if boxes[0].get(box) != boxes[1].get(box)}


@pytest.mark.parametrize("name", ["use_tool", "update_db", "__init__", "db"])
def test_a_files_task_may_call_only_the_domains_own_functions(tau2, name):
    start = InitialState(initialization_actions=[FunctionCall(env_type="assistant", func_name=name)])
    with pytest.raises(SetupError, match="there is no assistant function"):
        Environment.for_task(registry.get("mock"), Task(id="x", initial_state=start))


def test_a_call_with_wrong_arguments_is_an_error_in_any_pythons_words(tau2):
    domain = registry.get("mock")
    played = scripted.simulation(domain, domain.tasks["create_task_1"], [("assistant", "create_task", {})], reward=0.0)
    played["messages"][3]["content"] = played["messages"][3]["content"].replace("MockTools.", "")
    assert codes(verify(scripted.results(domain, [played]))) == {"tasks_missing"}
