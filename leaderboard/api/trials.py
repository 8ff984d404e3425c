from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from leaderboard.api.trial_serializers import TrialDetailSerializer, TrialSerializer
from leaderboard.models import Run, Trial
from leaderboard.queries.search import TrialFilter
from leaderboard.queries.trials import findings_of, whole_trials
from leaderboard.viewer.story import Story


@extend_schema(tags=["trials"])
class RunTrials(ListAPIView[Trial]):
    """A run's trials, in the order of its file."""

    queryset = Trial.objects.none()
    serializer_class = TrialSerializer
    filterset_class = TrialFilter

    def get_queryset(self) -> QuerySet[Trial]:
        return get_object_or_404(Run.objects.open_to(self.request.user), pk=self.kwargs["pk"]).trials.all()


class TrialDetail(APIView):
    @extend_schema(tags=["trials"], responses=TrialDetailSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """One trial: its dialogue, each turn's changes, its checks, and expected against actual."""
        trial = get_object_or_404(whole_trials(request.user), pk=pk)
        return Response(TrialDetailSerializer(Story(trial, findings_of(trial))).data)


urlpatterns = [
    path("runs/<int:pk>/trials/", RunTrials.as_view(), name="api-run-trials"),
    path("trials/<int:pk>/", TrialDetail.as_view(), name="api-trial"),
]
