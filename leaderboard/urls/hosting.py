from django.urls import path

from leaderboard.views import hosting

urlpatterns = [
    path("hosted/", hosting.hosted_runs, name="hosted-runs"),
    path("hosted/<int:pk>/give-up/", hosting.give_up, name="hosted-give-up"),
    path("hosted/<int:pk>/<slug:action>/", hosting.act, name="hosted-act"),
]
