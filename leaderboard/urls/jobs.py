from django.urls import path

from leaderboard.views import jobs

urlpatterns = [
    path("runs/<int:pk>/progress/", jobs.progress, name="run-progress"),
    path("jobs/<int:pk>/<slug:change>/", jobs.steer, name="steer-job"),
]
