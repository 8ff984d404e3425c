from typing import Any

from django.http import HttpResponseBase
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.views import APIView

from leaderboard.queries.boards.choices import DownloadQuery
from leaderboard.views.sharing import download_run


class RunDownload(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """Here `format` names the file's form, and no renderer."""
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(tags=["runs"], parameters=[DownloadQuery], responses=OpenApiTypes.ANY)
    def get(self, request: Request, pk: int) -> HttpResponseBase:
        """The whole run as a results file, which `tauboard verify` can check again, or as chats or CSV."""
        return download_run(request, pk)


urlpatterns = [path("runs/<int:pk>/download/", RunDownload.as_view(), name="api-run-download")]
