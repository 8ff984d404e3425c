"""`run_benchmark` beside `tau2 run`, both against the tape server, and trials a second with one worker and with two.

The reference takes minutes. `--tasks N` plays only the first N tasks, and `--alone` leaves the reference out.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from argparse import ArgumentParser
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.measure import SHARED, TAUBOARD, reference, show

CONCURRENCY = 64
MEGABYTES = 600


class Case(NamedTuple):
    name: str
    tape: str
    latency: float
    flags: tuple[str, ...]
    times_faster: int


AIRLINE = ("--domain=airline",)
TELECOM = ("--domain=telecom", "--task-split-name=test", "--num-trials=2")
CASES = [
    Case("airline, 0.5 s a call", "airline-claude-sonnet-4-5", 0.5, AIRLINE, 5),
    Case("telecom, 0.5 s a call", "telecom-gpt-4.1", 0.5, TELECOM, 4),
    Case("telecom, no latency", "telecom-gpt-4.1", 0, TELECOM, 3),
]


class Measured(NamedTuple):
    seconds: float
    #: The peak, over all of the command's processes together.
    megabytes: float
    calls: int
    most_in_flight: int


def main(arguments: Sequence[str] = ()) -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, metavar="N")
    parser.add_argument("--alone", action="store_true")
    options = parser.parse_args(arguments)
    fewer = [f"--num-tasks={options.tasks}"] if options.tasks else []
    for case in CASES:
        case = case._replace(flags=(*case.flags, *fewer))
        ours = _play(case, [*TAUBOARD, "run_benchmark", "--edition=2025"], os.environ)
        _report(case, ours, None if options.alone else _play_reference(case))
    _scale(fewer)


def _report(case: Case, ours: Measured, theirs: Measured | None) -> None:
    show(f"Run {case.name}", f"{ours.seconds:.1f} s, {ours.calls:,} calls")
    if theirs:
        ratio = theirs.seconds / ours.seconds
        show("  the reference", f"{theirs.seconds:.1f} s, {theirs.calls:,} calls")
        show("  its memory, and calls in flight", f"{theirs.megabytes:,.0f} MB, {theirs.most_in_flight}")
        show("  faster by", f"{ratio:.1f}x", f"{case.times_faster}x", ratio >= case.times_faster)
    if case.tape.startswith("airline"):
        show("  memory, in all", f"{ours.megabytes:,.0f} MB", f"under {MEGABYTES} MB", ours.megabytes < MEGABYTES)
    elif case.latency:
        show("  calls in flight", str(ours.most_in_flight), str(CONCURRENCY), ours.most_in_flight == CONCURRENCY)


def _play_reference(case: Case) -> Measured:
    tau2, environment = reference()
    return _play(case, [str(tau2), "run"], environment)


def _scale(fewer: list[str]) -> None:
    """On workers that are already up, and have already loaded LiteLLM."""
    case = CASES[2]
    for count in (1, 2):
        with _tape(case) as url, tempfile.TemporaryDirectory() as home, ExitStack() as stack:
            environment = _environment(os.environ, url, home)
            subprocess.run([*TAUBOARD, "migrate"], env=environment, check=True, capture_output=True)
            for _ in range(count):
                stack.enter_context(_running([*TAUBOARD, "worker", "--queue=models"], environment))
            _await_worker(environment)
            command = [*TAUBOARD, "run_benchmark", *_flags(case), *fewer]
            _timed([*command, "--num-tasks=8", "--max-steps=2"], environment, home)
            seconds, _ = _timed([*command, f"--save-to={home}/run.json"], environment, home)
            trials = len(json.loads(Path(home, "run.json").read_bytes())["simulations"])
            show(f"Trials a second, {count} worker{'s' * (count > 1)} ({case.name})", f"{trials / seconds:.1f}")


def _await_worker(environment: Mapping[str, str]) -> None:
    code = "import time; from leaderboard.services.jobs import workers as w\nwhile not w.live_queues(): time.sleep(0.1)"
    subprocess.run([*TAUBOARD, "shell", "-c", code], env=environment, check=True, capture_output=True, timeout=120)


def _play(case: Case, command: list[str], environment: Mapping[str, str]) -> Measured:
    with _tape(case) as url, tempfile.TemporaryDirectory() as home:
        seconds, megabytes = _timed([*command, *_flags(case)], _environment(environment, url, home), home)
        with urllib.request.urlopen(f"{url}/stats") as response:
            stats = json.load(response)
    return Measured(seconds, megabytes, stats["calls"], stats["most_in_flight"])


def _flags(case: Case) -> list[str]:
    return [*case.flags, "--agent-llm=openai/agent", "--user-llm=openai/user", f"--max-concurrency={CONCURRENCY}"]


def _environment(base: Mapping[str, str], url: str, home: str) -> dict[str, str]:
    return {**base, "OPENAI_API_BASE": f"{url}/v1", "OPENAI_API_KEY": "tape", "TAUBOARD_HOME": home}


def _timed(command: list[str], environment: Mapping[str, str], folder: str) -> tuple[float, float]:
    log, started, peak = Path(folder, "output.log"), time.perf_counter(), 0
    with log.open("wb") as output:
        process = psutil.Popen(
            command, env=environment, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        code = None
        while code is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
            with suppress(psutil.TimeoutExpired):
                code = process.wait(0.25)
    if code:
        raise SystemExit(f"{' '.join(command)} failed:\n{log.read_text()[-2000:]}")
    return time.perf_counter() - started, peak / 1024**2


@contextmanager
def _tape(case: Case) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = [
        sys.executable,
        str(SHARED / "tools" / "tape_server.py"),
        str(SHARED / "results" / f"{case.tape}.json.gz"),
    ]
    with _running([*server, f"--port={port}", f"--latency={case.latency}"], os.environ):
        time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"


@contextmanager
def _running(command: list[str], environment: Mapping[str, str]) -> Iterator[None]:
    """From its first line of output."""
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            process.stdout.readline()
            yield
        finally:
            process.terminate()


if __name__ == "__main__":
    main(sys.argv[1:])
