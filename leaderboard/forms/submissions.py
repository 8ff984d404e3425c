from itertools import product
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from domains import registry
from harness.claims.figures import figures_of
from leaderboard.forms.fields import PercentageField
from leaderboard.models import Submission
from leaderboard.queries.submissions.contents import editions_to_give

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
    edition = forms.ChoiceField(required=False, help_text="Only for files that hold no tasks.")

    class Meta:
        model = Submission
        fields = ["model_name", "organisation", "user_model", "custom", "links", "notes"]
        widgets = {"links": forms.Textarea({"rows": 2}), "notes": forms.Textarea({"rows": 3})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        for name, filled in self.instance.filled.items():
            self.initial[name] = self.instance.stated(name)
            self.fields[name].widget.attrs["placeholder"] = filled
        domains = registry.names()
        self.fields["file"].required = not self.instance.pk
        for name, values in (("domain", domains), ("edition", editions_to_give())):
            self.fields[name].choices = [("", "As the files say"), *zip(values, values, strict=True)]  # type: ignore[attr-defined]
        claimed = self.instance.claimed
        self._claimed_domains = list(dict.fromkeys([*domains, *claimed]))
        self.claimed_ks = sorted({*CLAIMED_KS, *(k for figures in claimed.values() for k in figures)}, key=int)
        for domain, k in product(self._claimed_domains, self.claimed_ks):
            label = f"{domain} pass^{k}"
            field = PercentageField(label=label, initial=claimed.get(domain, {}).get(k), required=False)
            field.widget.attrs["aria-label"] = label
            self.fields[claimed_field(domain, k)] = field

    def claimed_rows(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(domain, [self[claimed_field(domain, k)] for k in self.claimed_ks]) for domain in self._claimed_domains]

    def has_claims(self) -> bool:
        return any(field.value() for _, fields in self.claimed_rows() for field in fields)

    def clean(self) -> None:
        super().clean()
        claimed = {
            domain: figures_of({k: self.cleaned_data.get(claimed_field(domain, k)) for k in self.claimed_ks})
            for domain in self._claimed_domains
        }
        self.instance.claimed = {domain: figures for domain, figures in claimed.items() if figures}


def as_inputs(fields: dict[str, Any]) -> dict[str, str]:
    """A submission's fields, by the names of the form's inputs."""
    claimed = fields["claimed"]
    inputs = {claimed_field(domain, k): figure for domain in claimed for k, figure in claimed[domain].items()}
    return inputs | {name: fields[name] for name in SubmissionForm.Meta.fields if name in fields}


def claimed_field(domain: str, k: str) -> str:
    return f"{domain}_pass_{k}"


class RemovalForm(forms.Form):
    id = forms.IntegerField()


class NoteForm(forms.Form):
    note = forms.CharField(required=False, max_length=2000, label="Note for the owner")


class DecisionForm(NoteForm):
    seen = forms.DateTimeField(widget=forms.HiddenInput)
