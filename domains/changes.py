"""Field-level differences between two versions of a record."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from operator import is_
from typing import Any, Literal, NamedTuple

from domains.state import Edit, canonical, same

Path = tuple[str | int, ...]
_LONG_LIST = 30
_ABSENT: Any = object()


class Change(NamedTuple):
    path: Path
    before: Any
    after: Any
    kind: Literal["added", "removed", "changed"] = "changed"

    @property
    def label(self) -> str:
        """The path as text, such as `reservations.Z7GOZK.flights[0].date`."""
        return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path).removeprefix(".")


def changes_of(edits: Iterable[Edit]) -> list[Change]:
    return [
        change
        for table, key, before, after in edits
        for change in diff(_ABSENT if before is None else before, _ABSENT if after is None else after, (table, key))
    ]


def diff(before: Any, after: Any, path: Path = ()) -> Iterator[Change]:
    if before is _ABSENT:
        yield Change(path, None, after, "added")
    elif after is _ABSENT:
        yield Change(path, before, None, "removed")
    elif same(before, after):
        return
    elif isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from diff(before.get(key, _ABSENT), after.get(key, _ABSENT), (*path, key))
    elif isinstance(before, list) and isinstance(after, list):
        yield from _diff_lists(before, after, path)
    else:
        yield Change(path, before, after)


def _diff_lists(before: list[Any], after: list[Any], path: Path) -> Iterator[Change]:
    """Align by element, so that one insertion is one change and not a shifted list."""
    # The versions of a long list share the items that were there already, so those need no aligning.
    shared = [*map(is_, before, after), False].index(False) if len(before) > _LONG_LIST else 0
    matcher = SequenceMatcher(None, list(map(canonical, before[shared:])), list(map(canonical, after[shared:])))
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag == "equal":
            continue
        for old, new in zip_longest(
            range(shared + old_start, shared + old_end), range(shared + new_start, shared + new_end)
        ):
            yield from diff(
                _ABSENT if old is None else before[old],
                _ABSENT if new is None else after[new],
                (*path, old if new is None else new),
            )
