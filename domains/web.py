"""The one way in which Tauboard downloads a file. Whatever goes wrong is an `OSError`, whose text says what."""

import ssl
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from http.client import HTTPException, HTTPMessage, HTTPResponse
from typing import IO
from urllib.error import HTTPError, URLError
from urllib.parse import unquote, urlsplit

_CHUNK = 2**18


class StatusError(OSError):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(f"HTTP {status}: {reason}")
        self.status = status


@contextmanager
def opened(
    address: str, *, method: str = "GET", headers: dict[str, str] | None = None, within: str = "", patience: float = 60
) -> Iterator[HTTPResponse]:
    """The answer to a request, from a server that is never silent for `patience` seconds.

    Given `within`, it follows only redirects to addresses that begin so.
    """
    opener = urllib.request.build_opener(urllib.request.HTTPSHandler(context=_tls()), _RedirectsWithin(within))
    with _as_os_error():
        request = urllib.request.Request(address, headers=headers or {}, method=method)
        response = opener.open(request, timeout=patience)
    with response:
        yield response


def chunks(response: HTTPResponse) -> Iterator[bytes]:
    """Its body, as it arrives."""
    with _as_os_error():
        while chunk := response.read1(_CHUNK):
            yield chunk
    # `http.client` takes a connection that closes early for the end of the file.
    if getattr(response, "length", None):
        raise ConnectionError("the connection closed before its end")


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except HTTPError as error:
        error.close()
        raise StatusError(error.code, error.reason) from error
    except URLError as error:
        raise OSError(str(error.reason)) from error
    except (HTTPException, ValueError) as error:
        raise OSError(str(error)) from error


@cache
def _tls() -> ssl.SSLContext:
    """One for all requests, as making one reads every certificate."""
    return ssl.create_default_context()


class _RedirectsWithin(urllib.request.HTTPRedirectHandler):
    def __init__(self, base: str) -> None:
        self._base = base

    def redirect_request(
        self, req: urllib.request.Request, fp: IO[bytes], code: int, msg: str, headers: HTTPMessage, newurl: str
    ) -> urllib.request.Request | None:
        if self._base and (not newurl.startswith(self._base) or ".." in unquote(urlsplit(newurl).path).split("/")):
            raise HTTPError(newurl, code, "a redirect out of the given address", headers, fp)
        return super().redirect_request(req, fp, code, msg, headers, newurl)
