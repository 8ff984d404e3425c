from django.urls import path

from leaderboard.views import review, submissions

urlpatterns = [
    path("submit/", submissions.submit, name="submit"),
    path("submit/fill/", submissions.fill, name="submit-fill"),
    path("submissions/<int:pk>/", submissions.submission, name="submission"),
    path("submissions/<int:pk>/edit/", submissions.edit, name="submission-edit"),
    path("submissions/<int:pk>/act/", submissions.act, name="submission-act"),
    path("review/", review.queue, name="review"),
    path("review/attachments/<int:pk>/", review.vouch, name="attachment-vouch"),
]
