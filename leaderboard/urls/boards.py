from django.urls import path
from django.views.generic import TemplateView

from leaderboard.views import plotly

_page = TemplateView.as_view(template_name="leaderboard/base.html")
urlpatterns = [
    path("", _page, name="home"),
    path("runs/", _page, name="runs"),
    path("runs/<int:pk>/", _page, name="run"),
    path("tasks/", _page, name="tasks"),
    path("tasks/<int:pk>/", _page, name="task"),
    path("models/<str:slug>/", _page, name="model"),
    path(plotly.ROUTE, plotly.script, name="plotly"),
    path("method/", _page, name="method"),
]
