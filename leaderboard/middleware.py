from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from leaderboard.queries.missing import NotFoundError
from leaderboard.queries.site.addresses import address
from leaderboard.services.submissions.intake import MB
from leaderboard.views.errors import error_page, not_found
from leaderboard.views.operation import health

Handler = Callable[[HttpRequest], HttpResponse]


def answer_health_checks(get_response: Handler) -> Handler:
    """Answers before the checks of host and scheme, since a load balancer asks each machine at its own address."""

    def middleware(request: HttpRequest) -> HttpResponse:
        return health(request) if request.path_info == address("health") else get_response(request)

    return middleware


def refuse_unfit_requests(get_response: Handler) -> Handler:
    """Judges a request by its address and headers, before any of its body is read."""

    def middleware(request: HttpRequest) -> HttpResponse:
        # PostgreSQL cannot even compare text that holds one.
        if "\0" in request.path_info:
            return error_page(request, 400, "Bad request", "The address holds a NUL character.")
        length, limit = request.headers.get("Content-Length", ""), settings.TAUBOARD_UPLOAD_MB
        if not length and "Transfer-Encoding" in request.headers:
            return error_page(request, 411, "Length required", "Send the body with a Content-Length, not in chunks.")
        if limit and length.isdecimal() and float(length) > limit * MB:
            message = f"The limit is {limit:,} MB an upload. Compress the files with gzip, or send a few at a time."
            return error_page(request, 413, "Too large", message)
        return get_response(request)

    return middleware


def discard_partial_files(get_response: Handler) -> Handler:
    """Django leaves a half-received file to the garbage collector, and until then it would keep a full disk full."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if request.content_type == "multipart/form-data":
            for handler in request.upload_handlers:
                # Closing it tries to write its buffer, and frees its space even if that fails.
                with suppress(OSError):
                    handler.upload_interrupted()
        return response

    return middleware


class NotFoundPage(MiddlewareMixin):
    """Answers with the 404 page when a query finds nothing. The API's own answer is in `api.errors`."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return not_found(request, error) if isinstance(error, NotFoundError) else None
