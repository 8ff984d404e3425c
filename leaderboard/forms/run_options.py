"""Form fields for the options that `harness.live.options` declares."""

import re
from typing import Any

from django import forms

from harness.live.options import Option, OptionGroup

#: Spaces part ids, but not in square brackets, as in `2[PERSONA:In a hurry]`, or in double quotes.
_ID = re.compile(r'"([^"]+)"|((?:\[[^][]*\]|\S)+)')


def field_for(option: Option, **overrides: Any) -> forms.Field:
    shown: dict[str, Any] = {"label": option.label, "help_text": option.help, "required": False}
    shown |= {"initial": option.default or None} | overrides
    if option.choices:
        return forms.ChoiceField(choices=list(option.choices.items()), **shown)
    if option.kind in (int, float):
        low, high = option.bounds or (None, None)
        number: Any = forms.IntegerField if option.kind is int else forms.FloatField
        field: forms.Field = number(min_value=low, max_value=high, **shown)
        return field
    return forms.BooleanField(**shown) if option.kind is bool else forms.CharField(**shown)


def fields_for(group: type[OptionGroup]) -> dict[str, forms.Field]:
    return {name: field_for(option) for name, option in group.declared().items()}


def values_for(group: type[OptionGroup], cleaned: dict[str, Any]) -> dict[str, Any]:
    """The values that a form gives to a group's fields. One that was left empty keeps its default."""
    return {
        name: _ids(cleaned[name]) if option.kind is tuple else cleaned[name]
        for name, option in group.declared().items()
        if cleaned[name] not in (None, "")
    }


def _ids(text: str) -> tuple[str, ...]:
    return tuple(quoted or plain for quoted, plain in _ID.findall(text))
