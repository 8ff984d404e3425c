from django.urls import path
from drf_spectacular.views import SpectacularAPIView

from leaderboard.api import boards, claims, submissions, trials

urlpatterns = [
    *boards.urlpatterns,
    *trials.urlpatterns,
    *submissions.urlpatterns,
    *claims.urlpatterns,
    path("schema/", SpectacularAPIView.as_view(), name="api-schema"),
]
