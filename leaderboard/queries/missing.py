"""How a query says that what was asked for is not there. Pages and the API each turn it into a 404."""

from typing import TypeVar

from django.db.models import Model, QuerySet

#: Neither database can be asked for a row with a larger one.
LARGEST_ID = 2**63 - 1
_Model = TypeVar("_Model", bound=Model)


class NotFoundError(Exception):
    """There is no such thing, or it is hidden from the viewer, who is not told which."""


def one_of(rows: QuerySet[_Model], pk: int) -> _Model:
    """The row with this id. Raises `NotFoundError` if it is not among them."""
    try:
        return rows.get(pk=pk)
    except rows.model.DoesNotExist:  # type: ignore[attr-defined]
        raise NotFoundError(f"No {rows.model.__name__} matches the given query.") from None
