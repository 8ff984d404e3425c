from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from leaderboard.admin.spending import spending_page
from leaderboard.forms.grants import GrantForm
from leaderboard.models import HostedRun


def _grant(request: HttpRequest, pk: int) -> HttpResponse:
    hosted = get_object_or_404(HostedRun, pk=pk)
    return spending_page(request, f"Grant a hosted run of {hosted}", lambda data: GrantForm(data, hosted))


@admin.register(HostedRun)
class HostedRunAdmin(admin.ModelAdmin[HostedRun]):
    """Only to be read, and never deleted: the counts beside witnessed scores rest on these rows."""

    list_display = ["id", "agent_name", "board", "owner", "state", "started", "expires", "next_step"]
    list_display_links = ["id", "agent_name"]
    list_filter = ["state", "domain"]
    list_select_related = ["owner"]
    exclude = ["watched"]
    readonly_fields = ["next_step"]

    def get_urls(self) -> list[URLPattern]:
        return [path("<int:pk>/grant/", self.admin_site.admin_view(_grant), name="grant_run"), *super().get_urls()]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def next_step(self, hosted: HostedRun) -> str | None:
        if hosted.state == HostedRun.State.REQUESTED:
            pages = reverse("admin:grant_run", args=[hosted.pk]), reverse("review")
            return format_html('<a href="{}">Grant</a> or <a href="{}#hosted">decline</a>', *pages)
        return format_html('<a href="{}">Its run</a>', reverse("run", args=[hosted.run_id])) if hosted.run_id else None
