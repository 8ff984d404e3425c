from django.urls import path

from leaderboard.views import submissions

urlpatterns = [
    path("submit/", submissions.submit, name="submit"),
    path("submit/fill/", submissions.fill, name="submit-fill"),
    path("submissions/<int:pk>/", submissions.submission, name="submission"),
    path("submissions/<int:pk>/edit/", submissions.edit, name="submission-edit"),
    path("submissions/<int:pk>/act/", submissions.act, name="submission-act"),
]
