"""Rows that show when they have changed, so that any process can tell whether what it remembers of them still holds."""

import secrets
from typing import Any, TypeVar

from django.db import models

_Row = TypeVar("_Row", bound=models.Model)


def new_revision() -> int:
    """Random, so that writers need no shared counter, and a table's sum of revisions moves with any change."""
    return secrets.randbits(31)


class RevisedQuerySet(models.QuerySet[_Row]):
    def update(self, **values: Any) -> int:
        return super().update(**values | {"revision": new_revision()})


class Revised(models.Model):
    revision = models.IntegerField(default=new_revision, editable=False)

    objects = RevisedQuerySet.as_manager()

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        self.revision = new_revision()
        if fields := options.get("update_fields"):
            options["update_fields"] = [*fields, "revision"]
        super().save(**options)
