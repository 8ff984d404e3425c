"""A child that crashes, hangs or takes all memory fails one run, and is given no key."""

import sys

import pytest

from domains import registry
from domains.bridge import process
from domains.environment import Environment
from tests import scripted
from tests.harness.auditing import verify


def opened_vault():
    domain = registry.get("vault")
    world = Environment.for_task(domain, domain.tasks["fill"])
    world.call("assistant", "unlock", {})
    return world


@pytest.mark.parametrize(
    ("how", "reason"), [("crash", "crashed"), ("hang", "gave no answer in 2 seconds"), ("hog", "ran out of memory")]
)
def test_a_failure_refuses_that_run_and_another_trial_goes_on(tau2, monkeypatch, how, reason):
    if how == "hog" and sys.platform != "linux":
        pytest.skip("Only Linux enforces the limit on memory")
    bystander, domain = opened_vault(), registry.get("vault")
    played = scripted.simulation(domain, domain.tasks["fill"], [("assistant", "misbehave", {"how": ""})], reward=0.0)
    played["messages"][2]["tool_calls"][0]["arguments"] = {"how": how}
    with monkeypatch.context() as patch:
        patch.setattr(process, "CALL_SECONDS", 2 if how == "hang" else 60)
        assert reason in verify(scripted.results(domain, [played])).reason
    filled = bystander.call("assistant", "fill", {"box": how, "coins": 3})
    assert (filled.output, [edit.after for edit in filled.edits]) == ("Done.", [{"coins": 3}])


def test_the_child_has_no_key_of_ours_or_of_its_checkout(tau2, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-key")
    monkeypatch.setenv("TAUBOARD_SECRET_KEY", "not-a-key")
    tau2.child.stop()
    names = opened_vault().call("assistant", "misbehave", {"how": "list"}).output.split()
    assert "PATH" in names
    assert not [name for name in names if "KEY" in name or "TAUBOARD" in name]
