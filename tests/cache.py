"""Keeps what is slow to build from one run of the tests to the next, named by the content that it is built from."""

import fcntl
import hashlib
import shutil
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from domains import data

ROOT = Path(__file__).parents[1]
FOLDER = data.cache_dir() / "tests"
SECONDS_KEPT_UNUSED = 24 * 3600


def fingerprint(*patterns, also=()):
    """A hash of the project's files that match the patterns, and of any other values."""
    digest = hashlib.sha256(repr(also).encode())
    for pattern in patterns:
        for path in sorted(ROOT.glob(pattern)):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(bytes(path.relative_to(ROOT)) + b"\0" + path.read_bytes())
    return digest.hexdigest()[:16]


@contextmanager
def locked(name):
    """Lets one process at a time work in the named folder, and gives that folder."""
    folder = FOLDER / name
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


def built_once(name, build):
    """Gives a folder that `build(folder)` has filled, now or earlier. Others share it, so only read it."""
    with locked(name) as folder:
        if not (folder / "built").exists():
            _forget_unused()
            shutil.rmtree(folder / "draft", ignore_errors=True)
            (folder / "draft").mkdir()
            build(folder / "draft")
            (folder / "draft").rename(folder / "built")
    return folder / "built"


def _forget_unused():
    for lock in FOLDER.glob("*/lock"):
        with suppress(FileNotFoundError):
            if time.time() - lock.stat().st_mtime > SECONDS_KEPT_UNUSED:
                shutil.rmtree(lock.parent)
