"""JSON decoding that leaves each trial undecoded until it is needed, and says where a fault is."""

import io
import itertools
import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from harness.results.limits import (
    MAX_TRIALS,
    MAX_VALUES,
    LimitError,
    UnreadableError,
    check_count,
    too_deep,
)

T = TypeVar("T")
#: Each trial's JSON path, and what loads it.
Sources = list[tuple[str, Callable[[], bytes]]]
_NEXT_OBJECT = re.compile(rb"\s*{")
_FAULT = re.compile(r"JSON is malformed: (.*) \(byte (\d+)\)")
_DOCUMENT = re.compile(rb"[{\[]")
_QUOTED = re.compile(rb'"(?:\[(?:\s|\\[nrt])*+)?{(?:\s|\\[nrt])*+\\"')
# Each runs up to the next thing that Python writes and JSON does not allow, and never steps back.
_TO_CONSTANT = re.compile(rb'(?:[^"NI-]++|"(?:[^"\\]++|\\.)*+"?|(?!NaN|-?Infinity).)*+(NaN|-?Infinity)')
_TO_HALF_PAIR = re.compile(rb"(?:[^\\]++|\\ud[89ab]..\\ud[c-f]..|\\(?!ud[89a-f]).)*+(\\ud[89a-f]..)", re.I)


class WrongTypeError(UnreadableError):
    """A value has the wrong type. The message gives its JSON path."""


class Fields(msgspec.Struct):
    """The fields that matter in a top-level object. One that is absent is empty."""

    simulations: Raw = Raw()
    tasks: Raw = Raw()
    info: Raw = Raw()
    timestamp: Raw = Raw()
    # In place of `info`, in the files of some forks.
    domain: Raw = Raw()
    agent: Raw = Raw()
    model: Raw = Raw()
    # Where a script keeps the settings.
    config: Raw = Raw()
    metadata: Raw = Raw()
    # In a lone trial of either format.
    messages: Raw = Raw()
    ticks: Raw = Raw()
    traj: Raw = Raw()
    # In a submission.json.
    model_name: Raw = Raw()


def in_utf8(data: bytes) -> bytes:
    encoding = json.detect_encoding(data)
    try:
        return data if encoding == "utf-8" else data.decode(encoding).encode()
    except UnicodeError as error:
        raise UnreadableError(f"It is not valid text ({error}).") from None


def is_json_lines(data: bytes) -> bool:
    """Whether the first line is an object and the next begins another, which no single JSON value allows.

    Objects that were encoded twice, and so are strings, count however few they are.
    """
    if _QUOTED.match(data):
        return True
    first = re.match(rb"\s*{", data)
    end = data.find(b"\n", first.end()) if first else -1
    return end > 0 and data[max(0, end - 20) : end].rstrip().endswith(b"}") and bool(_NEXT_OBJECT.match(data, end))


def lenient_json(source: str) -> Any:
    """Parses JSON as the reference does, with Python's own parser, with null for what JSON cannot hold."""
    try:
        value = json.loads(source.strip(), parse_constant=lambda _: None)
        return msgspec.json.decode(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None


def standard_json(data: bytes, unfolded: Callable[[bytes], Iterable[bytes]] = lambda part: [part]) -> bytes:
    """A document as valid JSON in UTF-8, or several in a row as a list.

    If it is an outline, `unfolded` gives what a part of it stands for.
    """
    data = in_utf8(data)
    try:
        try:
            msgspec.json.decode(data, type=Raw)
        except msgspec.DecodeError:
            if b"NaN" in data or b"Infinity" in data:
                data = _replaced(data, _TO_CONSTANT, b"null")
            data = _replaced(data, _TO_HALF_PAIR, rb"\ufffd")
            data = _as_one(data)
    except RecursionError:
        raise too_deep() from None
    except UnicodeError as error:
        raise UnreadableError(f"It is not valid text ({error}).") from None
    except msgspec.DecodeError as error:
        raise UnreadableError(_bad_json(data, error, unfolded)) from None
    return data


def _as_one(data: bytes) -> bytes:
    """Raises `msgspec.DecodeError`, with its place in the whole."""
    view, starts = memoryview(data), [0]
    while True:
        try:
            msgspec.json.decode(view[starts[-1] :], type=Raw)
            break
        except msgspec.DecodeError as error:
            if not (fault := _FAULT.search(str(error))):
                raise
            byte = starts[-1] + int(fault[2])
            if fault[1] != "trailing characters" or not _DOCUMENT.match(data, byte - 1):
                raise msgspec.DecodeError(f"JSON is malformed: {fault[1]} (byte {byte})") from None
            starts.append(byte - 1)
            check_count(len(starts), MAX_TRIALS, "JSON documents or more")
    pieces = (view[start:end] for start, end in itertools.pairwise([*starts, len(data)]))
    return data if len(starts) == 1 else b"[%b]" % b",".join(pieces)


def unquoted(raw: Raw) -> Raw:
    """The objects that a string holds as JSON, as a database or a data frame saves them; or else the value."""
    if _QUOTED.match(memoryview(raw)):
        with suppress(UnreadableError):
            return Raw(standard_json(_decode(raw, str, "$").encode()).strip())
    return raw


def fields_of(raw: Raw | bytes) -> Fields:
    """An object's top-level fields. For any other value they are all empty."""
    try:
        return msgspec.json.decode(raw, type=Fields)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return Fields()


def fields_in(raw: Raw | bytes) -> dict[str, Raw]:
    """All the fields of an object, undecoded, however large they are. For any other value there are none."""
    seen = itertools.count(1)

    def counted(_: type, name: str) -> _Name:
        check_count(next(seen), MAX_TRIALS, "fields or more in one object")
        return _Name(name)

    try:
        if len(raw) < MAX_VALUES:
            return msgspec.json.decode(raw, type=dict[str, Raw])
        fields = msgspec.json.decode(raw, type=dict[_Name, Raw], dec_hook=counted)
    except (msgspec.DecodeError, UnicodeError):
        return {}
    return {str(name): value for name, value in fields.items()}


class _Name(str):
    """A type of its own, so that msgspec calls a hook for each."""


def trial_entries(raw: Raw | bytes, where: str) -> list[Raw]:
    """The elements of a list, undecoded. A list past the limit is refused without being built."""
    if _most_values(raw) > MAX_VALUES and _decode(raw, _first_elements(), where).last:
        raise LimitError(f"It has too many trials: the limit is {MAX_TRIALS:,}.")
    entries = _decode(raw, list[Raw] | None, where) or []
    check_count(len(entries), MAX_TRIALS, "trials")
    return list(map(unquoted, entries))


def in_list(entries: list[Raw], where: str) -> Sources:
    return [(f"{where}[{index}]", partial(bytes, entry)) for index, entry in enumerate(entries)]


def _most_values(raw: Raw | bytes) -> int:
    view, step = memoryview(raw), 2**20
    return sum(bytes(view[start : start + step]).count(b",") for start in range(0, len(view), step))


@cache
def _first_elements() -> Any:
    """A type that takes one element more than the limit, and skips the rest."""
    names = [*(f"f{index}" for index in range(MAX_TRIALS)), "last"]
    return msgspec.defstruct("Elements", [(name, Raw, Raw()) for name in names], array_like=True)


def _replaced(data: bytes, up_to: re.Pattern[bytes], replacement: bytes) -> bytes:
    """Replaces each match. `re.sub` would hold every piece at once, and retry from each byte of a cut-off file."""
    written, view, position = io.BytesIO(), memoryview(data), 0
    while found := up_to.match(data, position):
        written.writelines((view[position : found.start(1)], replacement))
        position = found.end()
    if not position:
        return data
    written.write(view[position:])
    return written.getvalue()


def _bad_json(data: bytes, error: msgspec.DecodeError, unfolded: Callable[[bytes], Iterable[bytes]]) -> str:
    if not data or data.isspace():
        return "The file is empty."
    found = _FAULT.search(str(error))
    why, byte = (found[1], int(found[2])) if found else ("the file ends too early, so it was cut short", len(data))
    before, line, column, byte = unfolded(data[:byte]), 1, 1, 0
    for piece in before:
        line, byte = line + piece.count(b"\n"), byte + len(piece)
        column = len(piece) - piece.rfind(b"\n") if b"\n" in piece else column + len(piece)
    return f"It is not valid JSON: {why}, at line {line}, column {column} (byte {byte})."


def decode(raw: Raw | bytes, kind: type[T], where: str) -> T:
    # A value and its comma take two bytes at least.
    if len(raw) > 2 * MAX_VALUES:
        check_count(_most_values(raw), MAX_VALUES, f"values at `{where}`")
    decoded: T = _decode(raw, kind, where)
    return decoded


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind)


def _decode(raw: Raw | bytes, kind: Any, where: str) -> Any:
    try:
        return _decoder(kind).decode(raw)
    except RecursionError:
        raise too_deep() from None
    except UnicodeError:
        raise WrongTypeError(f"Text that is not UTF-8 at `{where}`") from None
    except msgspec.DecodeError as error:
        what, _, path = str(error).partition(" - at `$")
        raise WrongTypeError(f"{what[:200]} at `{where}{path.removesuffix('`')}`") from None
