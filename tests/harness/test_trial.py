"""Whose fault a lost reply is, with models that answer over HTTP and no database."""

import json
from itertools import count

import pytest
from msgspec.structs import replace

from harness.audit.auditor import audit
from harness.live.plan import RunPlan
from harness.live.prices import Price
from harness.live.specs import ModelSpec, SpecError
from harness.live.trial import LiveModels, SimulatorError, play_trial
from harness.replay.expectation import Expectation
from harness.results.trajectory import Results
from tests.provider import CALL_COST, Failure, Provider, Solver, calls, says

OVERFLOW = Failure(400, "This model's maximum context length is 8192 tokens")
FILTERED = says(None) | {"finish_reason": "content_filter"}
CUT_OFF = says("I would li") | {"finish_reason": "length"}
UNUSABLE = [says(""), FILTERED, CUT_OFF, OVERFLOW, says("I should say ###STOP###</think>"), says("<think>###STOP###")]


@pytest.fixture(scope="module")
def server():
    with Provider(None) as provider:
        yield provider


@pytest.fixture
def play(server):
    def play(role, bad, times=1000, *, judged=False, **options):
        """Task 1 of airline, where the first few calls to `role` get the answer `bad`."""
        plan = RunPlan(domain_name="airline", edition="2025", task_ids=("1",), **options)
        [task] = plan.tasks
        if judged:
            task = replace(task, evaluation_criteria=replace(task.criteria, reward_basis=["DB", "NL_ASSERTION"]))
        solver, asked = Solver([task]), count()
        server.requests.clear()
        server.answer = lambda each: bad if each["model"] == role and next(asked) < times else solver(each)
        where = {"base_url": server.url, "keyless": True, "own_price": Price(1e-6, 2e-6)}
        specs = {each: ModelSpec(name=f"openai/{each}", **where) for each in ("agent", "user", "judge")}
        settings, expectation = plan.settings(specs), Expectation(plan.domain, task)
        trajectory = play_trial(settings, expectation, 0, LiveModels(specs, play.waits.append))
        play.report = audit(Results(name="", settings=settings, tasks=[task], trials=[trajectory]))
        assert play.report.status != "mismatched", play.report.findings
        return trajectory, play.report.trials[0].reward

    play.waits = []
    play.calls_to = lambda role: sum(each["model"] == role for each in server.requests)
    return play


@pytest.mark.parametrize("bad", UNUSABLE)
def test_the_users_unusable_reply_is_asked_for_again(play, bad):
    trajectory, reward = play("user", bad, times=2)
    assert (reward, trajectory.restarts, trajectory.messages[1].content) == (1, [], "This is case 0.")
    assert trajectory.discarded_cost == pytest.approx(0 if bad is OVERFLOW else 2 * CALL_COST)


@pytest.mark.parametrize("role", ["user", "judge"])
def test_then_the_trial_restarts_and_every_reply_is_costed(play, server, role):
    trajectory, reward = play(role, FILTERED, times=9, judged=True, retry_delay=2.5)
    assert (reward, [each.role for each in trajectory.restarts], play.waits) == (1, [role] * 3, [2.5] * 3)
    costs = (trajectory.agent_cost, trajectory.user_cost, trajectory.judge_cost, trajectory.discarded_cost)
    assert sum(costs) == pytest.approx(len(server.requests) * CALL_COST)


@pytest.mark.parametrize(("role", "bad"), [("user", FILTERED), ("user", OVERFLOW), ("judge", CUT_OFF)])
def test_a_simulator_that_keeps_failing_leaves_no_result(play, role, bad):
    with pytest.raises(SimulatorError, match=f"the {role}'s fault and not the agent's, and 3 restarts did not help"):
        play(role, bad, judged=True)
    assert play.calls_to(role) == 12


@pytest.mark.parametrize(
    ("bad", "ending"),
    [
        (says(""), "agent_error"),
        (says("") | {"finish_reason": "length"}, "agent_error"),
        (OVERFLOW, "context_window_exceeded"),
        (Failure(400, "tool_use_failed"), "agent_error"),
    ],
)
def test_the_agent_has_no_second_chance_at_its_own_faults(play, bad, ending):
    trajectory, reward = play("agent", bad, times=1)
    assert (trajectory.ending, reward, trajectory.refused, play.calls_to("agent")) == (ending, 0, False, 1)


@pytest.mark.parametrize("bad", [FILTERED, Failure(400, "invalid_prompt"), Failure(403, "It requires moderation.")])
def test_a_refusal_by_the_agents_provider_restarts_the_trial_and_at_last_fails_it(play, bad):
    trajectory, reward = play("agent", bad, times=3)
    assert (reward, len(trajectory.restarts), trajectory.refused) == (1, 1, False)
    trajectory, reward = play("agent", bad, max_retries=2)
    assert (reward, len(trajectory.restarts), trajectory.refused, play.calls_to("agent")) == (0, 2, True, 9)


def test_a_stop_in_the_users_reasoning_ends_nothing_and_reaches_nobody(play, server):
    trajectory, reward = play("user", says("Not yet ###STOP###.\n</think>\n\nThis is case 0."), times=1)
    opening = trajectory.messages[1]
    assert (reward, opening.content, opening.reasoning) == (1, "This is case 0.", "Not yet ###STOP###.")
    assert "Not yet" not in json.dumps(server.requests)


def test_text_with_a_call_fails_the_agent_only_under_the_protocol(play):
    mixed = calls("get_user_details", {"user_id": "raj_sanchez_7340"}) | {"content": "One moment."}
    assert play("agent", mixed, times=1)[1] == 1
    trajectory, reward = play("agent", mixed, times=1, enforce_communication_protocol=True)
    assert (trajectory.ending, reward) == ("agent_error", 0)
    assert play("user", mixed, times=1, enforce_communication_protocol=True)[1] == 1


def test_a_trial_out_of_time_fails(play):
    trajectory, reward = play(None, None, timeout=0.001)
    assert (trajectory.ending, reward, trajectory.restarts) == ("timeout", 0, [])
    assert play(None, None, timeout=600)[1] == 1


def test_a_persona_reaches_the_user_and_is_a_changed_simulator(play, server):
    for persona, is_terse in [({"minimal": 3, "standard": 0}, True), ("standard", False)]:
        play(None, None, user_persona={"verbosity": persona})
        assert ("Be as brief" in server.requests[0]["messages"][0]["content"]) == is_terse
        assert ("simulator_changed" in {each.code for each in play.report.findings}) == is_terse
    for wrong in ({"mood": "sad"}, {"verbosity": "loud"}, {"verbosity": {"minimal": 0}}, {"verbosity": []}):
        with pytest.raises(SpecError, match="A persona"):
            play(None, None, user_persona=wrong)
