"""Rows that show when they have changed, so that any process can tell whether what it remembers of them still holds."""

import secrets
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from django.db import models

_Row = TypeVar("_Row", bound=models.Model)
_Value = TypeVar("_Value")


def new_revision() -> int:
    """Random, so that writers need no shared counter, and a table's sum of revisions moves with any change."""
    return secrets.randbits(31)


class RevisedQuerySet(models.QuerySet[_Row]):
    def update(self, **values: Any) -> int:
        return super().update(**values | {"revision": new_revision()})


class derived(Generic[_Value]):
    """A property that is worked out once on a row that `is_kept`, and each time on any other, which may be edited."""

    def __init__(self, work_out: Callable[[Any], _Value]) -> None:
        self._work_out, self.__doc__ = work_out, work_out.__doc__

    def __get__(self, row: "Revised | None", owner: type | None = None) -> _Value:
        if row is None:
            return self  # type: ignore[return-value]
        value = self._work_out(row)
        if row.is_kept:
            vars(row)[self._work_out.__name__] = value
        return value


class Revised(models.Model):
    revision = models.IntegerField(default=new_revision, editable=False)
    #: Set on a row that a process keeps, and only reads, until its revision changes.
    is_kept = False

    objects = RevisedQuerySet.as_manager()

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        self.revision = new_revision()
        if fields := options.get("update_fields"):
            options["update_fields"] = [*fields, "revision"]
        super().save(**options)
