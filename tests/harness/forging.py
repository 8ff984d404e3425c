"""Edits real results files as a forger would."""

import copy
import gzip
import json
import random

from domains import registry
from tests import scripted

AIRLINE = registry.get("airline", "2025")


def real(shared, name):
    return json.loads(gzip.decompress((shared / f"results/{name}.json.gz").read_bytes()))


def passed(simulation):
    return simulation["reward_info"]["reward"] == 1


def spoken(simulation, *roles):
    return [each for each in simulation["messages"][1:] if each["role"] in roles and each.get("content")]


def tidied(simulation, seed):
    """A copy with fresh call ids and timestamps, and no book-keeping to contradict."""
    simulation, draw, ids = copy.deepcopy(simulation), random.Random(f"{seed}/{simulation['task_id']}"), {}
    for message in simulation["messages"]:
        message.update(raw_data=None, turn_idx=None, cost=None, timestamp=f"2025-01-01T00:00:{draw.random() + 10:.6f}")
        for named in [message] if message["role"] == "tool" else message.get("tool_calls") or []:
            named["id"] = ids.setdefault(named["id"], f"call_{draw.getrandbits(96):024x}")
    return simulation


def spaced(simulation):
    simulation = copy.deepcopy(simulation)
    spoken(simulation, "user")[0]["content"] += " "
    return simulation


def reworded(simulation, word):
    for message in spoken(simulation, "user", "assistant"):
        message["content"] = f"{word} {message['content']}"
    return simulation


def failures_scripted(content, opening, *, calls=lambda task: None, says=lambda task: ""):
    """Replaces each failed airline trial by a script in which the user opens with `opening(task)`."""
    for index, old in enumerate(content["simulations"]):
        if not passed(old):
            task = AIRLINE.tasks[old["task_id"]]
            told = " ".join([says(task), *(task.criteria.communicate_info or [])])
            new = scripted.simulation(AIRLINE, task, calls(task), says=told, last="###STOP###")
            new["messages"][1]["content"] = opening(task)
            content["simulations"][index] = new
    return content


def passes_spliced(content, source, edit):
    donors = {each["task_id"]: each for each in source["simulations"] if passed(each)}
    content["simulations"] = [
        edit(donors[each["task_id"]]) | {"seed": each["seed"]}
        if each["task_id"] in donors and not passed(each)
        else each
        for each in content["simulations"]
    ]
    return content


def as_javascript_saves(value):
    if isinstance(value, dict):
        return {key: as_javascript_saves(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_javascript_saves(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
