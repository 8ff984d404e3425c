"""How a call's arguments differ from the expected ones, in words."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from domains.changes import Change, diff
from harness.wording import clipped, counted, listed, shown

#: Setting equal items aside takes quadratic time, so longer lists are compared in order.
_LONG_LIST = 100


class Mistake(NamedTuple):
    argument: str
    #: To follow the tool's name.
    words: str


def mistake_in(given: dict[str, Any], expected: dict[str, Any]) -> Mistake | None:
    """The first difference that is likely to matter. Tools often ignore order, a stray key, and 2 against 2.0."""
    changes = list(_changes(expected, given))
    real = [change for change in changes if not _is_cosmetic(change)]
    changed = {change.path[0] for change in changes}
    reordered = sorted(name for name in expected.keys() & given.keys() - changed if expected[name] != given[name])
    if reordered and not real:
        return Mistake(reordered[0], f"with {listed(reordered)} in another order than expected")
    if not (found := real or changes or list(diff(expected, given))):
        return None
    more = f" ({counted(len(found) - 1, 'more difference')})" if found[1:] else ""
    return Mistake(str(found[0].path[0]), _in_words(found[0]) + more)


def hallmark(expected: dict[str, Any], calls: list[dict[str, Any]]) -> str:
    """Words for a value of the expected arguments that none of these calls has in that place."""
    for path, value in _leaves(expected):
        if all((path, value) not in _leaves(given) for given in calls):
            return f"with {clipped(Change(path, None, None).label)} = {shown(value)}"
    return ""


def _leaves(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, key))
    else:
        yield path, value


def values_in(arguments: dict[str, Any]) -> list[Any]:
    return [value for _, value in _leaves(arguments)]


def _changes(expected: dict[str, Any], given: dict[str, Any]) -> Iterator[Change]:
    for name in expected | given:
        wanted, got = expected.get(name), given.get(name)
        if isinstance(wanted, list) and isinstance(got, list) and max(len(wanted), len(got)) <= _LONG_LIST:
            yield from _list_changes(name, wanted, got)
        else:
            before, after = ({name: side[name]} if name in side else {} for side in (expected, given))
            yield from diff(before, after)


def _list_changes(name: str, wanted: list[Any], got: list[Any]) -> Iterator[Change]:
    """An item that both lists hold is no mistake, wherever it stands."""
    lacking, surplus = list(wanted), []
    for at, item in enumerate(got):
        if item in lacking:
            lacking.remove(item)
        else:
            surplus.append(at)
    for place, number in zip_longest(surplus, range(len(lacking))):
        if place is None:
            yield Change((name, 0), lacking[number], None, "removed")
        elif number is None:
            yield Change((name, place), None, got[place], "added")
        else:
            yield from diff(lacking[number], got[place], (name, place))


def _is_cosmetic(change: Change) -> bool:
    if change.kind == "changed":
        return bool(change.before == change.after)
    return len(change.path) > 1 and isinstance(change.path[-1], str)


def _in_words(change: Change) -> str:
    label, holder = clipped(change.label), clipped(change._replace(path=change.path[:-1]).label)
    in_list = isinstance(change.path[-1], int)
    if change.kind == "added":
        return f"with an extra {shown(change.after)} in {holder}" if in_list else f"with an unexpected {label}"
    if change.kind == "removed":
        return f"without {shown(change.before)} in {holder}" if in_list else f"without {label} = {shown(change.before)}"
    return f"with {label} = {shown(change.after)}, where {shown(change.before)} is expected"
