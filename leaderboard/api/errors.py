"""Turns what the services refuse into JSON."""

from typing import Any

from django.core.exceptions import ValidationError
from rest_framework import exceptions, serializers, views
from rest_framework.response import Response

from leaderboard.services.rates import OverLimitError
from leaderboard.services.review import WrongStateError


def as_response(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, OverLimitError):
        return Response({"detail": str(error)}, 429, headers={"Retry-After": str(error.wait)} if error.wait else None)
    if isinstance(error, WrongStateError):
        return Response({"detail": str(error)}, 409)
    if isinstance(error, ValidationError):
        error = exceptions.ValidationError(serializers.as_serializer_error(error))
    return views.exception_handler(error, context)
