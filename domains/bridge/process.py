"""The child process: started when it is first needed, kept within its limits, and started again after a failure."""

import atexit
import os
import selectors
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from domains import data
from domains.bridge import VARIABLE, BridgeError
from domains.bridge.protocol import Envelope

T = TypeVar("T")
CALL_SECONDS = 60
#: For a request that may have to import tau2 or build a world.
LOAD_SECONDS = 300
MEMORY_BYTES = 4 * 1024**3
MAX_ANSWER_BYTES = 128 * 1024**2
#: All that the child gets of this process's environment.
_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TAU2_DATA_DIR")
_START = "import runpy, sys; sys.path.append(sys.argv.pop()); runpy.run_module('child', run_name='__main__')"


class Child:
    """Any thread may ask it. It keeps no state that it cannot be told again, so a failure costs only one request."""

    def __init__(
        self, python: str, variables: Mapping[str, str] | None = None, load_seconds: int = LOAD_SECONDS
    ) -> None:
        self.python, self._variables, self._load_seconds = python, dict(variables or {}), load_seconds
        self._forget()
        atexit.register(self.stop)
        os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        """A forked process must not share its parent's child."""
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._worlds: set[bytes] = set()

    def ask(self, kind: type[T], op: str, **arguments: Any) -> T:
        return decoded(self.exchange({"op": op, **arguments}), kind)[0]

    def exchange(self, request: dict[str, Any]) -> bytes:
        """The answer's line. Raises `BridgeError`."""
        world = msgspec.json.encode(request.get("world"))
        with self._lock:
            limit = CALL_SECONDS if "world" in request and world in self._worlds else self._load_seconds
            try:
                line = self._exchange(msgspec.json.encode(request | {"limit": limit}) + b"\n", limit)
            except BaseException:
                # An answer that came later would be taken for the next request's.
                self.stop()
                raise
            self._worlds.add(world)
            return line

    def stop(self) -> None:
        process, self._process, self._worlds = self._process, None, set()
        if process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            with suppress(OSError), process:
                pass
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _exchange(self, line: bytes, limit: int) -> bytes:
        if self._process and self._process.poll() is not None:
            self.stop()
        process = self._process or self._start()
        assert process.stdin
        assert process.stdout
        deadline, answer = time.monotonic() + limit, bytearray()
        with suppress(BrokenPipeError):
            process.stdin.write(line)
            process.stdin.flush()
        with selectors.PollSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ)
            while not answer.endswith(b"\n"):
                if not selector.select(deadline - time.monotonic()):
                    raise BridgeError(f"The tau2 installation gave no answer in {limit} seconds, and was stopped.")
                if not (piece := os.read(process.stdout.fileno(), 1 << 16)):
                    raise BridgeError(f"The tau2 installation crashed. {self._last_words()}".strip())
                answer += piece
                if len(answer) > MAX_ANSWER_BYTES:
                    raise BridgeError(f"The tau2 installation's answer passed {MAX_ANSWER_BYTES >> 20} MiB.")
        return bytes(answer)

    def _start(self) -> subprocess.Popen[bytes]:
        self._scratch = Path(tempfile.mkdtemp(prefix="tauboard-tau2-"))
        # Compiled modules and embeddings are kept here, so that nothing is written to the installation.
        folder = data.cache_dir().absolute() / "bridge"
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | self._variables
        environment |= {"TMPDIR": str(self._scratch), "PYTHONPYCACHEPREFIX": str(folder / "compiled")}
        environment |= {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "OPENBLAS_NUM_THREADS": "1"}
        if "TAU2_DATA_DIR" in environment:
            environment["TAU2_DATA_DIR"] = str(Path(environment["TAU2_DATA_DIR"]).absolute())
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        try:
            with (self._scratch / "log").open("wb") as log:
                self._process = subprocess.Popen(
                    [self.python, "-c", _START, str(MEMORY_BYTES), str(Path(__file__).parent)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=environment,
                    cwd=folder if os.access(folder, os.W_OK) else self._scratch,
                    start_new_session=True,
                )
        except OSError as error:
            shutil.rmtree(self._scratch, ignore_errors=True)
            raise BridgeError(f"{VARIABLE} names no Python that can be run ({error.strerror}).") from error
        return self._process

    def _last_words(self) -> str:
        with (self._scratch / "log").open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 300))
            return log.read().decode(errors="replace").strip().rpartition("\n")[2]


def decoded(line: bytes | msgspec.Raw, kind: type[T]) -> tuple[T, float]:
    """An answer's value, and the seconds that it took."""
    try:
        envelope = msgspec.json.decode(line, type=Envelope)
        if envelope.failure:
            reason = " ".join(envelope.failure.replace("\\n", " ").split()).rstrip(".")
            raise BridgeError(f"The tau2 installation failed: {reason}.")
        return msgspec.json.decode(envelope.value, type=kind), envelope.seconds
    except (msgspec.DecodeError, RecursionError) as error:
        raise BridgeError(f"The tau2 installation's answer is not in a form that Tauboard knows: {error}.") from error
