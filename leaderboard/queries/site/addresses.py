"""Addresses for long lists, where `reverse` for each row would take longer than the rest of the page."""

from functools import cache

from django.urls import reverse

_STAND_IN = "9876543210"


def address(name: str, *ids: int) -> str:
    return _pattern(name, len(ids)).format(*ids)


@cache
def _pattern(name: str, count: int) -> str:
    return reverse(name, args=[_STAND_IN] * count).replace(_STAND_IN, "{}")
