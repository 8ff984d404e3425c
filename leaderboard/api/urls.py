from leaderboard.api import boards, claims, index, submissions, trials

urlpatterns = [
    *boards.urlpatterns,
    *trials.urlpatterns,
    *submissions.urlpatterns,
    *claims.urlpatterns,
    *index.urlpatterns,
]
