"""`tauboard verify` on 388 banking trials beside the reference's evaluator, both with their start-up."""

import gzip
import json
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, cycle
from pathlib import Path
from typing import Any

import tauboard
from benchmarks.inputs import renumbered
from benchmarks.measure import ROOT, SHARED, TAUBOARD, run, show
from domains import data, registry
from domains.bridge import VARIABLE
from domains.environment import Environment

TRIALS, SEARCHES, TARGET = 388, 5, 5


def _with_searches(content: dict[str, Any]) -> dict[str, Any]:
    """Each trial first makes searches of its own, as real ones do. Only Tauboard repeats them."""
    domain = registry.get("banking_knowledge").with_retrieval(content["info"]["retrieval_config"], {})
    world = Environment.for_task(domain, next(iter(domain.tasks.values())))
    words = cycle(" ".join(str(task.user_scenario) for task in domain.tasks.values()).split())
    for simulation in content["simulations"]:
        for number in range(SEARCHES):
            query = {"query": " ".join(next(words) for _ in range(7))}
            call = {"id": f"{simulation['id']}-{number}", "name": "KB_search", "arguments": query}
            output = world.fork().call("assistant", "KB_search", query).output
            result = {"role": "tool", "id": call["id"], "content": output}
            simulation["messages"][2:2] = [{"role": "assistant", "tool_calls": [call]}, result]
        for turn, message in enumerate(simulation["messages"]):
            message["turn_idx"] = turn
    return content


def main(trials: int) -> None:
    if not registry.editions("banking_knowledge"):
        print(f"Left out: {VARIABLE} names no installation that has banking_knowledge.")
        return
    content = json.loads(gzip.decompress((SHARED / "vectors/banking.json.gz").read_bytes()))
    numbers: defaultdict[str, Iterator[int]] = defaultdict(count)
    repeated = renumbered(content["simulations"], trials)
    content["simulations"] = [each | {"trial": next(numbers[each["task_id"]])} for each in repeated]
    offline = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_OFFLINE_MODE": "true"}
    offline["PYTHONPYCACHEPREFIX"] = str(data.cache_dir() / "bridge/compiled")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.json")
        for what, build in (("as scripted", dict), (f"{SEARCHES} searches each", _with_searches)):
            path.write_text(json.dumps(build(content), indent=2))
            mine = run([*TAUBOARD, "verify", path])
            theirs = run([os.environ[VARIABLE], ROOT / "benchmarks/reference_banking.py", path], offline, Path(folder))
            assert theirs.code == 0, "the reference failed"
            # Repeated trials make it doubtful, so the exit code does not tell.
            assert tauboard.verify(path)[0]["status"] in ("nonstandard", "doubtful"), "it did not replay"
            ratio = theirs.seconds / mine.seconds
            measured = f"{mine.seconds:.1f} s, ref. {theirs.seconds:.0f} s: {ratio:.1f}x"
            show(f"bridge: banking, {trials} trials, {what}", measured, f"{TARGET}x", ratio >= TARGET)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else TRIALS)
