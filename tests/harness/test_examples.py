"""The example agents, against a local server."""

import json
import runpy
import sys

import pytest

import tauboard
from domains.telecom.compose import generate
from harness.live.awaiting import resolved
from tests.processes import ROOT
from tests.provider import Provider, Solver

EXAMPLES = ROOT / "examples" / "agents"


@pytest.fixture
def serve(monkeypatch):
    def serve(tasks):
        provider = Provider(Solver(tasks))
        for name, value in {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "none", "AGENT_MODEL": "agent"}.items():
            monkeypatch.setenv(name, value)
        return provider

    return serve


@pytest.mark.parametrize("name", ["openai_agent", "pydantic_ai_agent"])
def test_an_example_agent_passes_with_a_model_that_can(name, serve):
    with serve(tauboard.tasks("airline", edition="2025")) as provider:
        agent = runpy.run_path(str(EXAMPLES / f"{name}.py"))["agent"]
        options = {"agent": agent, "user": "openai/user", "edition": "2025", "task_ids": ["7", "8", "11"]}
        played = tauboard.run("airline", **options)
        cut_off = tauboard.run("airline", **options, max_steps=2)
        begun = tauboard.Episode("airline", "7", edition="2025", user="openai/user")
        begun.step(provider.answer({"model": "agent", "messages": begun.messages}))
        so_far, asked = begun.messages, len(provider.requests)
        resolved(agent(begun))
    taken_up = provider.requests[asked]["messages"]
    assert ([each["content"] for each in taken_up], begun.reward) == ([each["content"] for each in so_far], 1)
    assert (played.pass_k, played.tracebacks, cut_off.tracebacks) == ({1: 1}, {}, {})
    assert {trial.cause for trial in cut_off.trials} == {"limit_reached"}
    assert len(next(each for each in provider.requests if each["model"] == "agent")["tools"]) == 14


def test_the_rollout_loop_writes_a_line_for_each_fork(serve, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["rollouts.py", "--policy=agent", "--user=user", "--tasks=2", "--group=3"])
    with serve(generate(0, 2)):
        runpy.run_path(str(EXAMPLES / "rollouts.py"), run_name="__main__")
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(line["reward"], round(line["advantage"], 9)) for line in lines] == [(1, 0)] * 6
