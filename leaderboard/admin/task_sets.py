from typing import Any
from urllib.parse import urlencode

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from harness.wording import clipped
from leaderboard.forms.task_sets import GenerateForm, NewSetForm, PersonasForm, UploadForm
from leaderboard.models import Persona, Run, TaskSet
from leaderboard.services.boards import task_sets
from leaderboard.templatetags.markup import draw

#: By the `from` in the address of the page that adds a set.
_FORMS: dict[str, type[NewSetForm]] = {"seed": GenerateForm, "file": UploadForm, "personas": PersonasForm}
_FACTS = ["slug", "domain", "edition", "task_count", "like_split", "source", "created", "links"]


@admin.register(Persona)
class PersonaAdmin(admin.ModelAdmin[Persona]):
    list_display = ["name", "opening"]
    search_fields = ["name", "text"]
    actions = ["make_task_set"]

    @admin.display(description="Text")
    def opening(self, persona: Persona) -> str:
        return clipped(persona.text, 140)

    @admin.action(description="Run a domain’s tasks under these personas")
    def make_task_set(self, request: HttpRequest, personas: QuerySet[Persona]) -> HttpResponse:
        query = urlencode({"from": "personas", "personas": [each.name for each in personas]}, doseq=True)
        return redirect(f"{reverse('admin:leaderboard_taskset_add')}?{query}")


@admin.register(TaskSet)
class TaskSetAdmin(admin.ModelAdmin[TaskSet]):
    change_form_template = "leaderboard/task_sets/admin_form.html"
    list_display = ["name", "slug", "domain", "edition", "task_count", "like_split", "is_private", "links"]
    list_filter = ["is_private", "domain"]
    search_fields = ["name", "slug"]
    actions = ["make_public", "make_private"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[TaskSet]:
        return super().get_queryset(request).defer("packed_tasks")

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        """Without Django's transaction, which in SQLite would stop every other writer while tasks are being made."""
        return self._changeform_view(request, None, form_url, extra_context)  # type: ignore[attr-defined,no-any-return]

    def get_form(self, request: HttpRequest, obj: TaskSet | None = None, change: bool = False, **kwargs: Any) -> Any:
        if obj is None:
            kwargs["form"] = _FORMS.get(request.GET.get("from", ""), GenerateForm)
        return super().get_form(request, obj, change, **kwargs)

    def get_fields(self, request: HttpRequest, obj: TaskSet | None = None) -> Any:
        return ["name", "is_private", *_FACTS] if obj else super().get_fields(request)

    def get_readonly_fields(self, request: HttpRequest, obj: TaskSet | None = None) -> list[str]:
        return _FACTS if obj else []

    def get_prepopulated_fields(self, request: HttpRequest, obj: TaskSet | None = None) -> dict[str, Any]:
        return {} if obj else {"slug": ["name"]}

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"personas": request.GET.getlist("personas")}

    def save_model(self, request: HttpRequest, obj: TaskSet, form: Any, change: bool) -> None:
        if change:
            obj.save(update_fields=["name", "is_private"])
            return
        task_sets.create(form.draft)
        for warning in form.draft.warnings:
            self.message_user(request, warning, messages.WARNING)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would count a set's own baselines and stored tasks as reasons to keep it."""
        in_use = [f"The runs on {each}" for each in objs if task_sets.has_runs(each)]
        return [f"{each}, with its baselines" for each in objs], {"task sets": len(objs)}, set(), in_use

    def delete_model(self, request: HttpRequest, obj: TaskSet) -> None:
        task_sets.delete(obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[TaskSet]) -> None:
        for task_set in queryset:
            task_sets.delete(task_set)

    def links(self, task_set: TaskSet) -> str:
        links = {
            "Run a model": f"{reverse('admin:leaderboard_job_add')}?task_set={task_set.pk}",
            "Download": reverse("api-task-set-download", args=[task_set.slug]),
        }
        if task_set.runs.filter(is_public=True).exclude(status=Run.Status.INCOMPLETE).exists():
            links["Board"] = task_set.board_page
        return draw("figures", "links", links)

    @admin.action(description="Make public: tasks, transcripts and all", permissions=["change"])
    def make_public(self, request: HttpRequest, chosen: QuerySet[TaskSet]) -> None:
        self._set_privacy(request, chosen, is_private=False)

    @admin.action(description="Make private: show only scores", permissions=["change"])
    def make_private(self, request: HttpRequest, chosen: QuerySet[TaskSet]) -> None:
        self._set_privacy(request, chosen, is_private=True)

    def _set_privacy(self, request: HttpRequest, chosen: QuerySet[TaskSet], *, is_private: bool) -> None:
        state = "private" if is_private else "public"
        for task_set in chosen:
            task_set.is_private = is_private
            task_set.save(update_fields=["is_private"])
            self.log_change(request, task_set, f"Made {state}.")
            self.message_user(request, f"{task_set} is {state}.")
