"""A page for an address that asks for something impossible."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.http import require_safe
from rest_framework.exceptions import ValidationError

from leaderboard.views.errors import error_page


def reasons(error: ValidationError) -> list[str]:
    return _flattened(error.detail)


def _flattened(detail: Any) -> list[str]:
    if isinstance(detail, dict):
        return [f"{name}: {reason}" for name, each in detail.items() for reason in _flattened(each)]
    return [reason for each in detail for reason in _flattened(each)] if isinstance(detail, list) else [str(detail)]


def reading_page(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """For a page that only reads, and that checks its address as the API does."""

    @require_safe
    @wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        try:
            return view(request, **arguments)
        except ValidationError as error:
            return error_page(request, 400, "This address cannot be shown", " ".join(reasons(error)))

    return checked
