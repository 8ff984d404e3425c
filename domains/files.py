"""Writes a file so that it appears whole or not at all."""

import gzip
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path, drafts: Path | None = None) -> Iterator[BinaryIO]:
    """Gives a draft that takes the place of `path`, with its permissions, if the block ends without an error.

    A link is followed. A pipe or a device, such as /dev/stdout, is written to directly. The draft lies beside the
    file, or in the folder `drafts`, which must be on the same disk.
    """
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    draft = (drafts or target.parent) / f".tauboard-{os.urandom(8).hex()}.partial"
    try:
        with draft.open("xb") as file:
            if target.exists():
                # A rename would go over a file that its owner has protected.
                os.close(os.open(target, os.O_WRONLY))
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, pieces: Iterable[bytes]) -> None:
    """Replaces the file with these pieces, gzipped if its name ends in .gz."""
    with (
        replacing(path) as draft,
        gzip.GzipFile(path, "wb", fileobj=draft) if path.suffix == ".gz" else nullcontext(draft) as target,
    ):
        target.writelines(pieces)
