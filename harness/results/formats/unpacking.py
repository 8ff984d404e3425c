"""Opens what is compressed or archived, within the limits on what one file may unpack to."""

import bz2
import errno
import gzip
import io
import lzma
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from pathlib import PurePosixPath
from typing import IO, Any, NamedTuple

import zstandard

from harness.results.formats import kinds
from harness.results.limits import (
    MAX_FILES,
    MAX_HELD_BYTES,
    MAX_UNPACKED_BYTES,
    LimitError,
    UnreadableError,
    too_much_at_once,
)

Opener = Callable[[], IO[bytes]]
_CHUNK = 1024**2
#: A smaller file is read whole, at one go.
SMALL_BYTES = 64 * _CHUNK
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True),
}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zstandard.ZstdError)


class Member(NamedTuple):
    """A file in a folder or an archive."""

    path: PurePosixPath
    #: None for a link or a device.
    open: Opener | None


class Budget:
    """What one file, with every archive inside it, may still unpack to."""

    def __init__(self, limit: int | None = None) -> None:
        # Apart, or a member of a compressed archive would count twice.
        self.loadable = self._copyable = limit or MAX_UNPACKED_BYTES
        self._files = 0

    def count_file(self) -> None:
        self._files += 1
        if self._files > MAX_FILES:
            raise LimitError(f"It has too many files: the limit is {MAX_FILES:,}.")

    def copy(self, source: IO[bytes], target: IO[bytes]) -> None:
        while chunk := source.read(_CHUNK):
            self._copyable -= len(chunk)
            if self._copyable < 0:
                raise _too_large()
            target.write(chunk)


class Content:
    """Reads a file's unpacked bytes each time that it is asked, and holds none. They count against the budget once."""

    def __init__(self, opener: Opener, budget: Budget) -> None:
        self._opener, self._budget = opener, budget
        self._counted = 0

    def __call__(self) -> bytes:
        if (whole := self.if_small()) is not None:
            return whole
        # Measured first, so that one past the limit is never held.
        if any(size > MAX_HELD_BYTES for size in accumulate(map(len, self.blocks()))):
            raise too_much_at_once()
        with _unpacked(self._opener) as stream:
            return stream.read(self._counted)

    def if_small(self) -> bytes | None:
        with _unpacked(self._opener) as stream:
            start = stream.read(min(SMALL_BYTES, self._counted + max(self._budget.loadable, 0) + 1))
        self._count(len(start))
        return start if len(start) < SMALL_BYTES else None

    def blocks(self) -> Iterator[bytes]:
        size = 0
        with _unpacked(self._opener) as stream:
            while block := stream.read(_CHUNK):
                self._count(size := size + len(block))
                yield block

    def _count(self, size: int) -> None:
        if size > self._counted:
            self._budget.loadable -= size - self._counted
            if self._budget.loadable < 0:
                raise _too_large()
            self._counted = size


def kind_of(opener: Opener) -> str:
    """What a file is, once it is decompressed."""
    with _unpacked(opener) as stream:
        return kinds.kind_of(stream.read(kinds.HEAD_BYTES))


@contextmanager
def archive(opener: Opener, kind: str, budget: Budget) -> Iterator[list[Member]]:
    """The members of a zip or tar, by name. Each can be opened, in any order, until the block ends."""
    with _seekable(opener, budget) as file, (_zip if kind == kinds.ZIP else _tar)(file, budget) as members:
        yield sorted(members, key=lambda member: member.path)


@contextmanager
def _zip(file: IO[bytes], budget: Budget) -> Iterator[list[Member]]:
    with zipfile.ZipFile(file) as opened:
        members = []
        for entry in opened.infolist():
            if entry.flag_bits & 1:
                raise UnreadableError("The zip is encrypted. Pack it again without a password.")
            if not entry.filename.endswith(("/", "\\")):
                budget.count_file()
                members.append(Member(PurePosixPath(entry.filename.replace("\\", "/")), partial(opened.open, entry)))
        yield members


@contextmanager
def _tar(file: IO[bytes], budget: Budget) -> Iterator[list[Member]]:
    with tarfile.open(fileobj=file, mode="r:") as opened:
        members = []
        for entry in opened:
            budget.count_file()
            if not entry.isdir():
                opener: Any = partial(opened.extractfile, entry) if entry.isreg() else None
                members.append(Member(PurePosixPath(entry.name), opener))
        yield members


@contextmanager
def _seekable(opener: Opener, budget: Budget) -> Iterator[IO[bytes]]:
    """The file itself if it lies uncompressed on disk. Otherwise a copy with no name, which no crash leaves behind."""
    with _unpacked(opener) as stream:
        if type(stream) is io.BufferedReader:
            yield stream
            return
        with tempfile.TemporaryFile() as copy:
            budget.copy(stream, copy)
            copy.seek(0)
            yield copy


@contextmanager
def _unpacked(opener: Opener) -> Iterator[IO[bytes]]:
    with readable(), opener() as file:
        head = file.peek(8)  # type: ignore[attr-defined]
        yield next((decompress(file) for magic, decompress in _DECOMPRESSORS.items() if head.startswith(magic)), file)


def _too_large() -> LimitError:
    return LimitError("It unpacks to more than the limit of 16 GiB.")


@contextmanager
def readable() -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise UnreadableError(f"The zip cannot be unpacked here ({error}). Pack it with Deflate or gzip.") from error
    except (*_DAMAGE, EOFError, ValueError, RecursionError) as error:
        raise UnreadableError(f"The archive is damaged or cut short ({error}).") from error
    except OSError as error:
        # A full disk is no fault of the file.
        if error.errno == errno.ENOSPC:
            raise
        raise UnreadableError(f"It cannot be read ({error.strerror or error}).") from error
