from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from django_filters.rest_framework import DjangoFilterBackend
from django_filters.utils import translate_validation
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import ValidationError
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from harness.report.side_by_side import SideBySide
from leaderboard.api.search_serializers import SearchSerializer, SideBySideSerializer
from leaderboard.api.tables import OfOpenRun
from leaderboard.api.trial_serializers import TrialDetailSerializer, TrialSerializer
from leaderboard.models import Trial
from leaderboard.queries.runs.pairing import are_of_one_task
from leaderboard.queries.runs.search import scope_of, search
from leaderboard.queries.runs.stories import story_of
from leaderboard.queries.runs.trial_filters import SearchFilter, TrialFilter
from leaderboard.queries.runs.trials import whole_trials


@extend_schema(tags=["trials"])
class RunTrials(OfOpenRun):
    """A run's trials, in the order of its file."""

    queryset = Trial.objects.none()
    serializer_class = TrialSerializer
    filter_backends = (DjangoFilterBackend,)
    filterset_class = TrialFilter

    def get_queryset(self) -> QuerySet[Trial]:
        return self.run().trials.all()


class TrialDetail(APIView):
    @extend_schema(tags=["trials"], responses=TrialDetailSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """One trial: its dialogue, each turn's changes, its checks, and expected against actual."""
        trial = get_object_or_404(whole_trials(request.user), pk=pk)
        return Response(TrialDetailSerializer(trial).data)


class TrialComparison(APIView):
    @extend_schema(tags=["trials"], responses=SideBySideSerializer)
    def get(self, request: Request, pk: int, other: int) -> Response:
        """Two trials of one task, aligned on their calls, with their end states compared."""
        trials = [get_object_or_404(whole_trials(request.user), pk=each) for each in (pk, other)]
        if not are_of_one_task(*trials):
            raise ValidationError({"other": ["These trials are of different tasks."]})
        compared = {"left": trials[0], "right": trials[1], "pair": SideBySide(*map(story_of, trials))}
        return Response(SideBySideSerializer(compared).data)


class Search(GenericAPIView[Trial]):
    queryset = Trial.objects.none()
    filterset_class = SearchFilter
    pagination_class = None

    @extend_schema(tags=["trials"], responses=SearchSerializer, filters=True)
    def get(self, request: Request) -> Response:
        """Trials of a run, of a task across runs, or of the whole site, each with the turn at which it matches."""
        filters = SearchFilter(request.query_params, self.queryset)
        if not filters.is_valid():
            raise translate_validation(filters.errors)
        run, task = (filters.form.cleaned_data[name] for name in ("run", "task"))
        found = search(scope_of(request.user, run, task), filters)
        following = found.resume and replace_query_param(request.build_absolute_uri(), "after", found.resume)
        return Response(
            SearchSerializer({"candidates": found.candidates, "next": following, "results": found.hits}).data
        )


urlpatterns = [
    path("runs/<int:pk>/trials/", RunTrials.as_view(), name="api-run-trials"),
    path("trials/<int:pk>/", TrialDetail.as_view(), name="api-trial"),
    path("trials/<int:pk>/compare/<int:other>/", TrialComparison.as_view(), name="api-side-by-side"),
    path("search/", Search.as_view(), name="api-search"),
]
