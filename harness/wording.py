"""Small pieces of the sentences in findings and causes."""

import json
from collections.abc import Sequence
from typing import Any

from domains.changes import Change

_as_json = json.JSONEncoder(ensure_ascii=False).encode


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def clipped(text: str, width: int = 80) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def shown(value: Any, width: int = 80) -> str:
    return clipped(_as_json(value), width)


def listed(items: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(clipped(item) for item in items[:most]) + rest


def inert(value: object) -> object:
    """The value, with a quote before it if a spreadsheet would run it as a formula."""
    is_formula = isinstance(value, str) and (value.lstrip().startswith(tuple("=+-@＝＋－＠")) or value[:1].isspace())
    return f"'{value}" if is_formula else value


def contrast(change: Change, old: str, new: str) -> str:
    """One difference, as "`path` is X <new>, and Y <old>". Long texts are shown from where they part."""
    before, after = change.before, change.after
    if isinstance(before, str) and isinstance(after, str):
        common = next((at for at, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]), None)
        skip = (min(len(before), len(after)) if common is None else common) - 25
        if skip > 20:
            before, after = f"…{before[skip:]}", f"…{after[skip:]}"
    values = (
        "absent" if change.kind == "removed" else shown(after),
        "absent" if change.kind == "added" else shown(before),
    )
    return f"{clipped(change.label) or 'it'} is {values[0]} {new}, and {values[1]} {old}"
