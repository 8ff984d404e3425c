"""The official leaderboard's manifest.json, which says which of the entries beside it are on the board."""

from pathlib import Path

import msgspec
from msgspec import Struct

from harness.results.formats.containers import SUBMISSION
from harness.results.limits import UnreadableError

MANIFEST = "manifest.json"


class Manifest(Struct):
    submissions: list[str] = []
    voice_submissions: list[str] = []
    legacy_submissions: list[str] = []

    @classmethod
    def read(cls, content: bytes) -> "Manifest":
        """Raises `UnreadableError`."""
        try:
            return msgspec.json.decode(content.removeprefix(b"\xef\xbb\xbf"), type=cls)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise UnreadableError(f"It is not the official leaderboard's manifest: {error}") from error

    @property
    def entries(self) -> list[str]:
        """None in a manifest.json that is something else's, such as a web page's."""
        return [*self.submissions, *self.voice_submissions, *self.legacy_submissions]

    def lists(self, file: Path) -> bool:
        """An entry is NAME/submission.json, or NAME.json in a flat copy."""
        return (file.parent.name if file.name == SUBMISSION else file.stem) in self.entries
