from django.urls import path

from leaderboard.views import operation

urlpatterns = [
    path("health/", operation.health, name="health"),
    path("setup/<token>/", operation.setup, name="setup"),
]
