from typing import Any, cast

import django_filters
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.urls import path, reverse
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import PermissionDenied
from rest_framework.parsers import FormParser, JSONParser, MultiPartParser
from rest_framework.permissions import IsAuthenticatedOrReadOnly
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ReadOnlyModelViewSet

from leaderboard.api.submission_serializers import (
    DecisionInputSerializer,
    NoteInputSerializer,
    SubmissionDetailSerializer,
    SubmissionInputSerializer,
    SubmissionSerializer,
)
from leaderboard.api.tables import RENDERERS, WholePages
from leaderboard.models import Submission
from leaderboard.queries.runs.trial_filters import WholeNumberFilter
from leaderboard.services.submissions import intake, removal, review


class SubmissionFilter(django_filters.FilterSet):  # type: ignore[misc]
    owner = django_filters.CharFilter("owner__username")
    model = django_filters.CharFilter("model_name", "icontains")
    organisation = django_filters.CharFilter(lookup_expr="iexact")
    run = WholeNumberFilter("uploads__runs", distinct=True, help_text="Those that hold this run.")
    review = django_filters.ChoiceFilter(choices=Submission.Review.choices)


class _Pages(WholePages):
    """A submission is several lists in one."""

    page_size = 25


class Submissions(ReadOnlyModelViewSet[Submission]):
    """Your own submissions, and everyone's published ones."""

    queryset = Submission.objects.none()
    filterset_class = SubmissionFilter
    pagination_class = _Pages
    renderer_classes = RENDERERS
    permission_classes = [IsAuthenticatedOrReadOnly]
    parser_classes = [MultiPartParser, JSONParser, FormParser]

    def get_serializer_class(self) -> type[SubmissionSerializer]:
        return SubmissionSerializer if self.action == "list" else SubmissionDetailSerializer

    def get_queryset(self) -> QuerySet[Submission]:
        visible = Submission.objects.visible_to(self.request.user).select_related("owner")
        return visible.prefetch_related("uploads__runs", "decisions__by", "claims")

    @extend_schema(
        request={"multipart/form-data": SubmissionInputSerializer}, responses={201: SubmissionDetailSerializer}
    )
    def create(self, request: Request) -> Response:
        """Send results files. They are verified in the background: poll the submission until its `state` is final."""
        response = self._save(Submission(owner=self._user))
        response.status_code = 201
        response["Location"] = request.build_absolute_uri(reverse("api-submission", args=[response.data["id"]]))
        return response

    @extend_schema(request=SubmissionInputSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        """Change a private submission of yours, or add files to it."""
        return self._save(self._own())

    def destroy(self, request: Request, pk: int) -> Response:
        """Delete a private submission of yours, with its private runs."""
        removal.delete(self._own())
        return Response(status=204)

    @extend_schema(responses={200: SubmissionDetailSerializer})
    def remove_file(self, request: Request, pk: int, file: int) -> Response:
        """Take one file out of a private submission of yours, with its private runs."""
        removal.remove_file(self._own(), file)
        return self.retrieve(request)

    @extend_schema(responses={200: SubmissionDetailSerializer})
    def remove_run(self, request: Request, pk: int, run: int) -> Response:
        """Take one run out of a private submission of yours."""
        removal.remove_run(self._own(), run)
        return self.retrieve(request)

    @extend_schema(request=None)
    def publish(self, request: Request, pk: int) -> Response:
        """Ask staff to publish a submission of yours. Staff's own is published at once."""
        review.ask(self._own(), self._user)
        return self.retrieve(request)

    @extend_schema(request=NoteInputSerializer)
    def withdraw(self, request: Request, pk: int) -> Response:
        """Make a submission private again, or take it out of review."""
        submission = self.get_object() if self._user.is_staff else self._own()
        given = NoteInputSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        review.withdraw(submission, self._user, **given.validated_data)
        return self.retrieve(request)

    @extend_schema(request=DecisionInputSerializer)
    def approve(self, request: Request, pk: int) -> Response:
        """For staff: publish a submission that is in review."""
        review.approve(self.get_object(), self._user, **self._decision())
        return self.retrieve(request)

    @extend_schema(request=DecisionInputSerializer)
    def decline(self, request: Request, pk: int) -> Response:
        """For staff: send a submission back to its owner."""
        review.decline(self.get_object(), self._user, **self._decision())
        return self.retrieve(request)

    @property
    def _user(self) -> User:
        return cast(User, self.request.user)

    def _own(self) -> Submission:
        submission = self.get_object()
        if submission.owner_id != self._user.pk:
            raise PermissionDenied("Only its owner may do that.")
        return submission

    def _save(self, submission: Submission) -> Response:
        given = SubmissionInputSerializer(data=self.request.data, partial=True)
        given.is_valid(raise_exception=True)
        fields = given.validated_data
        files, domain, edition = fields.pop("file", []), fields.pop("domain", ""), fields.pop("edition", "")
        for name, value in fields.items():
            setattr(submission, name, value)
        intake.save(submission, files, domain=domain, edition=edition)
        return Response(self.get_serializer(self.get_queryset().get(pk=submission.pk)).data)

    def _decision(self) -> dict[str, Any]:
        if not self._user.is_staff:
            raise PermissionDenied("Only staff may do that.")
        given = DecisionInputSerializer(data=self.request.data)
        given.is_valid(raise_exception=True)
        return dict(given.validated_data)


_one = Submissions.as_view({"get": "retrieve", "patch": "partial_update", "delete": "destroy"})
_all: dict[str, Any] = {"get": "list", "post": "create"}
urlpatterns = [
    path("submissions/", Submissions.as_view(_all), name="api-submissions"),
    # The usual redirect would lose the files.
    path("submissions", Submissions.as_view(_all, schema=None), name="api-submissions-no-slash"),
    path("submissions/<int:pk>/", _one, name="api-submission"),
    *(
        path(
            f"submissions/<int:pk>/{kind}s/<int:{kind}>/",
            Submissions.as_view({"delete": f"remove_{kind}"}),
            name=f"api-submission-{kind}",
        )
        for kind in ("file", "run")
    ),
    *(
        path(f"submissions/<int:pk>/{step}/", Submissions.as_view({"post": step}), name=f"api-submission-{step}")
        for step in ("publish", "withdraw", "approve", "decline")
    ),
]
