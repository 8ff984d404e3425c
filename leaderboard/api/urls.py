from leaderboard.api import boards, claims, downloads, index, submissions, trials

urlpatterns = [
    *boards.urlpatterns,
    *trials.urlpatterns,
    *submissions.urlpatterns,
    *claims.urlpatterns,
    *downloads.urlpatterns,
    *index.urlpatterns,
]
