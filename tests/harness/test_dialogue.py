"""A dialogue that its caller steps, forks and rebuilds."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.live.calls import RawCall, Reply
from harness.live.dialogue import Dialogue, DialogueOverError
from harness.live.plan import RunPlan
from harness.live.specs import ModelSpec

SPECS = {"agent": ModelSpec(name="scripted-agent"), "user": ModelSpec(name="scripted-user")}


def call(name, **arguments):
    return Reply(calls=[RawCall("", name, json.dumps(arguments))])


HELLO, LOOK = Reply(content="Hello"), call("get_reservation_details", reservation_id="EHGLP3")
CANCEL = call("cancel_reservation", reservation_id="EHGLP3")


def dialogue_after(*replies):
    plan = RunPlan(domain_name="airline", edition="2025", num_tasks=1)
    dialogue = Dialogue(plan.settings(SPECS), plan.expectations()["0"], seed=7)
    for reply in replies:
        dialogue.submit(reply)
    return dialogue


def test_a_caller_steps_it_turn_by_turn():
    dialogue = dialogue_after()
    assert dialogue.next_role == "user"
    assert dialogue.request().messages[1:] == [{"role": "user", "content": "Hi! How can I help you today?"}]
    dialogue.submit(HELLO)
    assert [message.role for message in dialogue.submit(LOOK)] == ["assistant", "tool"]
    assert dialogue.next_role == "agent"
    assert [chat["role"] for chat in dialogue.request().messages[1:]] == ["assistant", "user", "assistant", "tool"]
    assert len(dialogue.request("user").messages) == 3
    with pytest.raises(RuntimeError, match="has not ended"):
        dialogue.trajectory()
    dialogue.submit(Reply(content="Found it."))
    dialogue.submit(Reply(content="###STOP###"))
    with pytest.raises(DialogueOverError, match="user_stop"):
        dialogue.submit(HELLO)
    assert (dialogue.trajectory().ending, len(dialogue.trajectory().messages)) == ("user_stop", 6)


def test_a_fork_has_a_world_of_its_own():
    dialogue = dialogue_after(HELLO)
    twin = dialogue.fork()
    twin.submit(CANCEL)
    statuses = [json.loads(each.submit(LOOK)[-1].content).get("status") for each in (dialogue, twin)]
    assert statuses == [None, "cancelled"]


def test_changing_a_request_does_not_change_the_dialogue():
    dialogue = dialogue_after(HELLO, LOOK)
    dialogue.request().messages[3]["tool_calls"].clear()
    assert dialogue.request() == dialogue_after(HELLO, LOOK).request()


REPLIES = st.lists(st.sampled_from([HELLO, LOOK, CANCEL]), max_size=4)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(REPLIES, REPLIES, REPLIES)
def test_each_branch_equals_a_dialogue_rebuilt_from_its_replies(trunk, left, right):
    dialogue = dialogue_after(*trunk)
    dialogue.request()
    for branch, replies in ((dialogue.fork(), left), (dialogue, right)):
        for reply in replies:
            branch.request()
            branch.submit(reply)
        rebuilt = dialogue_after(*trunk, *replies)
        assert branch.next_role == rebuilt.next_role
        assert all(branch.request(role) == rebuilt.request(role) for role in SPECS)
