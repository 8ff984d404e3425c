from typing import Any

from django.urls import path
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from leaderboard.api.claim_serializers import ClaimDetailSerializer, ClaimGapSerializer, ClaimSerializer
from leaderboard.api.tables import TableView
from leaderboard.models import Claim
from leaderboard.queries.claims import ledger, lists


class _Filtered(TableView):
    """`lists.matching` does the filtering. The backend is named so that the schema lists the filters."""

    queryset = Claim.objects.none()
    filter_backends = (DjangoFilterBackend,)
    filterset_class = lists.ClaimFilter

    def filter_queryset(self, queryset: Any) -> Any:
        return queryset


@extend_schema(tags=["claims"])
class Claims(_Filtered):
    """Published figures, each with its present verdict. Your own proposals come after them."""

    serializer_class = ClaimSerializer

    def rows(self) -> Any:
        return lists.matching(self.request.query_params, self.request.user)


@extend_schema(tags=["claims"])
class Gaps(_Filtered):
    """Claimed against measured, with those that fall furthest short first."""

    serializer_class = ClaimGapSerializer

    def rows(self) -> Any:
        return lists.against_measured(lists.matching(self.request.query_params, self.request.user))


class ClaimDetail(APIView):
    @extend_schema(tags=["claims"], responses=ClaimDetailSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """One claim, with its evidence."""
        return Response(ClaimDetailSerializer(ledger.assess_one(pk, request.user)).data)


urlpatterns = [
    path("claims/", Claims.as_view(), name="api-claims"),
    path("claims/gaps/", Gaps.as_view(), name="api-claim-gaps"),
    path("claims/<int:pk>/", ClaimDetail.as_view(), name="api-claim"),
]
