"""Reads files from a copy of the official leaderboard, at an address or in a folder, and from nowhere outside it."""

import ssl
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPException, HTTPMessage, HTTPResponse
from pathlib import Path
from typing import IO, NamedTuple
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit

from harness.claims.locations import OFFICIAL, Location, address_of
from harness.claims.manifest import MANIFEST
from harness.results.formats.containers import SUBMISSION
from harness.results.limits import LimitError, UnreadableError

SECONDS_OF_SILENCE = 60
_CHUNK = 2**18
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
            return _at_most(source, most)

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
        # One context for all requests, as making one reads every certificate.
        https = urllib.request.HTTPSHandler(context=ssl.create_default_context())
        self._opener = urllib.request.build_opener(https, _RedirectsWithin(base))

    def describe(self, location: Location) -> RemoteFile:
        with _as_transfer(location):
            try:
                with self._open(location, "HEAD") as response:
                    return _described(response)
            except HTTPError as error:
                if error.code not in (405, 501):
                    raise
                error.close()
                return RemoteFile()

    def read(self, location: Location, most: int) -> bytes:
        with _as_transfer(location), self._open(location) as response:
            content = _at_most(response, most)
            _check_ended(response)
            return content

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
                except (OSError, HTTPException) as error:
                    is_final = isinstance(error, HTTPError) and error.code < 500 and error.code != 416
                    if is_final or not attempts_left:
                        raise
                    if isinstance(error, HTTPError) and error.code == 416:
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
        with self._open(location, headers=headers) as response:
            with part.open("ab" if response.status == 206 else "wb") as copy:
                version.write_text(_described(response).version, encoding="utf-8")
                while chunk := response.read1(_CHUNK):
                    copy.write(chunk)
                    reached(copy.tell())
            _check_ended(response)

    def _open(self, location: Location, method: str = "GET", headers: dict[str, str] | None = None) -> HTTPResponse:
        address = address_of(location, self.public_address)
        request = urllib.request.Request(address, headers=headers or {}, method=method)
        response: HTTPResponse = self._opener.open(request, timeout=SECONDS_OF_SILENCE)
        return response


Mirror = FolderMirror | WebMirror


def mirror_at(source: str) -> Mirror:
    """`source` holds manifest.json, or is that file. Raises `UnreadableError`."""
    if not source.lower().startswith(("http://", "https://")):
        path = Path(source)
        return FolderMirror(path.parent if path.name == MANIFEST else path)
    if set("?#") & set(source) or "@" in source.split("/")[2]:
        raise UnreadableError("Give an address with no password or query, since public claims will link to it.")
    return WebMirror(source.removesuffix(f"/{MANIFEST}").rstrip("/") + "/")


class _RedirectsWithin(urllib.request.HTTPRedirectHandler):
    def __init__(self, base: str) -> None:
        self._base = base

    def redirect_request(
        self, req: urllib.request.Request, fp: IO[bytes], code: int, msg: str, headers: HTTPMessage, newurl: str
    ) -> urllib.request.Request | None:
        if not newurl.startswith(self._base) or ".." in unquote(urlsplit(newurl).path).split("/"):
            raise HTTPError(newurl, code, "a redirect out of the board's address", headers, fp)
        return super().redirect_request(req, fp, code, msg, headers, newurl)


def _described(response: HTTPResponse) -> RemoteFile:
    headers = response.headers
    length = headers.get("Content-Length", "")
    return RemoteFile(int(length) if length.isdecimal() else None, headers["ETag"] or headers["Last-Modified"] or "")


def _check_ended(response: HTTPResponse) -> None:
    """`http.client` takes a connection that closes early for the end of the file."""
    if response.length:
        raise ConnectionError("the connection closed before its end")


def _at_most(source: IO[bytes], most: int) -> bytes:
    content = source.read(most + 1)
    if len(content) > most:
        raise LimitError(f"It is larger than the limit of {most:,} bytes.")
    return content


@contextmanager
def _as_transfer(location: Location) -> Iterator[None]:
    try:
        yield
    except HTTPError as error:
        error.close()
        raise TransferError(f"{location[-1]} cannot be had (HTTP {error.code}: {error.reason}).") from error
    # A loop of links is a RuntimeError.
    except (OSError, HTTPException, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or getattr(error, "reason", None) or error
        raise TransferError(f"{location[-1]} cannot be had ({cause}).") from error
