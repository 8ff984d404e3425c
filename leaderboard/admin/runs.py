from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from leaderboard.admin.evidence import RefreshesMarks
from leaderboard.admin.spending import SpendingActions
from leaderboard.models import Job, Run
from leaderboard.queries.jobs.progress import deletion_obstacles
from leaderboard.services.hosting import showing
from leaderboard.services.jobs import marks
from leaderboard.services.runs import publishing, signs


class RunLabelsForm(forms.ModelForm[Run]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["simulator"] = self.instance.simulator_as_written
        if "clearance" in self.fields:
            self.fields[
                "clearance"
            ].help_text = (
                "Why this doubtful run is real play. The reason is public, and lets it be ranked. Empty it to withdraw."
            )


@admin.register(Run)
class RunAdmin(RefreshesMarks, SpendingActions):
    form = RunLabelsForm
    list_display = ["id", "model_name", "domain", "edition", "split", "mode", "status", "origin", "is_public"]
    list_display_links = ["id", "model_name"]
    list_filter = ["is_public", "status", "origin", "domain"]
    search_fields = ["model_name", "file_name"]
    readonly_fields = ["is_public", "owner", "file_name", "domain", "edition", "split", "mode", "status", "pass_k"]
    fields = ["model_name", "model", "organisation", "reasoning_effort", "simulator", *readonly_fields]
    actions = ["publish", "unpublish", "rerun", "judge_again", "review_with_model"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_fields(self, request: HttpRequest, obj: Run | None = None) -> Any:
        is_doubtful = obj and obj.status == Run.Status.DOUBTFUL
        return [*super().get_fields(request, obj), *(["clearance"] if is_doubtful else [])]

    def save_model(self, request: HttpRequest, obj: Run, form: Any, change: bool) -> None:
        """A corrected name finds its model again, unless a model was chosen with it."""
        obj.name_simulator(form.cleaned_data["simulator"])
        obj.save()
        if "clearance" in form.changed_data:
            signs.clear(obj, form.cleaned_data["clearance"])
        if obj.is_public and "model_name" in form.changed_data and "model" not in form.changed_data:
            publishing.publish(obj)
        if {"model_name", "model", "reasoning_effort", "simulator"} & set(form.changed_data):
            marks.record_again(obj.reruns.all())

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        *deleted, protected = super().get_deleted_objects(objs, request)
        busy = Job.objects.filter(run__in=objs, state__in=[Job.State.RUNNING, Job.State.CANCELLED])
        return *deleted, [*protected, *deletion_obstacles(busy)]

    @admin.action(description="Publish", permissions=["change"])
    def publish(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        for run in runs:
            showing.put_up(run)
            self.log_change(request, run, "Published.")

    @admin.action(description="Make private", permissions=["change"])
    def unpublish(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        for run in runs:
            showing.take_down(run)
            self.log_change(request, run, "Made private.")
