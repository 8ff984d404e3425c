"""Where the official leaderboard keeps each file, below the folder or address that holds its manifest."""

import re
from urllib.parse import quote

from harness.results.limits import UnreadableError
from harness.wording import clipped

OFFICIAL = "https://sierra-tau-bench-public.s3.us-west-2.amazonaws.com/submissions/"
#: Of a voice run's folder.
HEADER = "results.json"
#: The steps from the base to a file, none of which can lead out of it.
Location = tuple[str, ...]
_STEP = re.compile(r"(?!\.\.?\Z)[^/\\\x00-\x1f\x7f]{1,200}")
_ENTRY = re.compile(r".+_.+_\d{4}[-_]\d\d[-_]\d\d")


def step(name: str) -> str:
    """The name, if it is that of one file or folder. Raises `UnreadableError`."""
    if not _STEP.fullmatch(name):
        raise UnreadableError(f"“{clipped(name, 60)}” is not the name of a file or folder inside the board.")
    return name


def is_entry_name(name: str) -> bool:
    """Whether it is named as the official board names its entries: model, submitter and date."""
    return bool(_ENTRY.fullmatch(name))


def of_transcripts(entry: str, name: str, *, voice: bool) -> Location:
    """The results file that an entry lists by this name, which for voice is its folder's. Raises `UnreadableError`."""
    location = tuple(map(step, [entry, "trajectories", *name.removesuffix("/").split("/")]))
    return (*location, HEADER) if voice and not name.endswith(".json") else location


def of_trial(header: Location, trial_id: str) -> Location:
    """Where a voice trial lies, beside its run's header. Raises `UnreadableError`."""
    return (*header[:-1], "simulations", step(f"{trial_id}.json"))


def address_of(location: Location, base: str = OFFICIAL) -> str:
    return base + "/".join(quote(each, safe="") for each in location)
