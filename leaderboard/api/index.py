"""The API's root, its OpenAPI schema, and the page for browsing it."""

from functools import cache
from typing import Any

from django.urls import path, reverse
from django.views.generic import TemplateView
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView


@cache
def _schema() -> dict[str, Any]:
    """It is the same for everyone, and slow to make."""
    schema: dict[str, Any] = SchemaGenerator().get_schema(public=True)
    return schema


class Schema(SpectacularAPIView):
    @extend_schema(exclude=True)
    def get(self, request: Request) -> Response:
        return Response(_schema())


class Root(APIView):
    @extend_schema(exclude=True)
    def get(self, request: Request) -> Response:
        root = reverse("api-root")
        paths = [*(each for each in _schema()["paths"] if "{" not in each), reverse("api-schema"), reverse("api-docs")]
        return Response({each.removeprefix(root).strip("/"): request.build_absolute_uri(each) for each in paths})


urlpatterns = [
    path("", Root.as_view(), name="api-root"),
    path("schema/", Schema.as_view(), name="api-schema"),
    path("docs/", TemplateView.as_view(template_name="leaderboard/api_docs.html"), name="api-docs"),
]
