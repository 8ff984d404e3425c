"""Reads a path that is to hold exactly one run."""

from itertools import islice
from pathlib import Path

from harness.results import formats
from harness.results.limits import UnreadableError
from harness.results.trajectory import Results


def read_one(path: Path, *, domain: str | None = None, edition: str | None = None, keep: bool = False) -> Results:
    """Reads the one run at a path. Raises `UnreadableError`, with the file's name, for anything but one run."""
    runs = []
    for found in islice(formats.read(path, domain=domain, edition=edition, keep=keep), 2):
        if isinstance(found, formats.Refusal):
            raise UnreadableError(f"{found.name}: {found.reason}")
        runs.append(found)
    if len(runs) > 1:
        raise UnreadableError(f"{path} holds several runs, such as {runs[0].name} and {runs[1].name}. Give one.")
    return runs[0]
