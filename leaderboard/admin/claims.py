from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from harness.claims.figures import brief
from leaderboard.admin.evidence import RefreshesMarks
from leaderboard.admin.spending import SpendingActions
from leaderboard.models import Attachment, Claim
from leaderboard.models.claims import SETTINGS
from leaderboard.queries.claims import ledger
from leaderboard.services.claims import lifecycle


class AttachmentInline(admin.TabularInline[Attachment, Claim]):
    model = Attachment
    fields = ["run", "on_behalf", "attached_by", "created"]
    readonly_fields = ["attached_by", "created"]
    raw_id_fields = ["run"]
    extra = 0


@admin.register(Claim)
class ClaimAdmin(RefreshesMarks, SpendingActions):
    list_display = ["model_name", "domain", "figure", "measured_by", "source", "state", "verdict", "proposer"]
    list_filter = ["state", "measured_by", "domain"]
    list_per_page = 50
    list_select_related = ["proposer", "model__organisation"]
    ordering = ["-id"]
    search_fields = ["model_name", "organisation", "measurer", "source"]
    fieldsets = [
        (None, {"fields": ["state", "proposer", "submission"]}),
        ("The figure", {"fields": ["model_name", "model", "organisation", "domain", "figures", "drops_zeros"]}),
        ("Its source", {"fields": ["source", "source_url", "date", "month_only", "second_hand"]}),
        ("Who measured it", {"fields": ["measured_by", "measurer"]}),
        ("Stated settings", {"fields": [*SETTINGS, "voice", "notes"]}),
    ]
    inlines = [AttachmentInline]
    actions = ["approve", "reject", "rerun"]

    def get_readonly_fields(self, request: HttpRequest, obj: Claim | None = None) -> list[str]:
        """The model follows from the aliases, and a submission's claim is published with it."""
        return ["proposer", "submission", "model", *(["state"] if obj and obj.submission_id else [])]

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        public = ledger.current().claims
        for claim in changelist.result_list:
            claim.present_verdict = public[claim.pk].verdict if claim.pk in public else None
        return changelist

    def verdict(self, claim: Claim) -> str | None:
        return getattr(claim, "present_verdict", None)

    def figure(self, claim: Claim) -> str:
        k, figure = claim.headline
        return f"pass^{k} {brief(figure)}%"

    def save_model(self, request: HttpRequest, obj: Claim, form: Any, change: bool) -> None:
        lifecycle.decide(obj, obj.state)

    def save_formset(self, request: HttpRequest, form: Any, formset: Any, change: bool) -> None:
        for each in formset.forms:
            if "run" in each.changed_data:
                each.instance.attached_by = request.user
        formset.save()

    @admin.action(description="Approve and publish", permissions=["change"])
    def approve(self, request: HttpRequest, chosen: QuerySet[Claim]) -> None:
        self._decide(request, chosen, Claim.State.APPROVED)

    @admin.action(description="Reject", permissions=["change"])
    def reject(self, request: HttpRequest, chosen: QuerySet[Claim]) -> None:
        self._decide(request, chosen, Claim.State.REJECTED)

    def _decide(self, request: HttpRequest, chosen: QuerySet[Claim], state: Claim.State) -> None:
        for claim in chosen:
            if claim.submission_id:
                self.message_user(request, f"{claim} is decided with its submission.", messages.ERROR)
                continue
            lifecycle.decide(claim, state)
            self.log_change(request, claim, f"{state.label}.")
            self.message_user(request, f"{claim} is {state}.")
