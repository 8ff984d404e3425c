"""The Gymnasium environment."""

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from tauboard.gym import TauEnv, generated_telecom
from tests.provider import calls


def user(messages, tools):
    return "###STOP###" if messages[-1]["content"] == "Bye." else f"Help me, for {len(messages[0]['content'])} reasons."


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("given", [{"domain": "airline"}, {"domain": "telecom", "tasks": generated_telecom}])
def test_it_passes_gymnasiums_check(given):
    check_env(gymnasium.make("tauboard.gym:Tauboard-v0", user=user, edition="2025", **given).unwrapped)


def test_the_last_step_gives_partial_credit_and_the_cause():
    task = next(each for each in map(generated_telecom, range(50)) if len(each.actions) == 3)
    environment = TauEnv("telecom", [task], mode="no-user")
    messages, info = environment.reset(seed=0)
    assert task.id not in repr([messages, info])
    assert environment.step(calls(task.actions[0].name, task.actions[0].arguments))[1:] == (0, False, False, {})
    _, reward, terminated, truncated, info = environment.step(calls("done", {}))
    assert (reward, terminated, truncated, info["task_id"]) == (0, True, False, task.id)
    assert (info["cause"], info["idle_passes"]) == ("fault_not_fixed", False)
    credit = info["partial_credit"]
    assert (credit["writes_made"], credit["writes"]) == (1, 3)
    assert 0 < credit["score"] == credit["faults_fixed"] / credit["faults"] < 1
    with pytest.raises(gymnasium.error.ResetNeeded):
        environment.step("Hello?")


def test_generated_tasks_do_not_run_out_or_repeat():
    tasks = [generated_telecom(seed) for seed in range(30)]
    assert len({task.id for task in tasks}) == 30
    assert len({task.id.partition("]")[0] for task in tasks}) == 3


def test_it_runs_as_a_vector_and_a_limit_truncates():
    both = gymnasium.make_vec("Tauboard-v0", 2, domain="airline", edition="2025", tasks=["0"], user=user, max_steps=4)
    both.reset(seed=0)
    _, rewards, terminated, _, info = both.step(("Bye.", "Hm."))
    assert (list(rewards), list(terminated), info["idle_passes"][0]) == ([1, 0], [True, False], True)
    assert list(both.step(("", "Hm."))[3]) == [False, True]
