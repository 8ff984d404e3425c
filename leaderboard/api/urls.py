from leaderboard.api import boards, claims, downloads, index, submissions, task_sets, trials

urlpatterns = [
    *boards.urlpatterns,
    *trials.urlpatterns,
    *submissions.urlpatterns,
    *claims.urlpatterns,
    *downloads.urlpatterns,
    *task_sets.urlpatterns,
    *index.urlpatterns,
]
