"""What its maker says of a run: a name, tags, and whether its agent is custom. No label is part of its identity."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Self

from msgspec.structs import replace

from harness.results.secrets import Scrubber
from harness.results.trajectory import Settings
from harness.wording import shown

MAX_TAGS = 50
MAX_LABEL_LENGTH = 200
TAG_KEY = re.compile(r"[A-Za-z][A-Za-z0-9_./-]{0,49}")
#: The keywords of a Python call. `tag` is the flag's own spelling.
LABEL_KEYWORDS = ("name", "tags", "tag", "custom")


class LabelError(ValueError):
    """A name or a tag that a run cannot have."""


class RunLabels(NamedTuple):
    name: str = ""
    #: An empty value removes its tag.
    tags: Mapping[str, str] = {}
    custom: bool = False

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Takes its own out of `keywords`, with tags as a mapping or as `KEY=VALUE`. Raises `LabelError`."""
        tags = _tags(keywords.get("tag") or {}) | _tags(keywords.get("tags") or {})
        return cls(_text(keywords.get("name") or "", "A name"), _within_limit(tags), bool(keywords.get("custom")))

    def over(self, settings: Settings) -> Settings:
        """The settings with these labels, and those of their own that these leave alone. Raises `LabelError`."""
        tags = _within_limit({key: value for key, value in {**settings.tags, **self.tags}.items() if value})
        return replace(settings, name=self.name or settings.name, tags=tags, custom=self.custom or settings.custom)


def labels_in_file(given: Any) -> RunLabels:
    """Reads what `labels_for_file` wrote. A label that was edited into something else is passed over."""
    name, tags, custom = (given.get(each) if isinstance(given, dict) else None for each in RunLabels._fields)
    found: dict[str, str] = {}
    for key, value in list(tags.items())[:MAX_TAGS] if isinstance(tags, dict) else ():
        with suppress(LabelError):
            found |= _tags({key: value})
    try:
        name = _text(name or "", "A name")
    except LabelError:
        name = ""
    return RunLabels(name, found, custom is True)


def labels_for_file(settings: Settings) -> dict[str, Any]:
    labels = RunLabels(settings.name or "", settings.tags, settings.custom)
    return {field: value for field, value in labels._asdict().items() if value}


def number_in(value: str) -> float | None:
    with suppress(ValueError):
        if math.isfinite(number := float(value)):
            return number
    return None


def _tags(given: Mapping[Any, Any] | Iterable[str] | str) -> dict[str, str]:
    pairs = given.items() if isinstance(given, Mapping) else map(_pair, [given] if isinstance(given, str) else given)
    tags = {}
    for key, value in pairs:
        if not TAG_KEY.fullmatch(str(key)):
            raise LabelError(f"A tag's key is a letter and up to 49 letters, digits and _./-, not {shown(str(key))}.")
        tags[key] = _text(value, f"The tag {key}")
    return tags


def _pair(tag: str) -> tuple[str, str]:
    key, has_value, value = str(tag).partition("=")
    if not has_value:
        raise LabelError(f"Give a tag as KEY=VALUE, such as step=500, not {shown(key)}.")
    return key.strip(), value


def _text(value: Any, what: str) -> str:
    text = str(value).strip()
    if value is None or isinstance(value, dict | list) or len(text) > MAX_LABEL_LENGTH or not text.isprintable():
        raise LabelError(f"{what} must be a number, or one line of at most {MAX_LABEL_LENGTH} characters.")
    return Scrubber().name(text)


def _within_limit(tags: dict[str, str]) -> dict[str, str]:
    if len(tags) > MAX_TAGS:
        raise LabelError(f"A run has at most {MAX_TAGS} tags.")
    return tags
