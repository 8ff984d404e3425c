from django.urls import path
from django.views.generic import TemplateView

_page = TemplateView.as_view(template_name="leaderboard/base.html")
urlpatterns = [
    path("claims/", _page, name="claims"),
]
