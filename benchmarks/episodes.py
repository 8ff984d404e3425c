"""Episodes a second, from reset to reward, beside the reference's `AgentGymEnv`. Both play the same scripts.

A script is a task's expected actions, with a few words around them. Times are CPU seconds of one process.
"""

import json
import os
import subprocess
import sys
import time
import tracemalloc
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import tauboard
from benchmarks.measure import reference, run, show
from domains.tasks import Task
from tauboard.gym import TauEnv

TIMES_FASTER = 1000
KILOBYTES = 200
#: The reference plays only every tenth or twentieth task, since each takes it seconds. The ratio is over those tasks.
STRIDES = {"airline": 10, "retail": 10, "telecom": 20}
Script = dict[str, Any]


def script_of(task: Task) -> Script:
    replies: dict[str, list[Any]] = {"user": [{"content": "I need some help."}], "assistant": []}
    floor = "assistant"
    for action in task.actions:
        if action.requestor != floor:
            replies[floor].append({"content": "Over to you."})
            floor = action.requestor
        function = {"name": action.name, "arguments": json.dumps(action.arguments)}
        replies[floor].append({"tool_calls": [{"id": action.action_id, "type": "function", "function": function}]})
    if floor == "user":
        replies["user"].append({"content": "I have done that."})
    replies["assistant"].append({"content": " ".join(["All done.", *(task.criteria.communicate_info or [])])})
    replies["user"].append({"content": "###STOP###"})
    return {"task_id": task.id} | replies


def episode_of(domain: str, script: Script) -> tauboard.Episode:
    said = iter(script["user"])
    episode = tauboard.Episode(domain, script["task_id"], edition="2025", user=lambda *_: next(said))
    for reply in script["assistant"]:
        assert episode.messages
        assert episode.tools
        episode.step(reply)
    return episode


def in_gym(domain: str) -> Callable[[Script], float]:
    said: Iterator[Any] = iter(())
    environment = TauEnv(domain, edition="2025", user=lambda *_: next(said))

    def play(script: Script) -> float:
        nonlocal said
        said = iter(script["user"])
        environment.reset(options={"task": script["task_id"]})
        return sum(environment.step(reply)[1] for reply in script["assistant"])

    return play


def rate(play: Callable[[Script], float | None], scripts: list[Script]) -> float:
    assert all(play(script) == 1 for script in scripts), "a script failed"
    started, played = time.process_time(), 0
    while (seconds := time.process_time() - started) < 1:
        played += len([play(script) for script in scripts])
    return played / seconds


def references_rate(python: Path, environment: dict[str, str], domain: str, scripts: list[Script]) -> float:
    command = [python, Path(__file__).with_name("reference_gym.py"), domain]
    done = subprocess.run(command, env=environment, input=json.dumps(scripts), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return len(scripts) / float(done.stdout.splitlines()[-1])


def main(arguments: Sequence[str] = ()) -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--python", type=Path, help="one with another tau2 and gymnasium, in place of the wheel's")
    parser.add_argument("--alone", action="store_true", help="leave the reference out")
    options = parser.parse_args(arguments)
    python, environment = options.python, os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    if not python and not options.alone:
        tau2, environment = reference()
        python = tau2.with_name("python")
        subprocess.run([python, "-m", "pip", "install", "--quiet", "gymnasium"], check=True, capture_output=True)
    for domain in STRIDES:
        _measure(domain, python, environment)
    seconds = min(run([sys.executable, "-c", "import tauboard"]).seconds for _ in range(5))
    show("episodes: `import tauboard`, whole process", f"{seconds:.2f} s", "under 0.3 s", seconds < 0.3)


def _measure(domain: str, python: Path | None, environment: dict[str, str]) -> None:
    everything = [script_of(task) for task in tauboard.tasks(domain, edition="2025")]
    scripts = everything[:: STRIDES[domain]]
    theirs = python and references_rate(python, environment, domain, scripts)
    for name, play in (("Episode", lambda script: episode_of(domain, script).reward), ("Gymnasium", in_gym(domain))):
        what, ours = f"episodes: {domain}, {name}", rate(play, scripts)
        if theirs:
            measured = f"{ours:,.0f}/s, ref. {theirs:.2f}/s: {ours / theirs:,.0f}x"
            show(what, measured, f"{TIMES_FASTER:,}x", ours / theirs >= TIMES_FASTER)
        else:
            show(what, f"{ours:,.0f}/s")
    show(
        f"episodes: {domain}, Episode, all tasks", f"{rate(lambda s: episode_of(domain, s).reward, everything):,.0f}/s"
    )
    tracemalloc.start()
    alive = [episode_of(domain, script | {"assistant": script["assistant"][:-1]}) for script in everything]
    kilobytes = tracemalloc.get_traced_memory()[0] / len(alive) / 1000
    tracemalloc.stop()
    what = f"episodes: {domain}, one before its last step, with messages"
    show(what, f"{kilobytes:.0f} KB", f"under {KILOBYTES} KB", kilobytes < KILOBYTES)


if __name__ == "__main__":
    main(sys.argv[1:])
