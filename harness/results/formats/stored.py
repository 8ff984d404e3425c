"""Tauboard's own stored form: one byte of format version, then zstd over JSON."""

from typing import TypeVar

import msgspec
import zstandard

from domains.tasks import Task
from harness.results.trajectory import NOTHING_KEPT, Settings

T = TypeVar("T")
#: Format 2 only added fields, each with a default, so one decoder reads both.
VERSION = 2


class Header(msgspec.Struct, omit_defaults=True):
    """All of a run but its trials."""

    settings: Settings
    tasks: list[Task]
    kept: msgspec.Raw = NOTHING_KEPT


def pack(value: object) -> bytes:
    return bytes([VERSION]) + zstandard.compress(msgspec.json.encode(value))


def unpack(packed: bytes | memoryview, kind: type[T]) -> T:
    if packed[0] > VERSION:
        raise ValueError(f"This was stored in format {packed[0]}, by a newer Tauboard. Upgrade to read it.")
    return msgspec.json.decode(zstandard.decompress(packed[1:]), type=kind)
