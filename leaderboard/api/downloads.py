from django.http import HttpResponseBase
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.views import APIView

from leaderboard.views.sharing import download_run


class RunDownload(APIView):
    @extend_schema(tags=["runs"], responses=OpenApiTypes.ANY)
    def get(self, request: Request, pk: int) -> HttpResponseBase:
        """The whole run as a results file, which `tauboard verify` can check again."""
        return download_run(request, pk)


urlpatterns = [path("runs/<int:pk>/download/", RunDownload.as_view(), name="api-run-download")]
