"""The official leaderboard's manifest.json, which says which of the entries beside it are on the board."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from harness.results.formats.containers import SUBMISSION
from harness.results.limits import UnreadableError

MANIFEST = "manifest.json"


class Manifest(Struct):
    # Of any type, so that one wrong entry does not cost the others.
    submissions: list[Any] = []
    voice_submissions: list[Any] = []
    legacy_submissions: list[Any] = []

    @classmethod
    def read(cls, content: bytes) -> "Manifest":
        """Decodes a manifest.json. Raises `UnreadableError`."""
        try:
            return msgspec.json.decode(content.removeprefix(b"\xef\xbb\xbf"), type=cls)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise UnreadableError(f"It is not the official leaderboard's manifest: {error}") from error

    @property
    def entries(self) -> list[str]:
        """The entries' names. There are none in a manifest.json that is something else's, such as a web page's."""
        return list(dict.fromkeys(map(str, [*self.submissions, *self.voice_submissions, *self.legacy_submissions])))

    def lists(self, file: Path) -> bool:
        return entry_of(file) in self.entries


def entry_of(file: Path) -> str:
    """The name of a file's entry, which is NAME/submission.json, or NAME.json in a flat copy."""
    return file.absolute().parent.name if file.name == SUBMISSION else file.stem
