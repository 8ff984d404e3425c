"""Finds the JSON documents in a file, a gzip, a zip or a folder."""

import gzip
import lzma
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from harness.results.limits import MAX_FILES, MAX_UNPACKED_BYTES, LimitError, UnreadableError, check_count

Loader = Callable[[], bytes]
Opener = Callable[[], IO[bytes]]
SUBMISSION = "submission.json"
_CHUNK = 1024**2
_READ_ONCE = 32 * _CHUNK


class Document(NamedTuple):
    name: str
    load: Loader
    #: The files of `simulations/` by name, for a run in the folder form.
    parts: Sequence[tuple[str, Loader]]


def documents(path: Path, name: str) -> Iterator[Document]:
    """Each JSON document in a file, archive or folder. One can be loaded until the next is asked for."""
    with _readable():
        if path.is_dir():
            yield from _folder(path, name)
        elif _is_zip(path):
            with _archive(path) as members:
                yield from _group(members, lambda member: f"{name}/{member}", _Budget())
        else:
            budget = _Budget()
            parts = sorted(path.parent.glob("simulations/*")) if path.name.startswith("results") else []
            loaders = [(part.name, partial(budget.load, _opener(part))) for part in parts if _is_json(part.name)]
            yield Document(name, partial(budget.load, _opener(path)), loaders)


def as_text(name: str) -> str:
    """A file's name as text that can be printed and stored, though it may hold bytes that are not UTF-8."""
    return name.encode(errors="replace").decode()


def submission_of(path: Path) -> bytes | None:
    """The official submission.json that a zip or folder holds beside its runs."""
    with _readable():
        if path.is_dir():
            return _Budget().load(_opener(path / SUBMISSION)) if (path / SUBMISSION).is_file() else None
        if not _is_zip(path):
            return None
        with _archive(path) as members:
            found = [member for member in members if member.name == SUBMISSION and _is_json(str(member))]
            return _Budget().load(members[found[0]]) if found else None


def unpacks_beyond(path: Path, limit: int) -> bool:
    """Whether a file unpacks to more than the limit. It is unpacked that far, since stated sizes may be false."""
    budget = _Budget(limit)
    try:
        if _is_zip(path):
            with _readable(), _archive(path) as members:
                for member in filter(_is_json, map(str, members)):
                    budget.load(members[PurePosixPath(member)])
        else:
            budget.load(_opener(path))
    except UnreadableError as error:
        return isinstance(error, LimitError)
    return False


def _folder(path: Path, name: str) -> Iterator[Document]:
    files = {PurePosixPath(file.relative_to(path).as_posix()): file for file in sorted(path.rglob("*"))}
    members = {member: _opener(file) for member, file in files.items() if file.is_file()}
    yield from _group(members, lambda member: as_text(str(Path(name, member))), None)
    for member in members:
        if member.suffix.lower() == ".zip" and not member.name.startswith("."):
            label = as_text(str(Path(name, member)))
            try:
                yield from documents(files[member], label)
            except UnreadableError as error:
                yield Document(label, partial(_refuse, error), [])


def _refuse(error: UnreadableError) -> bytes:
    """Stands for a zip that cannot be opened, which must not cost the rest of its folder."""
    raise error


def _group(
    members: dict[PurePosixPath, Opener], label: Callable[[PurePosixPath], str], shared: "_Budget | None"
) -> Iterator[Document]:
    wanted = [member for member in members if _is_json(str(member)) and member.name != SUBMISSION]
    parts = defaultdict(list)
    for member in wanted:
        if member.parent.name == "simulations":
            parts[member.parent.parent].append(member)
    headers = {member.parent: member for member in wanted if member.parent in parts and _is_header(member)}
    for member in wanted:
        if headers.get(member.parent.parent) and member.parent.name == "simulations":
            continue
        budget = shared or _Budget()
        own = parts[member.parent] if headers.get(member.parent) == member else []
        loaders = [(part.name, partial(budget.load, members[part])) for part in own]
        yield Document(label(member), partial(budget.load, members[member]), loaders)


@contextmanager
def _archive(path: Path) -> Iterator[dict[PurePosixPath, Opener]]:
    with zipfile.ZipFile(path) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        check_count(len(entries), MAX_FILES, "files")
        if sum(entry.file_size for entry in entries if _is_json(entry.filename)) > MAX_UNPACKED_BYTES:
            raise _too_large()
        if any(entry.flag_bits & 1 for entry in entries):
            raise UnreadableError("The zip is encrypted. Pack it again without a password.")
        names = {PurePosixPath(entry.filename.replace("\\", "/")): entry for entry in entries}
        yield {member: partial(archive.open, names[member]) for member in sorted(names)}


class _Budget:
    """How many more bytes may be unpacked."""

    def __init__(self, limit: int | None = None) -> None:
        self._left = limit or MAX_UNPACKED_BYTES

    def load(self, opener: Opener) -> bytes:
        # Large input is measured first and read again, so that a file past the limit is refused without being held.
        with _unpacked(opener) as stream:
            start = stream.read(_READ_ONCE)
            size = len(start)
            while size <= self._left and (chunk := stream.read(_CHUNK)):
                size += len(chunk)
        self._left -= size
        if self._left < 0:
            raise _too_large()
        if size == len(start):
            return start
        del start
        with _unpacked(opener) as stream:
            return stream.read(size)


@contextmanager
def _unpacked(opener: Opener) -> Iterator[IO[bytes] | gzip.GzipFile]:
    with _readable(), opener() as file:
        yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file  # type: ignore[attr-defined]


def _opener(path: Path) -> Opener:
    def open_file() -> IO[bytes]:
        if path.stat().st_size > MAX_UNPACKED_BYTES:
            raise _too_large()
        return path.open("rb")

    return open_file


def _is_zip(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def _is_json(name: str) -> bool:
    """Whether a name is a JSON file's, and not litter that macOS or Windows added."""
    parts = name.replace("\\", "/").split("/")
    hidden = any(part == "__MACOSX" or (part.startswith(".") and part not in (".", "..")) for part in parts)
    return not hidden and name.lower().endswith((".json", ".json.gz"))


def _is_header(member: PurePosixPath) -> bool:
    return member.name.lower() in ("results.json", "results.json.gz")


def _too_large() -> LimitError:
    return LimitError("It unpacks to more than the limit of 1 GiB.")


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise UnreadableError(f"The zip cannot be unpacked here ({error}). Pack it with Deflate or gzip.") from error
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError, ValueError) as error:
        raise UnreadableError(f"The archive is damaged or cut short ({error}).") from error
    except OSError as error:
        raise UnreadableError(f"It cannot be read ({error.strerror or error}).") from error
