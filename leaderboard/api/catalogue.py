"""Tasks and models."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path, re_path
from drf_spectacular.utils import extend_schema
from rest_framework.generics import RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from leaderboard.api import board_serializers as output
from leaderboard.api.tables import TableView
from leaderboard.models import LanguageModel
from leaderboard.queries.boards import modes
from leaderboard.queries.runs import details, tasks

_MODELS = LanguageModel.objects.published().select_related("organisation")


class TaskDetail(APIView):
    @extend_schema(tags=["tasks"], responses=output.TaskProfileSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """A task, with its expected database diff, known faults and changes between editions."""
        return Response(output.TaskProfileSerializer(tasks.profile(tasks.visible_task(request.user, pk))).data)


@extend_schema(tags=["tasks"])
class TaskRuns(TableView):
    """Every run's trials of a task."""

    serializer_class = output.AttemptSerializer

    def rows(self) -> Any:
        self.played = tasks.played(tasks.visible_task(self.request.user, self.kwargs["pk"]))
        return tasks.runs_on(self.request.user, self.played)

    def paginate_queryset(self, queryset: Any) -> Any:
        return tasks.attempts(super().paginate_queryset(queryset) or [], self.played)


@extend_schema(tags=["models"])
class Models(TableView):
    """The models that have a published run or claim. `runs/?model=SLUG` gives a model's runs."""

    serializer_class = output.LanguageModelSerializer

    def rows(self) -> Any:
        return _MODELS.order_by("name", "pk")


@extend_schema(tags=["models"])
class ModelDetail(RetrieveAPIView[LanguageModel]):
    queryset = _MODELS
    serializer_class = output.LanguageModelSerializer
    lookup_field = "slug"


@extend_schema(tags=["models"])
class ModelModes(TableView):
    """A model's runs on the same tasks, by mode and by policy."""

    serializer_class = output.ArmSerializer

    def rows(self) -> Any:
        model = get_object_or_404(_MODELS, slug=self.kwargs["slug"])
        return modes.arms_of(modes.contrasts(details.of_model(self.request.user, model), 1))


urlpatterns = [
    path("tasks/<int:pk>/", TaskDetail.as_view(), name="api-task"),
    path("tasks/<int:pk>/runs/", TaskRuns.as_view(), name="api-task-runs"),
    path("models/", Models.as_view(), name="api-models"),
    re_path(r"^models/(?P<slug>[-\w]+)/$", ModelDetail.as_view(), name="api-model"),
    re_path(r"^models/(?P<slug>[-\w]+)/modes/$", ModelModes.as_view(), name="api-model-modes"),
]
