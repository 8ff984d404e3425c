"""The site's own task sets, and each model's scores on the fresh ones."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, re_path
from django.utils.cache import add_never_cache_headers
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.views import APIView

from harness.results.formats.task_files import write_tasks
from leaderboard.api.run_serializers import Output, RunScoreSerializer, interval_field
from leaderboard.api.tables import TableView
from leaderboard.models import LanguageModel, TaskSet
from leaderboard.queries.boards import fresh
from leaderboard.queries.boards.choices import KQuery
from leaderboard.queries.runs import details


class TaskSetSerializer(Output):
    slug = s.CharField(help_text="The `split` of its board and its runs.")
    name = s.CharField()
    page = s.CharField(source="board_page")
    domain = s.CharField()
    edition = s.CharField()
    tasks = s.IntegerField(source="task_count")
    is_private = s.BooleanField()
    like_split = s.CharField(help_text="The official split whose mix it has, if any.")


class HoldoutDifferenceSerializer(Output):
    setting = s.CharField()
    public = s.CharField(source="a")
    fresh = s.CharField(source="b")


class HoldoutSerializer(Output):
    task_set = TaskSetSerializer()
    k = s.IntegerField()
    public = RunScoreSerializer(allow_null=True)
    fresh = RunScoreSerializer()
    difference = s.FloatField(source="gap.difference", allow_null=True, help_text="Fresh less public.")
    interval = interval_field(source="gap.interval", allow_null=True)
    differences = HoldoutDifferenceSerializer(many=True, help_text="The settings in which the two runs differ.")


@extend_schema(tags=["tasks"])
class TaskSets(TableView):
    """The site's own task sets, newest first."""

    serializer_class = TaskSetSerializer

    def rows(self) -> Any:
        return TaskSet.objects.defer("packed_tasks").order_by("-pk")


class TaskSetDownload(APIView):
    @extend_schema(tags=["tasks"], responses=OpenApiTypes.ANY)
    def get(self, request: Request, slug: str) -> HttpResponse:
        """A set's tasks, in tau2-bench's format. Those of a private set are for staff alone."""
        sets = TaskSet.objects.all() if request.user.is_staff else TaskSet.objects.filter(is_private=False)
        tasks = get_object_or_404(sets, slug=slug).for_audit().tasks
        headers = {"Content-Disposition": content_disposition_header(True, f"{slug}.json")}
        response = HttpResponse(write_tasks(tasks), content_type="application/json", headers=headers)
        add_never_cache_headers(response)
        return response


@extend_schema(tags=["models"], parameters=[KQuery])
class ModelFresh(TableView):
    """A model's score on each fresh task set, beside its score on the official split with the same mix."""

    serializer_class = HoldoutSerializer

    def rows(self) -> Any:
        model = get_object_or_404(LanguageModel.objects.published(), slug=self.kwargs["slug"])
        return fresh.holdouts(details.of_model(self.request.user, model), KQuery.read(self.request.query_params)["k"])


urlpatterns = [
    path("task-sets/", TaskSets.as_view(), name="api-task-sets"),
    path("task-sets/<slug:slug>/download/", TaskSetDownload.as_view(), name="api-task-set-download"),
    re_path(r"^models/(?P<slug>[-\w]+)/fresh/$", ModelFresh.as_view(), name="api-model-fresh"),
]
