from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from leaderboard.admin.spending import SpendingActions
from leaderboard.models import Run
from leaderboard.services.runs import publishing


@admin.register(Run)
class RunAdmin(SpendingActions):
    list_display = ["id", "model_name", "domain", "edition", "split", "mode", "status", "origin", "is_public"]
    list_display_links = ["id", "model_name"]
    list_filter = ["is_public", "status", "origin", "domain"]
    search_fields = ["model_name", "file_name"]
    readonly_fields = ["is_public", "owner", "file_name", "domain", "edition", "split", "mode", "status", "pass_k"]
    fields = ["model_name", "model", "organisation", "reasoning_effort", "simulator", *readonly_fields]
    actions = ["publish", "unpublish", "rerun", "judge_again"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    @admin.action(description="Publish", permissions=["change"])
    def publish(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        for run in runs:
            publishing.publish(run)
            self.log_change(request, run, "Published.")

    @admin.action(description="Make private", permissions=["change"])
    def unpublish(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        for run in runs:
            publishing.unpublish(run)
            self.log_change(request, run, "Made private.")
