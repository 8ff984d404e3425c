"""`run_benchmark` beside `tau2 run`, both against the tape server, each as a whole process in a new home."""

import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import psutil

from benchmarks.measure import SHARED, TAUBOARD, reference, show, tape_server

SECONDS_BETWEEN_SAMPLES = 0.25
#: Calls in flight are averaged over the busiest stretch of this length.
STEADY_SECONDS = 10
MEGABYTES = 1500


class Case(NamedTuple):
    name: str
    tape: str
    latency: float
    flags: tuple[str, ...]
    #: None lets the run find its own.
    concurrency: int | None = 64
    provider: str = "openai"
    times_faster: int | None = None


TELECOM_TAPE, TEST_SPLIT = "telecom-gpt-4.1", ("--domain=telecom", "--task-split-name=test")
TELECOM = (*TEST_SPLIT, "--num-trials=2")
CASES = {
    "airline": Case("airline, 0.5 s a call", "airline-claude-sonnet-4-5", 0.5, ("--domain=airline",)),
    "telecom": Case("telecom, 0.5 s a call", TELECOM_TAPE, 0.5, TELECOM),
    "instant": Case("telecom, no latency", TELECOM_TAPE, 0, TELECOM, times_faster=8),
    "litellm": Case("the same, through LiteLLM to Anthropic's format", TELECOM_TAPE, 0, TELECOM, 64, "anthropic", 3),
    "crowd": Case("512 at once, 2 s a call", TELECOM_TAPE, 2, (*TEST_SPLIT, "--num-tasks=32", "--num-trials=16"), 512),
    "paced": Case("telecom, 0.5 s a call, no concurrency given", TELECOM_TAPE, 0.5, TELECOM, None),
}


class Measured(NamedTuple):
    seconds: float
    #: Of all the command's processes together, as is the peak of memory.
    cpu_seconds: float
    megabytes: float
    calls: int
    most_in_flight: int
    steady_in_flight: float


def main(arguments: Sequence[str] = ()) -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--tasks", type=int, metavar="N", help="play only the first N tasks")
    parser.add_argument("--steps", type=int, metavar="N", help="cut each trial off after N steps")
    parser.add_argument("--alone", action="store_true", help="leave out the reference, which takes minutes")
    parser.add_argument(
        "--tau2", type=Path, metavar="FILE", help="an installed `tau2` command, in place of the wheel's"
    )
    options = parser.parse_args(arguments)
    shorter = {"--num-tasks": options.tasks, "--max-steps": options.steps}
    for case in map(CASES.__getitem__, options.rows):
        case = case._replace(flags=(*case.flags, *(f"{flag}={value}" for flag, value in shorter.items() if value)))
        ours, longest = _play_ours(case)
        _report(case, ours, longest * case.latency)
        if not options.alone and case.concurrency == 64:
            # Whatever our transport, the reference plays the same tape in OpenAI's format.
            _compare(case, ours, _play_reference(Case("", case.tape, case.latency, case.flags), options.tau2))


def _report(case: Case, ours: Measured, waiting: float) -> None:
    name, took = f"Run {case.name}", f"{ours.seconds:.1f} s, {ours.calls:,} calls"
    if waiting and case.concurrency == 64:
        allowed = 1.15 * waiting + 2
        show(name, took, f"{allowed:.1f} s, of {waiting:.1f} s", ours.seconds <= allowed)
    else:
        show(name, took)
    show("  CPU; the most calls in flight", f"{ours.cpu_seconds:.1f} s; {ours.most_in_flight}")
    if case.concurrency and case.concurrency > 64:
        share = ours.steady_in_flight / case.concurrency
        show(f"  in flight, on average over {STEADY_SECONDS} s", f"{share:.0%}", "90%", share >= 0.9)
        show("  memory, in all", f"{ours.megabytes:,.0f} MB", f"under {MEGABYTES:,} MB", ours.megabytes < MEGABYTES)
    else:
        show("  memory, in all", f"{ours.megabytes:,.0f} MB")


def _compare(case: Case, ours: Measured, theirs: Measured) -> None:
    ratio, target = theirs.seconds / ours.seconds, case.times_faster
    show("  the reference", f"{theirs.seconds:.1f} s, {theirs.calls:,} calls")
    show("  its CPU; calls in flight", f"{theirs.cpu_seconds:.1f} s; {theirs.most_in_flight}")
    show("  its memory", f"{theirs.megabytes:,.0f} MB")
    show("  faster by", f"{ratio:.1f}x", f"{target}x" if target else "", ratio >= target if target else None)


def _play_ours(case: Case) -> tuple[Measured, int]:
    """Also gives the number of calls in the longest trial."""
    with tempfile.TemporaryDirectory() as home:
        environment, file = os.environ | {"TAUBOARD_HOME": home}, Path(home, "run.json")
        measured = _play(case, [*TAUBOARD, "run_benchmark", "--edition=2025"], environment, home)
        subprocess.run([*TAUBOARD, "export_results", "1", file], env=environment, check=True, capture_output=True)
        trials = json.loads(file.read_bytes())["simulations"]
    return measured, max(sum(bool(message.get("usage")) for message in trial["messages"]) for trial in trials)


@cache
def _play_reference(case: Case, tau2: Path | None) -> Measured:
    command, environment = (tau2, os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}) if tau2 else reference()
    with tempfile.TemporaryDirectory() as folder:
        return _play(case, [str(command), "run"], environment, folder)


def _play(case: Case, command: list[str], environment: Mapping[str, str], folder: str) -> Measured:
    command = [*command, *case.flags, *(f"--{role}-llm={case.provider}/{role}" for role in ("agent", "user"))]
    command += [f"--max-concurrency={case.concurrency}"] if case.concurrency else []
    log, provider = Path(folder, "output.log"), case.provider.upper()
    with _tape(case) as url, log.open("wb") as output:
        environment = {**environment, f"{provider}_API_BASE": f"{url}/v1", f"{provider}_API_KEY": "tape"}
        before, started, peak, in_flight = os.times(), time.perf_counter(), 0, []
        process = psutil.Popen(
            command, env=environment, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        code = None
        while code is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
            in_flight.append(_stats(url)["in_flight"])
            with suppress(psutil.TimeoutExpired):
                code = process.wait(SECONDS_BETWEEN_SAMPLES)
        seconds, after, stats = time.perf_counter() - started, os.times(), _stats(url)
    if code:
        raise SystemExit(f"{' '.join(command)} failed:\n{log.read_text()[-2000:]}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    width = round(STEADY_SECONDS / SECONDS_BETWEEN_SAMPLES)
    steady = max(fmean(in_flight[start : start + width]) for start in range(max(len(in_flight) - width, 0) + 1))
    return Measured(seconds, cpu, peak / 1024**2, stats["calls"], stats["most_in_flight"], steady)


def _stats(url: str) -> dict[str, int]:
    with urllib.request.urlopen(f"{url}/stats") as response:
        return dict(json.load(response))


def _tape(case: Case) -> AbstractContextManager[str]:
    server = [SHARED / "tools" / "tape_server.py"] if case.provider == "openai" else ["-mbenchmarks.anthropic_tape"]
    return tape_server(server, case.tape, case.latency)


if __name__ == "__main__":
    main(sys.argv[1:])
