from typing import Any

from django.urls import path
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from leaderboard.api import run_serializers as output
from leaderboard.api.tables import RENDERERS, OfOpenRun, TableView, file_name_of
from leaderboard.models import Run
from leaderboard.queries.boards import comparisons, published
from leaderboard.queries.boards.choices import FacetQuery, PairQuery, SolvedQuery
from leaderboard.queries.runs import details, fixes

_TAGS = ["runs"]


@extend_schema(tags=_TAGS)
class Runs(TableView):
    """Every run that you may see, newest first."""

    serializer_class = output.RunSerializer
    filter_backends = (DjangoFilterBackend,)
    filterset_class = details.RunFilter

    def get_queryset(self) -> Any:
        return Run.objects.visible_to(self.request.user).for_listing()


class RunDetail(APIView):
    renderer_classes = RENDERERS

    @extend_schema(tags=_TAGS, responses=output.RunDetailSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """A run's scores and settings."""
        run = details.visible_run(request.user, pk)
        is_open = details.is_open(run, request.user)
        context = {"is_open": is_open, "finding_counts": details.finding_counts(run) if is_open else []}
        return Response(output.RunDetailSerializer(run, context=context).data)


@extend_schema(tags=_TAGS, parameters=[FacetQuery])
class RunBreakdown(TableView):
    """pass^k by persona, issue type or number of sub-tasks. Tasks with no persona give no rows."""

    serializer_class = output.GroupSerializer

    def rows(self) -> Any:
        facet = FacetQuery.read(self.request.query_params)["by"]
        run = details.visible_run(self.request.user, self.kwargs["pk"])
        self.about = f"{file_name_of(run)} by {facet}"
        return run.breakdowns.groups.get(facet, [])


@extend_schema(tags=_TAGS)
class RunFindings(OfOpenRun):
    """The audit report, worst first."""

    serializer_class = output.AuditFindingSerializer

    def rows(self) -> Any:
        self.audited = self.run()
        return self.audited.findings.all()

    def paginate_queryset(self, queryset: Any) -> Any:
        return details.located(self.audited, super().paginate_queryset(queryset) or [])


@extend_schema(tags=_TAGS, parameters=[SolvedQuery])
class RunTasks(OfOpenRun):
    """Its tasks, those with the most failures first."""

    serializer_class = output.TaskLineSerializer

    def rows(self) -> Any:
        return details.task_lines(self.run(), SolvedQuery.read(self.request.query_params).get("solved"))


@extend_schema(tags=_TAGS)
class RunCauses(OfOpenRun):
    """Its failed trials, counted by cause."""

    serializer_class = output.CauseCountSerializer

    def rows(self) -> Any:
        return details.causes_of(self.run())


@extend_schema(tags=_TAGS)
class RunFixes(OfOpenRun):
    """What to fix first: its failed trials in groups, the agent's costliest first."""

    serializer_class = output.FixSerializer

    def rows(self) -> Any:
        return fixes.ranked_fixes(self.run(), published.current())


@extend_schema(tags=_TAGS)
class RunFaults(OfOpenRun):
    """How often each fault gets fixed."""

    serializer_class = output.FaultCountSerializer

    def rows(self) -> Any:
        return self.run().breakdowns.faults


def _comparison(request: Request) -> comparisons.RunComparison:
    asked = PairQuery.read(request.query_params)
    first, second = (details.visible_run(request.user, asked[side]) for side in "ab")
    return comparisons.compare_runs(request.user, first, second, asked["k"])


class Compare(APIView):
    renderer_classes = RENDERERS

    @extend_schema(tags=_TAGS, parameters=[PairQuery], responses=output.RunComparisonSerializer)
    def get(self, request: Request) -> Response:
        """Two runs, paired by task."""
        return Response(output.RunComparisonSerializer(_comparison(request)).data)


@extend_schema(tags=_TAGS, parameters=[PairQuery])
class CompareTasks(TableView):
    """The tasks that two runs share, from a's widest win to its widest loss."""

    serializer_class = output.PairSerializer

    def rows(self) -> Any:
        comparison = _comparison(self.request)
        if not comparison.pairs:
            raise NotFound
        self.about = f"{file_name_of(comparison.a)} against {file_name_of(comparison.b)}"
        self.runs_by_field = {"a": comparison.a, "b": comparison.b}
        return comparison.pairs


@extend_schema(tags=_TAGS, parameters=[PairQuery])
class CompareGroups(TableView):
    """The groups of failures that cost two runs different points on the tasks that they share, a's worst first."""

    serializer_class = output.GroupChangeSerializer

    def rows(self) -> Any:
        comparison = _comparison(self.request)
        if not comparison.pairs:
            raise NotFound
        self.about = f"{file_name_of(comparison.a)} against {file_name_of(comparison.b)}"
        return comparison.groups


urlpatterns = [
    path("runs/", Runs.as_view(), name="api-runs"),
    path("runs/<int:pk>/", RunDetail.as_view(), name="api-run"),
    path("runs/<int:pk>/breakdown/", RunBreakdown.as_view(), name="api-run-breakdown"),
    path("runs/<int:pk>/findings/", RunFindings.as_view(), name="api-run-findings"),
    path("runs/<int:pk>/tasks/", RunTasks.as_view(), name="api-run-tasks"),
    path("runs/<int:pk>/causes/", RunCauses.as_view(), name="api-run-causes"),
    path("runs/<int:pk>/fixes/", RunFixes.as_view(), name="api-run-fixes"),
    path("runs/<int:pk>/faults/", RunFaults.as_view(), name="api-run-faults"),
    path("compare/", Compare.as_view(), name="api-compare"),
    path("compare/groups/", CompareGroups.as_view(), name="api-compare-groups"),
    path("compare/tasks/", CompareTasks.as_view(), name="api-compare-tasks"),
]
