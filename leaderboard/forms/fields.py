"""Fields that several forms share."""

from typing import Any

from django import forms

from harness.claims.figures import percentage


class PercentageField(forms.CharField):
    """A score in percent. It is kept as text, since its digits say how it was rounded: 98 is not 98.0."""

    widget = forms.TextInput({"inputmode": "decimal"})

    def to_python(self, value: Any) -> str:
        given = super().to_python(value)
        try:
            return percentage(given) if given else ""
        except ValueError as error:
            raise forms.ValidationError(str(error)) from error
