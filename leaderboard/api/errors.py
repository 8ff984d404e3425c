"""Refusals as JSON that names the field at fault."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import Http404
from rest_framework import exceptions, serializers, views
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.response import Response

from harness.live.hosted_forms import OversizeMessageError, UnfitMessageError
from leaderboard.queries.missing import NotFoundError
from leaderboard.services.hosting.stepping import OutOfTurnError
from leaderboard.services.site.rates import OverLimitError
from leaderboard.services.submissions.review import WrongStateError


class Negotiation(DefaultContentNegotiation):
    def filter_renderers(self, renderers: Any, format: str) -> Any:
        try:
            return super().filter_renderers(renderers, format)
        except Http404:
            known = ", ".join(dict.fromkeys(renderer.format for renderer in renderers))
            raise exceptions.ValidationError({"format": [f"Give one of: {known}."]}) from None


def describe_refusals(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """Adds them to each operation of the OpenAPI schema."""
    description = "Refused. Each key is a field or parameter at fault, with its reasons, or else `detail`."
    refusal = {"description": description, "content": {"application/json": {"schema": {"type": "object"}}}}
    for operations in result["paths"].values():
        for operation in operations.values():
            operation["responses"]["4XX"] = refusal
    return result


def as_response(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, OverLimitError):
        return Response({"detail": str(error)}, 429, headers={"Retry-After": str(error.wait)} if error.wait else None)
    if isinstance(error, WrongStateError | OutOfTurnError):
        return Response({"detail": str(error)}, 409)
    if isinstance(error, UnfitMessageError):
        return Response({"detail": str(error)}, 413 if isinstance(error, OversizeMessageError) else 400)
    if isinstance(error, NotFoundError):
        error = exceptions.NotFound(str(error))
    if isinstance(error, ValidationError):
        error = exceptions.ValidationError(serializers.as_serializer_error(error))
    if isinstance(error, exceptions.ValidationError) and isinstance(error.detail, list):
        error = exceptions.ParseError(" ".join(map(str, error.detail)))
    return views.exception_handler(error, context)
