"""The 2024 edition is played as τ-bench played it."""

import json

import pytest

import tauboard
from harness.audit.auditor import audit
from harness.live import llm
from harness.live.baselines import CEILING, FLOOR, play_baseline
from harness.live.calls import RawCall, Reply
from harness.live.dialogue import Dialogue
from harness.live.plan import RunPlan
from harness.live.specs import ModelSpec, SpecError, with_official_temperature
from harness.replay.expectation import expect
from harness.replay.grading import grade
from harness.results import formats
from harness.results.formats.export import export
from harness.results.trajectory import Results
from tests import tapes
from tests.provider import Provider

pytestmark = pytest.mark.usefixtures("shared")
SPECS = {"agent": ModelSpec(name="scripted-agent"), "user": ModelSpec(name="scripted-user")}
HELLO, STOP = Reply(content="Hello"), Reply(content="###STOP###")


def plan_of(domain="airline", **options):
    return RunPlan(domain_name=domain, edition="2024", **options)


def call(name, arguments="{}"):
    return Reply(calls=[RawCall("", name, arguments)])


def played(replies, **options):
    plan = plan_of(**options)
    dialogue = Dialogue(plan.settings(SPECS), expect(plan.domain, plan.domain.tasks["0"]))
    for reply in replies:
        dialogue.submit(reply)
    return dialogue


def without_nulls(chat):
    """LiteLLM drops them on the way to any provider."""
    return {key: value for key, value in chat.items() if value is not None}


@pytest.mark.parametrize("domain", ["airline", "retail"])
def test_each_request_on_the_wire_is_the_references(shared, domain):
    recording, plan = tapes.read(shared / f"requests/{domain}-2024.json.gz"), plan_of(domain)
    replies = (each["reply"] for each in recording["calls"])
    expectation = expect(plan.domain, plan.domain.tasks[str(recording["task_id"])])
    with Provider(lambda request: next(replies)) as provider:
        specs = {
            role: ModelSpec(
                name=f"openai/{role}",
                arguments=with_official_temperature(plan.domain.rules.default_arguments(role)),
                base_url=provider.url,
                keyless=True,
            )
            for role in plan.roles
        }
        dialogue = Dialogue(plan.settings(specs), expectation, seed=1)
        trajectory = dialogue.play(lambda role, request: llm.complete(specs[role], request()), 0)

    assert grade(trajectory, expectation).reward == recording["reward"] == 1
    for sent, recorded in zip(provider.requests, recording["calls"], strict=True):
        expected = without_nulls(recorded["request"] | {"custom_llm_provider": None})
        assert sent == expected | {"messages": [without_nulls(each) for each in expected["messages"]]}


@pytest.mark.parametrize(
    ("name", "agent"),
    [
        ("airline-grok-4-fast-2-trials", "llm_agent"),
        ("retail-grok-4-1-fast", "llm_agent"),
        ("airline-react-grok-4-fast", "react"),
        ("airline-act-grok-4-fast", "act"),
    ],
)
def test_real_replies_give_the_recorded_dialogues_and_rewards(shared, name, agent):
    plan = plan_of(name.partition("-")[0], agent=agent)
    settings, expectations = plan.settings(SPECS), plan.expectations()
    for trial in filter(lambda each: each["traj"], tapes.read(shared / f"results/v1-{name}.json.gz")):
        waiting, expectation = tapes.replies(trial), expectations[str(trial["task_id"])]
        dialogue = Dialogue(settings, expectation)
        while not dialogue.ending:
            said = waiting[dialogue.next_role].pop(0)
            calls = [RawCall(each["id"], **each["function"]) for each in said.get("tool_calls", [])]
            dialogue.submit(Reply(content=said.get("content"), calls=calls))
        assert waiting == {"agent": [], "user": []}
        assert grade(dialogue.trajectory(), expectation).reward == trial["reward"]
        seen = [(each["role"], each["content"], each.get("name")) for each in dialogue.view("agent").messages]
        assert seen == [(each["role"], each["content"], each.get("name")) for each in trial["traj"]]


@pytest.mark.parametrize(
    ("replies", "ending"),
    [
        ([STOP], None),
        ([HELLO, HELLO, Reply(content="###TRANSFER###")], None),
        ([HELLO, *[call("no_such_tool")] * 29], None),
        ([HELLO, *[call("no_such_tool")] * 30], "max_steps"),
        ([HELLO, *[HELLO, HELLO] * 30], "max_steps"),
        ([HELLO, *[HELLO, HELLO] * 29, HELLO, STOP], "user_stop"),
        ([HELLO, *[HELLO, HELLO] * 29, call("transfer_to_human_agents", '{"summary": "x"}')], "agent_stop"),
        ([HELLO, call("think", "{broken")], "agent_error"),
        ([HELLO, Reply()], "agent_error"),
    ],
)
def test_how_a_dialogue_ends(replies, ending):
    assert played(replies).ending == ending


def test_only_the_first_call_runs_and_its_error_is_in_the_references_words():
    reply = Reply(calls=[RawCall("a", "get_user_details", '{"id": 1}'), RawCall("b", "list_all_airports", "{}")])
    *_, asked, answer = played([HELLO, reply]).request().messages
    assert [each["id"] for each in asked["tool_calls"]] == ["a"]
    assert answer["content"] == "Error: GetUserDetails.invoke() got an unexpected keyword argument 'id'"


def test_a_text_action_that_is_not_json_is_said_and_one_with_no_arguments_fails():
    dialogue = played([HELLO, Reply(content="Thought: Hm.\nAction: {name: respond}")], agent="react")
    assert dialogue.request().messages[-1] == {"role": "user", "content": "{name: respond}"}
    assert played([HELLO, Reply(content='Action: {"name": "think"}')], agent="act").ending == "agent_error"


@pytest.mark.parametrize(
    ("options", "codes"),
    [
        ({}, set()),
        ({"agent": "react"}, {"custom_agent"}),
        ({"agent_prompt": "Be kind."}, {"custom_agent"}),
        ({"max_steps": 40}, {"limits_raised"}),
        ({"user_persona": {"verbosity": "minimal"}}, {"simulator_changed"}),
    ],
)
def test_an_export_is_in_the_2024_format_and_verifies_the_same(tmp_path, options, codes):
    plan = plan_of(**options)
    scripts = [[HELLO, HELLO, STOP], [HELLO, Reply()], [HELLO, Reply(fault="overflow", error="Too long.")]]
    trials = [played(script, **options).trajectory(number) for number, script in enumerate(scripts)]
    results = Results(name="", settings=plan.settings(SPECS), tasks=plan.tasks[:1], trials=trials)
    (path := tmp_path / "run.json").write_bytes(b"".join(export(results)))
    assert set(json.loads(path.read_bytes())[0]) == {"task_id", "reward", "info", "traj", "trial"}

    [again] = formats.read(path, keep=True)
    assert (again.settings.agent_llm, again.settings.user_llm) == ("scripted-agent", "scripted-user")
    assert [each.ending for each in again.trials] == ["user_stop", "agent_error", "context_window_exceeded"]
    assert json.loads(b"".join(export(again))) == json.loads(path.read_bytes())
    for report in (audit(results), audit(again)):
        assert {each.code for each in report.findings} == {"tasks_missing", *codes}


@pytest.mark.parametrize("domain", ["airline", "retail"])
def test_the_baselines(domain):
    floor, ceiling = (audit(play_baseline(name, plan_of(domain))) for name in (FLOOR, CEILING))
    assert 0 < floor.pass_k[1] < 0.5
    assert ceiling.pass_k[1] == 1
    assert all(each.sign for each in (*floor.findings, *ceiling.findings))


def test_an_episode():
    episode = tauboard.Episode("airline", 0, edition="2024", user=lambda messages, tools: "Hello")
    assert [each["role"] for each in episode.messages] == ["system", "user"]
    assert episode.call("think", thought="Hm.") == ""
    assert episode.call("transfer_to_human_agents", summary="x") == "Transfer successful"
    assert (episode.done, episode.reward) == (True, 0)


def test_other_modes_are_refused():
    with pytest.raises(SpecError, match=r"no oracle-plan mode\. Choose 2025 or 2026"):
        plan_of(agent="llm_agent_gt").expectations()
