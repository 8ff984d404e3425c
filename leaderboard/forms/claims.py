from datetime import date
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.utils import timezone

from domains import registry
from harness.wording import clipped
from leaderboard.forms.fields import PercentageField
from leaderboard.models import Claim, Run
from leaderboard.models.claims import SETTINGS
from leaderboard.queries.claims.attachments import attachable_by
from leaderboard.templatetags.figures import percent

_KS = ("1", "2", "3", "4")
#: Any other is attached in the admin.
_MOST_RUNS = 100


class ProposalForm(forms.ModelForm[Claim]):
    measured_by = forms.ChoiceField(choices=[each for each in Claim.Party.choices if each[0] != Claim.Party.SUBMITTER])
    GROUPS = {
        "The figure": ["model_name", "organisation", "domain", *(f"pass_{k}" for k in _KS)],
        "Its source": ["source", "source_url", "date", "measured_by", "measurer"],
        "Settings that the source states": [*SETTINGS, "notes"],
    }

    class Meta:
        model = Claim
        fields = [
            *("model_name", "organisation", "domain", "source", "source_url", "date", "measured_by", "measurer"),
            *(*SETTINGS, "notes"),
        ]
        widgets = {
            "domain": forms.TextInput({"list": "domains"}),
            "date": forms.DateInput({"type": "date"}),
            "notes": forms.Textarea({"rows": 3}),
        }
        help_texts = {"edition": "2024, 2025 or 2026.", "split": "Such as base or test."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        for k in _KS:
            self.fields[f"pass_{k}"] = PercentageField(label=f"pass^{k}, in %", required=k == "1")
        self.fields["pass_1"].help_text = "To the source’s own digits."

    def groups(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(legend, [self[name] for name in names]) for legend, names in self.GROUPS.items()]

    def clean_domain(self) -> str:
        return str(self.cleaned_data["domain"]).lower()

    def clean_split(self) -> str:
        return str(self.cleaned_data["split"]).lower()

    def clean_date(self) -> date | None:
        given: date | None = self.cleaned_data["date"]
        # The source may be a day ahead of the server.
        if given and (given - timezone.localdate()).days > 1:
            raise forms.ValidationError("This date is in the future.")
        return given

    def clean(self) -> None:
        given = self.cleaned_data
        self.instance.figures = {k: given[f"pass_{k}"] for k in _KS if given.get(f"pass_{k}")} or None
        if given.get("measured_by") == Claim.Party.INDEPENDENT and not given.get("measurer"):
            self.add_error("measurer", "Say who measured it.")
        known = [each.edition for each in registry.editions(given.get("domain", ""))]
        if known and given.get("edition", "") not in ("", *known):
            self.add_error("edition", f"The editions of {given['domain']} are {', '.join(known)}.")


class AttachmentForm(forms.Form):
    run = forms.TypedChoiceField(coerce=int)
    on_behalf = forms.BooleanField(required=False, label="These are the claimant’s own transcripts")

    def __init__(self, data: Any = None, *, claim: Claim, account: User) -> None:
        super().__init__(data, label_suffix="")
        self.runs = {run.pk: run for run in attachable_by(account, claim).order_by("-is_public", "-pk")[:_MOST_RUNS]}
        self.fields["run"].choices = [(pk, _label(run)) for pk, run in self.runs.items()]  # type: ignore[attr-defined]
        if not account.is_staff:
            del self.fields["on_behalf"]


def _label(run: Run) -> str:
    standing = run.status if run.is_public else f"{run.status}, private"
    return f"#{run.pk} {clipped(run.model_name, 40)}: pass^1 {percent(run.score(1))} ({standing})"
