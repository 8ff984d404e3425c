from leaderboard.api import boards, claims, downloads, episodes, index, mcp, submissions, task_sets, trials

urlpatterns = [
    *boards.urlpatterns,
    *trials.urlpatterns,
    *submissions.urlpatterns,
    *claims.urlpatterns,
    *downloads.urlpatterns,
    *task_sets.urlpatterns,
    *episodes.urlpatterns,
    *mcp.urlpatterns,
    *index.urlpatterns,
]
