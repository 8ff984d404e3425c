"""`tauboard.run`, with agents that play well and agents that do not."""

import asyncio
import json
import threading
import time
from contextlib import suppress
from itertools import count

import pytest

import tauboard
from harness.live import agent_functions
from harness.live.pace import FIRST_PACE
from tests.provider import CALL_COST, PRICES, Crowd, Provider, Solver

TASKS = tauboard.tasks("airline", edition="2025")
SOLVER = Solver(TASKS)


def user(messages, tools):
    return SOLVER({"model": "user", "messages": messages})


def reply_to(episode):
    return SOLVER({"model": "agent", "messages": episode.messages})


def case_of(episode):
    return SOLVER.task_of({"model": "agent", "messages": episode.messages}).id


def solves(episode):
    while not episode.done:
        episode.step(reply_to(episode))


async def solves_later(episode):
    while not episode.done:
        await asyncio.sleep(0)
        await episode.astep(reply_to(episode))


def run(agent, **options):
    return tauboard.run("airline", agent=agent, **{"user": user, "edition": "2025", "num_tasks": 2} | options)


def codes(played):
    return {finding.code for finding in played.findings}


@pytest.mark.parametrize(("agent", "name"), [(solves, "run.json"), (solves_later, "run.json.gz")])
def test_a_function_plays_a_run_whose_file_verifies_the_same(agent, name, tmp_path, capsys):
    played = run(agent, num_trials=2, save_to=tmp_path / name, agent_llm="my-model")
    assert (played.pass_k, len(played.trials)) == ({1: 1, 2: 1}, 4)
    assert "custom_agent" in codes(played)
    assert "4/4 trials, 4 passed" in capsys.readouterr().err
    [report] = tauboard.verify(tmp_path / name)
    assert (report["status"], report["pass_k"]) == (played.status, {"1": 1, "2": 1})
    assert (played.results.settings.agent_llm, played.results.settings.agent_args) == ("my-model", {})


def test_a_function_that_knows_the_answers_is_doubtful_and_the_same_play_by_models_is_not(tmp_path):
    prompt = tmp_path / "prompt.txt"
    prompt.write_text("Be {brief}.\n", encoding="utf-8-sig")
    assert run(solves, num_tasks=20).status == "doubtful"
    with Provider(SOLVER) as provider:
        reach = {"api_base": provider.url, "api_key": "scripted-key"}
        models = {"user": "openai/user", "user_llm_args": reach, "agent_llm_args": reach, "task_split_name": "test"}
        assert run("openai/agent", **models, num_tasks=None).status == "verified"
        official = next(each for each in provider.requests if each["model"] == "agent")["messages"][0]["content"]
        prompted = run("openai/agent", **models, agent_prompt=prompt, save_to=tmp_path / "run.json")
    changed = next(each for each in provider.requests[::-1] if each["model"] == "agent")["messages"][0]["content"]
    assert changed == "<instructions>\nBe {brief}.\n</instructions>" + official.partition("</instructions>")[2]
    assert "custom_agent" in codes(prompted)
    assert "custom_agent" in {each["code"] for each in tauboard.verify(tmp_path / "run.json")[0]["findings"]}
    assert "scripted-key" not in (tmp_path / "run.json").read_text()


def test_an_exception_fails_its_trial_and_only_the_caller_sees_the_traceback(tmp_path, capsys):
    def agent(episode):
        if case_of(episode) == "1":
            raise SystemExit("private words")
        solves(episode)

    played = run(agent, num_tasks=3, save_to=tmp_path / "run.json")
    assert [trial.reward for trial in played.trials] == [1, 0, 1]
    assert played.trials[1].explanation == "The agent's function raised SystemExit."
    assert played.tracebacks["1", 0].splitlines()[1].endswith("in agent")
    assert "private words" in capsys.readouterr().err
    assert "private words" not in (tmp_path / "run.json").read_text()


def test_a_broken_agent_stops_the_run_and_leaves_nothing_to_count_against_its_repair(tmp_path):
    started, is_broken = [], True

    def agent(episode):
        started.append(episode)
        return 1 / 0 if is_broken else solves(episode)

    options = {"num_tasks": 12, "max_concurrency": 1, "save_to": tmp_path / "run.json"}
    with pytest.raises(tauboard.IncompleteRunError, match=r"(?s)first 5 trials.*ZeroDivisionError"):
        run(agent, **options)
    assert len(started) == 5
    is_broken = False
    assert run(agent, **options).pass_k == {1: 1}


def test_it_saves_as_it_goes_and_resumes_only_the_same_run(tmp_path):
    file, started, saved = tmp_path / "run.json", [], []

    def agent(episode):
        started.append(case_of(episode))
        saved.append(len(json.loads(file.read_text())["simulations"]) if file.exists() else 0)
        if len(started) == 3:
            raise KeyboardInterrupt
        solves(episode)

    options = {"num_tasks": 4, "max_concurrency": 1, "save_to": file}
    with pytest.raises(KeyboardInterrupt):
        run(agent, **options)
    assert run(agent, **options).pass_k == run(agent, **options).pass_k == {1: 1}
    assert (started, saved[3]) == (["0", "1", "2", "2", "3"], 2)
    whole = file.read_bytes()
    with pytest.raises(ValueError, match="differs in: seed"):
        run(agent, **options, seed=1)
    assert file.read_bytes() == whole
    file.write_text("My notes")
    with pytest.raises(ValueError, match="not the file of one run"):
        run(agent, **options)
    assert file.read_text() == "My notes"


def test_an_agent_that_leaves_early_fails_even_where_doing_nothing_passes():
    [trial] = run(lambda episode: None, num_tasks=1).trials
    assert (trial.reward, trial.explanation) == (0, "The agent's function returned before the episode had ended.")


def test_an_agent_that_never_ends_is_cut_off(monkeypatch):
    monkeypatch.setattr(agent_functions, "MAX_SECONDS_A_STEP", 4)
    monkeypatch.setattr(agent_functions, "SECONDS_TO_RETURN", 0.05)
    released, unwound = threading.Event(), threading.Event()

    def agent(episode):
        if case_of(episode) == "0":
            released.wait()
            return
        try:
            while True:
                with suppress(Exception):
                    episode.call("list_all_airports")
        finally:
            unwound.set()

    played = run(agent, max_steps=20)
    released.set()
    assert [trial.ending for trial in played.results.trials] == ["timeout", "max_steps"]
    assert unwound.wait(90)


@pytest.mark.parametrize("swallowed", [Exception, BaseException])
def test_the_simulators_faults_are_not_the_agents_though_it_swallow_them(swallowed):
    def agent(episode):
        while not episode.done:
            with suppress(swallowed):
                episode.step(reply_to(episode))

    def failing(times):
        asked = count()
        return lambda messages, tools: "" if len(messages) > 2 and next(asked) < times else user(messages, tools)

    played = run(agent, user=failing(3), num_tasks=1, retry_delay=0)
    assert (played.pass_k, len(played.results.trials[0].restarts)) == ({1: 1}, 1)
    with pytest.raises(tauboard.IncompleteRunError, match="the user's fault"):
        run(agent, user=failing(100), num_tasks=1, retry_delay=0)


def test_a_scored_agent_cannot_fork_forge_or_learn_the_solution():
    seen = []

    def agent(episode):
        with pytest.raises(RuntimeError, match="cannot be forked"):
            episode.fork()
        seen.append(episode.result)
        episode.messages[2]["content"] = "forged"
        episode.call("list_all_airports")
        episode.say("Done.")
        seen.append(episode.result)

    played = run(agent, task_ids=[7], num_trials=2, max_concurrency=1)
    assert not played.tracebacks
    assert (seen[0], seen[1].reward, seen[1].explanation, seen[1].partial_credit) == (None, 0, None, None)
    assert played.results.trials[0].messages[1].content == "This is case 7."
    assert "trials_repeated" not in codes(played)


@pytest.mark.parametrize("mode", ["no-user", "oracle-plan"])
def test_a_function_plays_the_other_modes(mode, tmp_path):
    def agent(episode):
        assert ("<ticket>" in episode.messages[0]["content"]) == (mode == "no-user")
        episode.call("done") if mode == "no-user" else episode.say("Bye.")

    def leaves(messages, tools):
        return "###STOP###" if len(messages) > 2 else "Hello."

    played = tauboard.run("telecom", agent=agent, user=leaves, mode=mode, num_tasks=1, save_to=tmp_path / "run.json")
    assert played.results.trials[0].ending == ("agent_stop" if mode == "no-user" else "user_stop")
    assert ("custom_agent" in codes(played), tauboard.verify(tmp_path / "run.json")[0]["mode"]) == (True, mode)


def test_a_budget_stops_it_and_a_larger_one_finishes_it(tmp_path):
    with Provider(SOLVER) as provider:
        reach = {"api_base": provider.url, "api_key": "scripted"} | PRICES
        options = {"user": "openai/user", "user_llm_args": reach, "num_tasks": 6, "save_to": tmp_path / "run.json"}
        for _ in range(2):
            with pytest.raises((tauboard.IncompleteRunError, ValueError), match="budget"):
                run(solves, **options, max_concurrency=1, budget=4.5 * CALL_COST)
        assert 0 < len(provider.requests) <= 5
        assert run(solves, **options, budget=1).pass_k == {1: 1}


def test_models_are_called_as_fast_as_the_command_would_and_their_cost_is_reserved():
    def slow(request):
        time.sleep(0.1)
        return SOLVER(request)

    def played(**options):
        provider.requests, provider.most_in_flight = [], 0
        reach = {"api_base": provider.url, "api_key": "scripted"} | PRICES
        return run("openai/agent", user="openai/user", user_llm_args=reach, agent_llm_args=reach, **options)

    with Provider(Crowd(slow, FIRST_PACE + 1, after=FIRST_PACE)) as provider:
        assert played(num_tasks=16).pass_k == {1: 1}
        assert provider.most_in_flight > FIRST_PACE
        with pytest.raises(tauboard.IncompleteRunError, match="budget"):
            played(num_tasks=16, max_concurrency=16, budget=5.5 * CALL_COST)
        assert 0 < len(provider.requests) <= 5


def test_labels_are_saved_and_a_declared_scaffold_is_custom(tmp_path):
    with Provider(SOLVER) as provider:
        reach = {"api_base": provider.url, "api_key": "scripted"}
        options = {"agent_llm": "openai/agent", "agent_llm_args": reach, "save_to": tmp_path / "run.json"}
        first = run("llm_agent", **options, name="sft", tag=["step=500", "lr=1e-5"], auto_resume=True)
        again = run("llm_agent", **options, tags={"step": 1000}, custom=True)
    assert ("custom_agent" in codes(first), "custom_agent" in codes(again)) == (False, True)
    labels = json.loads((tmp_path / "run.json").read_text())["info"]["tauboard_labels"]
    assert labels == {"name": "sft", "tags": {"step": "1000", "lr": "1e-5"}, "custom": True}
    with pytest.raises(ValueError, match="KEY=VALUE"):
        run(solves, tag="step")


@pytest.mark.usefixtures("shared")
def test_a_2024_function_with_a_prompt_is_custom_once(tmp_path):
    def leaves(messages, tools):
        return "###STOP###" if len(messages) > 2 else "Hello."

    (tmp_path / "prompt.txt").write_text("Be brief.")
    options = {"edition": 2024, "user": leaves, "agent_prompt": tmp_path / "prompt.txt"}
    played = run(lambda episode: episode.say("Bye."), **options, save_to=tmp_path / "run.json")
    assert [each.code for each in played.findings].count("custom_agent") == 1
    assert [each["code"] for each in tauboard.verify(tmp_path / "run.json")[0]["findings"]].count("custom_agent") == 1


def test_a_mistyped_option_is_refused():
    with pytest.raises(TypeError, match="no option 'trials'"):
        run(solves, trials=2)
    with pytest.raises(ValueError, match="The agent is a function"):
        run(None)
    with pytest.raises(ValueError, match="does not have"):
        run(solves, tasks=tauboard.tasks("retail", edition="2025"))
