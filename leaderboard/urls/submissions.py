from django.urls import path
from django.views.generic import TemplateView

_page = TemplateView.as_view(template_name="leaderboard/base.html")
urlpatterns = [
    path("submit/", _page, name="submit"),
    path("submissions/<int:pk>/", _page, name="submission"),
    path("accounts/", _page, name="account"),
]
