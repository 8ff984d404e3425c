from django.urls import path
from django.views.generic import TemplateView

from leaderboard.views import trials

_page = TemplateView.as_view(template_name="leaderboard/base.html")
urlpatterns = [
    path("trials/<int:pk>/", trials.trial_page, name="trial"),
    path("trials/<int:pk>/compare/<int:other>/", _page, name="side-by-side"),
    path("search/", _page, name="search"),
]
