from leaderboard.urls import accounts, boards, claims, jobs, operation, submissions, viewer

urlpatterns = [
    *boards.urlpatterns,
    *viewer.urlpatterns,
    *submissions.urlpatterns,
    *claims.urlpatterns,
    *jobs.urlpatterns,
    *accounts.urlpatterns,
    *operation.urlpatterns,
]
