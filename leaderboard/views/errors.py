"""Errors that arise outside any view: a page for a browser, JSON for the API."""

import sys
from typing import Any

from django.conf import settings
from django.core.exceptions import TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from leaderboard.services.submissions.spool import is_out_of_space


def error_page(request: HttpRequest, status: int, title: str, message: str) -> HttpResponse:
    if _is_api(request):
        return JsonResponse({"detail": message}, status=status)
    # After a fault, the database that knows the user may be what failed.
    context = {"title": title, "message": message}
    page = render_to_string("leaderboard/error.html", context, request if status < 500 else None)
    return HttpResponse(page, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "The request is malformed, too large, or meant for another host."
    if isinstance(exception, TooManyFilesSent):
        message = f"The limit is {settings.DATA_UPLOAD_MAX_NUMBER_FILES} files an upload. Put them in a zip."
    return error_page(request, 400, "Bad request", message)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 403, "Not allowed", "Your account may not do that.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return error_page(request, 403, "The form has expired", "Load the page again, with cookies allowed, and retry.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if _is_api(request):
        return error_page(request, 404, "Not found", "There is no such endpoint. /api/v1/ lists them.")
    return defaults.page_not_found(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    if is_out_of_space(sys.exception()):
        return error_page(
            request, 507, "Out of space", "The server’s disk is full, so nothing was stored. Please tell the operator."
        )
    if _is_api(request):
        return error_page(request, 500, "Server error", "Something went wrong on the server. It is in the log.")
    return defaults.server_error(request)


def locked_out(request: HttpRequest, *_: Any) -> HttpResponse:
    minutes = int(settings.AXES_COOLOFF_TIME.total_seconds() // 60)
    message = f"Too many wrong passwords came from your address. Try again in {minutes} minutes"
    message += ", or reset your password." if settings.TAUBOARD_SENDS_MAIL else "."
    return error_page(request, 429, "Too many attempts", message)


def _is_api(request: HttpRequest) -> bool:
    return request.path_info.startswith("/api/")
