"""What the benchmarks share: timing, the reference, and the form of a printed figure."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from domains import data

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
TAUBOARD = [sys.executable, str(ROOT / "manage.py")]


class Usage(NamedTuple):
    seconds: float
    #: The peak of the largest single process.
    megabytes: float
    code: int


def run(command: Sequence[object], environment: Mapping[str, str] | None = None, cwd: Path | None = None) -> Usage:
    """Times a whole process, with its output discarded."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [str(part) for part in command],
        env=environment,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Usage(time.perf_counter() - started, usage.ru_maxrss / 1024, process.returncode)


def percentile(action: Callable[[], object], share: float, repeats: int) -> float:
    """In milliseconds."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append((time.perf_counter() - started) * 1000)
    return sorted(times)[min(int(share * repeats), repeats - 1)]


def show(what: str, measured: str, target: str = "", met: bool | None = None) -> None:
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"{what:<58} {measured:>30}  {target:<22} {verdict}".rstrip(), flush=True)


@contextmanager
def tape_server(program: Sequence[object], tape: str, latency: float) -> Iterator[str]:
    """Plays a real results file back as a provider, and gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = [SHARED / "results" / f"{tape}.json.gz", f"--port={port}", f"--latency={latency}"]
    with subprocess.Popen([sys.executable, *map(str, [*program, *flags])], cwd=ROOT, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            # It prints a line once it listens.
            process.stdout.readline()
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def reference() -> tuple[Path, dict[str, str]]:
    """The `tau2` command of the reference, installed in a venv of its own, and the environment that it needs."""
    venv = data.cache_dir() / "reference"
    if not (venv / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run(
            [venv / "bin" / "pip", "install", "--quiet", data.WHEEL_REQUIREMENT], check=True, capture_output=True
        )
        (venv / "installed").touch()
    offline = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_OFFLINE_MODE": "true"}
    folder = next(venv.glob("lib/*/site-packages/tau2/data"))
    return venv / "bin" / "tau2", os.environ | offline | {"TAU2_DATA_DIR": str(folder)}
