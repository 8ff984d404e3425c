"""Dialogues, agents and the judge, with replies given directly."""

import json

import msgspec
import pytest

from domains import registry
from domains.environment import MALFORMED
from domains.schemas import tool_schemas
from domains.tasks import InitialState
from harness.audit.auditor import audit
from harness.live.calls import CallError, RawCall, Reply
from harness.live.dialogue import Dialogue
from harness.live.judge import judged
from harness.live.plan import RunPlan, trial_seed
from harness.live.specs import ModelSpec, SpecError, allowed_arguments, with_official_temperature
from harness.replay.expectation import Expectation
from harness.results.trajectory import Results, Trajectory

SPECS = {"agent": ModelSpec(name="scripted-agent"), "user": ModelSpec(name="scripted-user")}


def say(text, **fields):
    return Reply(content=text, **fields)


def call(name, arguments="{}", **fields):
    written = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return Reply(calls=[RawCall("id", name, written)], **fields)


class Played:
    def __init__(self, agent_replies, user_replies=(), *, domain="airline", task=None, **options):
        plan = RunPlan(domain_name=domain, edition="2025", **options)
        self.task = task or plan.tasks[0]
        self.requests = {"agent": [], "user": []}
        scripts = {"agent": iter(agent_replies), "user": iter(user_replies)}

        def ask(role, request):
            self.requests[role].append(request())
            return next(scripts[role])

        settings = plan.settings(SPECS)
        self.trajectory = Dialogue(settings, Expectation(plan.domain, self.task), 7).play(ask, 0)
        self.ending, self.messages = self.trajectory.ending, self.trajectory.messages
        self.report = audit(Results(name="", settings=settings, tasks=[self.task], trials=[self.trajectory]))
        self.reward = self.report.trials[0].reward
        assert self.report.status != "mismatched", self.report.findings


@pytest.mark.parametrize("written", ['{"user_id": ', "[1]", '"text"', '{"a": NaN}', '{"a":' * 200 + "1" + "}" * 200])
def test_arguments_that_are_no_json_object_are_tool_errors_up_to_the_limit(written):
    played = Played([call("get_user_details", written)] * 10, [say("Hello")])
    assert played.ending == "too_many_errors"
    assert played.messages[2].calls[0].arguments == {MALFORMED: written}
    assert [each.error for each in played.messages if each.role == "tool"] == [True] * 10
    assert "not a valid JSON object" in played.requests["agent"][1].messages[-1]["content"]


@pytest.mark.parametrize("content", [None, "", " \n"])
def test_an_empty_reply_is_its_speakers_failure(content):
    played = Played([say(content)], [say("Hello")])
    assert (played.ending, played.reward, len(played.messages)) == ("agent_error", 0, 3)
    assert Played([], [say(content)]).ending == "user_error"


def test_a_context_overflow_ends_the_trial_and_keeps_its_transcript():
    played = Played([say("Yes?"), Reply(fault="overflow", error="too long")], [say("Hello"), say("Well")])
    assert (played.ending, played.trajectory.error, len(played.messages)) == ("context_window_exceeded", "too long", 4)


@pytest.mark.parametrize(("limit", "ending", "turns"), [(2, "max_steps", 4), (5, "max_steps", 6), (6, "user_stop", 6)])
def test_steps_are_counted_as_the_reference_counts_them(limit, ending, turns):
    played = Played([call("list_all_airports"), say("There")], [say("Hello"), say("###STOP###")], max_steps=limit)
    assert (played.ending, len(played.messages)) == (ending, turns)


def test_each_side_sees_only_its_own_calls_and_reasoning():
    thinking = {"thinking_blocks": [{"type": "thinking", "thinking": "private thought", "signature": "s"}]}
    played = Played(
        [
            call("get_customer_by_id", {"customer_id": "C1001"}, content="aside", private=thinking),
            say("Look"),
            say("Ok"),
        ],
        [say("Hello"), call("check_status_bar"), say("It is off"), say("###STOP###")],
        domain="telecom",
    )
    by_agent, by_user = (played.requests[role][-1].messages[1:] for role in ("agent", "user"))
    assert by_agent[2]["thinking_blocks"] == thinking["thinking_blocks"]
    assert "check_status_bar" not in str(by_agent)
    assert not any(text in str(by_user) for text in ("private thought", "aside", "get_customer_by_id"))
    assert [each["role"] for each in by_user] == ["user", "assistant", "user", "assistant", "tool", "assistant", "user"]


def test_costs_are_kept_apart_and_unknown_stays_unknown():
    played = Played([say("Yes?", cost=0.5)], [say("Hello", cost=0.25), say("###STOP###")])
    assert (played.trajectory.agent_cost, played.trajectory.user_cost) == (0.5, None)


def test_with_no_user_the_agent_has_both_sides_tools_and_ends_by_done():
    task = RunPlan(domain_name="telecom").tasks[0]
    solution = [call(action.name, action.arguments) for action in task.actions]
    played = Played([*solution, call("done")], domain="telecom", agent="llm_agent_solo")
    assert (played.ending, played.reward, played.report.mode) == ("agent_stop", 1, "no-user")
    assert task.ticket in played.requests["agent"][0].messages[0]["content"]
    assert Played([say("Hello?")], domain="telecom", agent="llm_agent_solo").ending == "agent_error"


@pytest.mark.parametrize("agent", ["react", "act"])
def test_text_agents_call_tools_in_text_and_are_custom(agent):
    played = Played(
        [
            say(
                'Thought: look first.\nAction:\n```json\n{"name": "calculate", "arguments": {"expression": "2+3"}}\n```'
            ),
            say('Action: {"name": "calculate", "arguments": {"expression": '),
            say('Action: {"name": "respond", "arguments": {"content": "It is 5."}}'),
            say("Plain words."),
        ],
        [say("Hello"), say("Thanks"), say("###STOP###")],
        agent=agent,
    )
    first, second = played.requests["agent"][:2]
    assert first.tools is None
    assert "cancel_reservation" in first.messages[0]["content"]
    assert ("Thought:" in first.messages[0]["content"]) == (agent == "react")
    assert second.messages[-1] == {"role": "user", "content": "Observation: 5.0"}
    assert (played.messages[2].reasoning, played.messages[5].error) == ("look first.", True)
    heard = [each["content"] for each in played.requests["user"][-1].messages if each["role"] == "user"]
    assert heard[1:] == ["It is 5.", "Plain words."]
    assert "custom_agent" in {finding.code for finding in played.report.findings}


def test_a_task_with_a_history_goes_on_from_it():
    history = [{"role": "assistant", "content": "Welcome."}, {"role": "user", "content": "We spoke before."}]
    task = registry.get("airline", "2025").tasks["0"]
    task = msgspec.structs.replace(task, initial_state=InitialState(message_history=history))
    played = Played([say("So we did.")], [say("###STOP###")], task=task)
    assert [each.content for each in played.messages] == ["Welcome.", "We spoke before.", "So we did.", "###STOP###"]


def results(*pairs):
    return json.dumps({"results": [{"expectedOutcome": text, "metExpectation": met} for text, met in pairs]})


def verdicts(*answers):
    replies = iter(answers)
    trial = Trajectory(task_id="0", trial=0, ending="user_stop")
    trial = judged(trial, ["A", "B"], lambda role, request: say(next(replies), cost=0.5))
    return [(each.nl_assertion, each.met) for each in trial.verdicts], trial.judge_cost


def test_the_judge_gives_one_verdict_for_each_assertion():
    expected = [("A", True), ("B", False)]
    assert verdicts(f"```json\n{results(('B', False), ('A', True))}\n```") == (expected, 0.5)
    assert verdicts("No.", results(("A, reworded", True), ("B, too", False))) == (expected, 1.0)


@pytest.mark.parametrize(
    "answer",
    ["", "{}", results(), results(("A", True)), results(("A", True), ("A", True)), results(("A", "yes"), ("B", 1))],
)
def test_any_other_answer_of_the_judge_is_an_error(answer):
    with pytest.raises(CallError, match="no verdict on each of 2 assertions"):
        verdicts(answer, answer, answer)


def test_trial_seeds_are_the_references():
    assert [trial_seed(300, trial) for trial in range(4)] == [626729, 373753, 361454, 1567]


def test_schemas_cover_each_editions_tools():
    for name in registry.BUILT_IN:
        for domain in registry.editions(name):
            if domain.edition != "2024":
                offered = {each["function"]["name"] for each in tool_schemas(domain, "assistant")}
                assert offered == set(domain.agent_tools.tools)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edition": "2024", "agent": "llm_agent_solo"}, "2024 edition has no no-user mode"),
        ({"split": "nope"}, "no split nope"),
        ({"task_ids": ("0", "999")}, "no such task in airline: 999"),
        ({"agent": "llm_agent_solo"}, "needs tasks with a ticket"),
        ({"no_user": True}, "needs a user"),
        ({"trials": 2000}, "at most 50,000 trials"),
    ],
)
def test_a_plan_that_cannot_be_played_is_refused(options, message):
    with pytest.raises(SpecError, match=message):
        _ = RunPlan(**{"domain_name": "airline", "edition": "2025"} | options).tasks


def test_a_spec_holds_no_secret():
    secrets = {"api_key": "k", "extra_headers": {"X-Team": "hush"}, "base_url": "http://me:pw@host/v1"}
    spec, variables = ModelSpec.parse("openai/x", secrets | {"max_tokens": 9, "api_base": "http://host/v1"}, "user")
    assert (spec.arguments, spec.base_url) == ({"max_tokens": 9}, "http://host/v1")
    assert json.loads(variables[spec.secrets_variable]) == secrets


def test_only_sampling_arguments_come_from_an_upload():
    upload = {"temperature": 0.5, "reasoning_effort": "high", "api_base": "http://elsewhere", "api_key": "k"}
    upload |= {"mock_response": "x", "top_p": "1", "verbosity": {}, "extra_body": {"model": "y"}}
    upload |= {"thinking": {"type": "enabled", "budget_tokens": 1024, "more": 1}}
    thinking = {"type": "enabled", "budget_tokens": 1024}
    assert allowed_arguments(upload) == {"temperature": 0.5, "reasoning_effort": "high", "thinking": thinking}


def test_temperature_is_zero_unless_it_is_given_or_the_model_thinks():
    given = [{}, {"temperature": 1}, {"temperature": None}, {"reasoning_effort": "low"}]
    assert [with_official_temperature(each).get("temperature") for each in given] == [0, 1, None, None]
