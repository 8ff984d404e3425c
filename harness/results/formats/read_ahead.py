"""Decodes trials on a second core, in a child process, while this one replays them."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import BinaryIO, NoReturn

import msgspec

from harness.results.trajectory import Trajectory

#: With fewer, the child costs more than it saves.
FEWEST_TRIALS = 100
_SIZE_BYTES = 8


def read_ahead(read: Callable[[int], Trajectory], count: int) -> Iterator[Trajectory]:
    """`read(0)`, `read(1)` and so on, for a `read` that changes nothing, and that nobody else calls meanwhile.

    What the child does not deliver is read here, so any error is raised as it would be without one.
    """
    done = 0
    if count >= FEWEST_TRIALS and _has_a_core_to_fork_on():
        # The system may have no process or pipe to spare.
        with suppress(OSError, msgspec.DecodeError):
            for trajectory in _from_child(read, count):
                yield trajectory
                done += 1
    yield from map(read, range(done, count))


def _has_a_core_to_fork_on() -> bool:
    # A fork copies the locks that other threads hold, and none of the threads that would release them.
    return sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1 and threading.active_count() == 1


def _from_child(read: Callable[[int], Trajectory], count: int) -> Iterator[Trajectory]:
    decode = msgspec.msgpack.Decoder(Trajectory).decode
    ours, theirs = os.pipe()
    with os.fdopen(ours, "rb") as pipe:
        with os.fdopen(theirs, "wb") as childs_end:
            if not (child := os.fork()):
                pipe.close()
                _send(read, count, childs_end)
        try:
            while (size := int.from_bytes(pipe.read(_SIZE_BYTES), "little")) and len(sent := pipe.read(size)) == size:
                yield decode(sent)
        finally:
            # A caller that ignores SIGCHLD passes that on, and then the system clears the child away.
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _send(read: Callable[[int], Trajectory], count: int, pipe: BinaryIO) -> NoReturn:
    try:
        for index in range(count):
            packed = msgspec.msgpack.encode(read(index))
            pipe.writelines((len(packed).to_bytes(_SIZE_BYTES, "little"), packed))
            pipe.flush()
    finally:
        # With no traceback, and none of the parent's exit handlers.
        os._exit(0)
