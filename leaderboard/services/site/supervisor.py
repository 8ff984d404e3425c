"""Runs child processes, starts any that dies again, and stops them all together."""

import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from types import TracebackType
from typing import Self

import leaderboard

log = logging.getLogger(__name__)
#: Work in hand is leased and saved as it goes, so nothing is lost by not waiting for it.
SECONDS_TO_STOP = 3
SECONDS_BETWEEN_STARTS = 2
_PARENT = "TAUBOARD_PARENT"


def tied_to_this_process() -> dict[str, str]:
    """The variables for children that must not outlive this process, even if it is killed."""
    return {_PARENT: str(os.getpid())}


def end_with_parent() -> None:
    """In a child that was tied to its parent, stops this process as the parent would have, once that is gone."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(SECONDS_TO_STOP)
        os.kill(os.getpid(), signal.SIGKILL)

    if parent := os.environ.pop(_PARENT, ""):
        threading.Thread(target=watch, args=[int(parent)], name="parent", daemon=True).start()


class Supervisor:
    def __init__(
        self, commands: Sequence[list[str]], *, pass_fds: tuple[int, ...] = (), variables: dict[str, str] | None = None
    ) -> None:
        self._variables = variables or {}
        self._commands = list(commands)
        self._pass_fds = pass_fds
        self._children: list[tuple[subprocess.Popen[bytes], float]] = []

    def __enter__(self) -> Self:
        # A shell starts background jobs with Ctrl-C ignored, so that is set too.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.default_int_handler)
        self._children = [self._start(index) for index in range(len(self._commands))]
        return self

    def revive(self) -> None:
        for index, (child, started) in enumerate(self._children):
            if child.poll() is not None and time.monotonic() - started > SECONDS_BETWEEN_STARTS:
                log.warning("Process %s ended with code %s, and is started again.", child.pid, child.returncode)
                self._children[index] = self._start(index)

    def watch(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Returns on Ctrl-C or SIGTERM."""
        try:
            while True:
                time.sleep(0.2)
                self.revive()
                meanwhile()
        except KeyboardInterrupt:
            pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        for child, _ in self._children:
            child.terminate()
        deadline = time.monotonic() + SECONDS_TO_STOP
        for child, _ in self._children:
            try:
                child.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()

    def _start(self, index: int) -> tuple[subprocess.Popen[bytes], float]:
        # The project may be a plain checkout, and the working folder may hold a package of the same name.
        root = str(Path(leaderboard.__file__).parents[1])
        path = os.pathsep.join(filter(None, [root, os.environ.get("PYTHONPATH")]))
        environment = os.environ | self._variables | {"PYTHONPATH": path, "PYTHONSAFEPATH": "1", "C_FORCE_ROOT": "1"}
        child = subprocess.Popen(
            self._commands[index],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=self._pass_fds if index == 0 else (),
        )
        return child, time.monotonic()
