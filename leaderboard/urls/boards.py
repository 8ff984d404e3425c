from django.urls import path, re_path
from django.views.generic import TemplateView

from leaderboard.views import boards, plotly, runs

_method = TemplateView.as_view(template_name="leaderboard/boards/method.html", extra_context={"section": "method"})
urlpatterns = [
    *(path("" if tab == "home" else f"{tab}/", boards.board, {"tab": tab}, name=tab) for tab in boards.TABS),
    path("overall/", boards.overall, name="overall"),
    path("overview/", boards.overview, name="overview"),
    path("runs/", runs.listing, name="runs"),
    path("runs/<int:pk>/", runs.run, name="run"),
    path("runs/<int:pk>/tasks/<int:task>/", runs.run_on_task, name="run-task"),
    path("tasks/<int:pk>/", runs.task, name="task"),
    re_path(r"^models/(?P<slug>[-\w]+)/$", runs.model, name="model"),
    path("compare/", runs.compare, name="compare"),
    path("method/", _method, name="method"),
    path(plotly.ROUTE, plotly.script, name="plotly"),
]
