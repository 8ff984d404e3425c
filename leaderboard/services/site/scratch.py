"""Working folders for bytes that have not been scrubbed, which must not outlive a process that is killed."""

import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

_PREFIX = ".tauboard-scratch-"
_LOCK = "lock"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private folder, by default in the home. Its lock, which ends with the process, says that it is in use."""
    parent = parent or settings.TAUBOARD_HOME
    delete_abandoned(parent)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as name, Path(name, "new").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Named only once it is held, so that no other process takes a new folder for an abandoned one.
        Path(lock.name).rename(Path(name, _LOCK))
        yield Path(name)


def delete_abandoned(parent: Path | None = None) -> None:
    """Deletes the folders of processes that died."""
    for path in (parent or settings.TAUBOARD_HOME).glob(f"{_PREFIX}*/{_LOCK}"):
        with suppress(OSError), path.open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(path.parent)
