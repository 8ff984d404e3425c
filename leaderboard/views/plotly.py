"""Serves plotly.js from the plotly package, so that no page needs a CDN."""

import gzip
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

_PACKAGE = distribution("plotly")
#: With the version in its address, browsers may keep the file for good.
ROUTE = f"assets/plotly-{_PACKAGE.version}.min.js"


def _source() -> bytes:
    return Path(str(_PACKAGE.locate_file("plotly/package_data/plotly.min.js"))).read_bytes()


@cache
def _gzipped() -> bytes:
    return gzip.compress(_source(), compresslevel=6, mtime=0)


@require_safe
@cache_control(public=True, max_age=365 * 24 * 3600, immutable=True)
@vary_on_headers("Accept-Encoding")
def script(request: HttpRequest) -> HttpResponse:
    kind = "text/javascript; charset=utf-8"
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return HttpResponse(_gzipped(), content_type=kind, headers={"Content-Encoding": "gzip"})
    return HttpResponse(_source(), content_type=kind)
