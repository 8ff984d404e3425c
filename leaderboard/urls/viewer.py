from django.urls import path

from leaderboard.views import search, trials

urlpatterns = [
    path("trials/<int:pk>/", trials.trial_page, name="trial"),
    path("trials/<int:pk>/report.html", trials.trial_report, name="trial-report"),
    path("trials/<int:pk>/compare/<int:other>/", trials.side_by_side_page, name="side-by-side"),
    path("search/", search.search_page, name="search"),
]
