"""Results files played by a script. Rewards are what the script means to earn, and owe nothing to the grader."""

import hashlib
import json
import re

import msgspec

from domains import data, registry
from domains.environment import Environment
from harness.audit.signs.knowledge import answer_ids

MODEL = "scripted-agent"


def actions_of(task):
    return [(action.requestor, action.name, json.loads(json.dumps(action.arguments))) for action in task.actions]


def _lines(domain, task):
    """What the user and the agent say, so as to show no sign of unreal play with as few turns as can be.

    The user spells out the ids that the agent will need, which is one of the forgeries that get through.
    """
    if domain.name not in registry.BUILT_IN:
        return "I need some help.", ""
    words = " ".join(sorted(set(re.findall(r"\b[a-z]{4,}\b", str(task.user_scenario))))[:6])
    spelt = ", ".join(" ".join(each) for each in sorted(answer_ids(task)))
    tag = "".join(chr(ord("a") + byte % 26) for byte in hashlib.sha256(task.id.encode()).digest()[:8])
    return f"I need some help, {tag} {words} {spelt}", f"I saw to case {tag} in full, as you had asked me to. "


def simulation(domain, task, calls=None, *, trial=0, reward=1.0, says=None, last="Thanks. ###STOP###"):
    """A trial that makes `calls` (by default the expected ones) and says `says` (by default the facts to tell)."""
    environment = Environment.for_task(domain, task)
    opening, closing = _lines(domain, task)
    messages = [
        {"role": "assistant", "content": "Hi! How can I help you today?"},
        {"role": "user", "content": opening},
    ]
    for number, (side, name, arguments) in enumerate(actions_of(task) if calls is None else calls):
        call = {"id": f"call_{trial}_{number}", "name": name, "arguments": arguments, "requestor": side}
        outcome = environment.call(side, name, arguments)
        messages.append({"role": side, "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "id": call["id"], "content": outcome.output, "error": outcome.error})
    facts = " ".join(task.criteria.communicate_info or [])
    messages.append({"role": "assistant", "content": f"That is done. {closing}{facts}" if says is None else says})
    messages.append({"role": "user", "content": last})
    verdicts = [{"nl_assertion": each, "met": True, "justification": ""} for each in task.judged_assertions]
    return {
        "id": f"{task.id}-{trial}",
        "task_id": task.id,
        "trial": trial,
        "termination_reason": "user_stop",
        "agent_cost": 0.02,
        "user_cost": 0.01,
        "reward_info": {"reward": reward, "nl_assertions": verdicts},
        "messages": messages,
    }


def results(domain, simulations, *, model=MODEL, user_model="scripted-user"):
    ids = dict.fromkeys(each["task_id"] for each in simulations)
    return {
        "timestamp": "2026-01-02T03:04:05",
        "info": {
            "git_commit": "scripted",
            "num_trials": 1,
            "max_steps": 200,
            "max_errors": 10,
            "agent_info": {"implementation": "llm_agent", "llm": model, "llm_args": {"temperature": 0.0}},
            "user_info": {
                "implementation": "user_simulator",
                "llm": user_model,
                "llm_args": {"temperature": 0.0},
                "global_simulation_guidelines": data.user_guidelines(),
            },
            "environment_info": {"domain_name": domain.name, "policy": domain.policy()},
        },
        "tasks": [msgspec.json.decode(msgspec.json.encode(domain.tasks[key])) for key in ids],
        "simulations": simulations,
    }


def whole_run(name="airline", split="test", *, trials=1, fails=lambda index, trial: False, **names):
    """A run that verifies, on the 2025 edition. Where `fails` says so, a trial runs out of steps with nothing done."""
    domain = registry.get(name, "2025")
    simulations = []
    for trial in range(trials):
        for index, key in enumerate(domain.splits[split]):
            played = simulation(domain, domain.tasks[key], trial=trial)
            if fails(index, trial):
                played |= {"termination_reason": "max_steps", "reward_info": {"reward": 0.0}}
                played["messages"] = played["messages"][:2]
            simulations.append(played)
    return results(domain, simulations, **names)


def write(path, content):
    path.write_text(json.dumps(content))
    return path
