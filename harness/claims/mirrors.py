"""Reads files from a copy of the official leaderboard, at an address or in a folder, and from nowhere outside it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from http.client import HTTPResponse
from pathlib import Path
from typing import NamedTuple

from domains import web
from harness.claims.locations import OFFICIAL, Location, address_of
from harness.claims.manifest import MANIFEST
from harness.results.formats.containers import SUBMISSION
from harness.results.limits import LimitError, UnreadableError

_ATTEMPTS = 3
#: Given each number of bytes as they arrive. It may raise, to stop the transfer.
OnBytes = Callable[[int], None]


class TransferError(UnreadableError):
    """A file could not be had, which says nothing of what it holds."""


class RemoteFile(NamedTuple):
    size: int | None = None
    #: It changes when the file does. Empty where the server does not say.
    version: str = ""

    @property
    def stamp(self) -> str:
        return "" if self == RemoteFile() else f"{self.size} {self.version}"[:200]


class FolderMirror:
    #: What a claim links to. The operator's folders are not for the public.
    public_address = OFFICIAL

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    def describe(self, location: Location) -> RemoteFile:
        with _as_transfer(location):
            found = self._path(location).stat()
        return RemoteFile(found.st_size, str(found.st_mtime_ns))

    def read(self, location: Location, most: int) -> bytes:
        with _as_transfer(location), self._path(location).open("rb") as source:
            return _at_most([source.read(most + 1)], most)

    def fetch(self, location: Location, target: Path, on_bytes: OnBytes) -> None:
        """Links to the file, and copies nothing."""
        with _as_transfer(location):
            target.unlink(missing_ok=True)
            target.symlink_to(self._path(location))
            on_bytes(target.stat().st_size)

    def names_in(self, location: Location) -> list[str]:
        return sorted(file.stem for file in self.folder.joinpath(*location).glob("[!.]*.json"))

    def _path(self, location: Location) -> Path:
        places = [self.folder.joinpath(*location)]
        if location[1:] == (SUBMISSION,):
            # A flat copy, as `import_claims` also reads.
            places += [self.folder / within / f"{location[0]}.json" for within in ("", "submissions")]
        path = next(filter(Path.exists, places), places[0]).resolve(strict=True)
        if not path.is_relative_to(self.folder):
            raise OSError("it is a link that leads out of the folder")
        if not path.is_file():
            raise OSError("it is not a file")
        return path


class WebMirror:
    def __init__(self, base: str) -> None:
        self.public_address = base

    def describe(self, location: Location) -> RemoteFile:
        with _as_transfer(location):
            try:
                with self._open(location, "HEAD") as response:
                    return _described(response)
            except web.StatusError as error:
                if error.status not in (405, 501):
                    raise
                return RemoteFile()

    def read(self, location: Location, most: int) -> bytes:
        with _as_transfer(location), self._open(location) as response:
            return _at_most(web.chunks(response), most)

    def fetch(self, location: Location, target: Path, on_bytes: OnBytes) -> None:
        """Goes on from what an earlier call left beside `target`, if the server still has that version."""
        if target.exists():
            on_bytes(target.stat().st_size)
            return
        part, counted = target.with_name(f".{target.name}.part"), 0

        def reached(position: int) -> None:
            nonlocal counted
            on_bytes(position - counted)
            counted = position

        with _as_transfer(location):
            for attempts_left in reversed(range(_ATTEMPTS)):
                try:
                    self._continue(location, part, reached)
                    break
                except OSError as error:
                    status = error.status if isinstance(error, web.StatusError) else None
                    if not attempts_left or (status and status < 500 and status != 416):
                        raise
                    if status == 416:
                        part.unlink(missing_ok=True)
            part.rename(target)

    def names_in(self, location: Location) -> list[str]:
        """None, since a server lists no folder."""
        return []

    def _continue(self, location: Location, part: Path, reached: OnBytes) -> None:
        version, headers = part.with_suffix(".version"), {}
        held = part.stat().st_size if part.exists() else 0
        if held and version.exists() and (known := version.read_text(encoding="utf-8")):
            headers = {"Range": f"bytes={held}-", "If-Range": known}
        with (
            self._open(location, headers=headers) as response,
            part.open("ab" if response.status == 206 else "wb") as copy,
        ):
            version.write_text(_described(response).version, encoding="utf-8")
            for chunk in web.chunks(response):
                copy.write(chunk)
                reached(copy.tell())

    def _open(
        self, location: Location, method: str = "GET", headers: dict[str, str] | None = None
    ) -> AbstractContextManager[HTTPResponse]:
        base = self.public_address
        return web.opened(address_of(location, base), method=method, headers=headers, within=base)


Mirror = FolderMirror | WebMirror


def mirror_at(source: str) -> Mirror:
    """`source` holds manifest.json, or is that file. Raises `UnreadableError`."""
    if not source.lower().startswith(("http://", "https://")):
        path = Path(source)
        return FolderMirror(path.parent if path.name == MANIFEST else path)
    if set("?#") & set(source) or "@" in source.split("/")[2]:
        raise UnreadableError("Give an address with no password or query, since public claims will link to it.")
    return WebMirror(source.removesuffix(f"/{MANIFEST}").rstrip("/") + "/")


def _described(response: HTTPResponse) -> RemoteFile:
    headers = response.headers
    length = headers.get("Content-Length", "")
    return RemoteFile(int(length) if length.isdecimal() else None, headers["ETag"] or headers["Last-Modified"] or "")


def _at_most(chunks: Iterable[bytes], most: int) -> bytes:
    content = bytearray()
    for chunk in chunks:
        content += chunk
        if len(content) > most:
            raise LimitError(f"It is larger than the limit of {most:,} bytes.")
    return bytes(content)


@contextmanager
def _as_transfer(location: Location) -> Iterator[None]:
    try:
        yield
    # A loop of links is a RuntimeError.
    except (OSError, ValueError, RuntimeError) as error:
        raise TransferError(f"{location[-1]} cannot be had ({getattr(error, 'strerror', None) or error}).") from error
