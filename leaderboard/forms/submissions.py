from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from domains import registry
from leaderboard.models import Submission

CLAIMED_KS = ("1", "2", "3", "4")


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = FilesInput

    def clean(self, data: Any, initial: Any = None) -> list["UploadedFile[bytes]"]:
        clean_one = super().clean
        return [file for each in data or [None] if (file := clean_one(each))]


class SubmissionForm(forms.ModelForm[Submission]):
    """For a new submission, and for changing a private one or adding files to it."""

    file = FilesField(
        label="Results files", allow_empty_file=True, error_messages={"required": "Choose at least one results file."}
    )
    domain = forms.ChoiceField(required=False, help_text="Only for files that do not name theirs.")

    class Meta:
        model = Submission
        fields = ["model_name", "organisation", "user_model", "links", "notes"]
        widgets = {"links": forms.Textarea({"rows": 2}), "notes": forms.Textarea({"rows": 3})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, label_suffix="", **kwargs)
        domains = registry.names()
        self.fields["file"].required = not self.instance.pk
        self.fields["domain"].choices = [("", "As the files say"), *zip(domains, domains, strict=True)]  # type: ignore[attr-defined]
        self._claimed_domains = list(dict.fromkeys([*domains, *self.instance.claimed]))
        for domain in self._claimed_domains:
            for k in CLAIMED_KS:
                label = f"{domain} pass^{k}"
                self.fields[claimed_field(domain, k)] = forms.FloatField(
                    label=label,
                    required=False,
                    min_value=0,
                    max_value=100,
                    initial=self.instance.claimed.get(domain, {}).get(k),
                    widget=forms.NumberInput({"aria-label": label}),
                )

    def claimed_rows(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(domain, [self[claimed_field(domain, k)] for k in CLAIMED_KS]) for domain in self._claimed_domains]

    def has_claims(self) -> bool:
        return any(field.value() not in (None, "") for _, fields in self.claimed_rows() for field in fields)

    def clean(self) -> None:
        super().clean()
        given = self.cleaned_data
        claimed = {
            domain: {k: value for k in CLAIMED_KS if (value := given.get(claimed_field(domain, k))) is not None}
            for domain in self._claimed_domains
        }
        self.instance.claimed = {domain: figures for domain, figures in claimed.items() if figures}


def claimed_field(domain: str, k: str) -> str:
    return f"{domain}_pass_{k}"


class DecisionForm(forms.Form):
    note = forms.CharField(required=False, max_length=2000, label="Note for the owner")
    seen = forms.DateTimeField(widget=forms.HiddenInput)
