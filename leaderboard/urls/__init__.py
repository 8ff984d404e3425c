from leaderboard.urls import accounts, boards, claims, hosting, jobs, operation, submissions, viewer

urlpatterns = [
    *boards.urlpatterns,
    *viewer.urlpatterns,
    *submissions.urlpatterns,
    *claims.urlpatterns,
    *jobs.urlpatterns,
    *hosting.urlpatterns,
    *accounts.urlpatterns,
    *operation.urlpatterns,
]
