"""Bounds on what is read from a file. Each is far above real use."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

#: A voice run of all three domains is about 1 GiB for each trial a task.
MAX_UNPACKED_BYTES = 16 * 1024**3
#: One trial, or all of a file but its dialogues.
MAX_HELD_BYTES = 1024**3
MAX_FILES = 50_000
#: An archive in an archive is at depth 2.
MAX_ARCHIVE_DEPTH = 4
MAX_TRIALS = 50_000
MAX_TASKS = 20_000
#: Actions, assertions and facts in one task. Each is set against every message of a trial.
MAX_CRITERIA = 200
MAX_MESSAGES = 20_000
MAX_TICKS = 100_000
#: In one trial, or in the header. Parsed, a value takes up to 30 times the memory of its text.
MAX_VALUES = 2_000_000
MAX_NESTING = 64
MAX_ID_LENGTH = 500
MAX_TRIAL_NUMBER = 1_000_000
#: These end the refusal of a file that does not show its domain or edition. The site puts its own words in their place.
ASK_FOR_DOMAIN = "Give one, with --domain on the command line."
ASK_FOR_EDITION = "Send it with its tasks, or give the edition with `--edition` on the command line."


class UnreadableError(Exception):
    """A file is refused. The message says why."""


class LimitError(UnreadableError):
    """A file is past a stated limit, which refuses the file and not just one trial."""


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise LimitError(f"It has {count:,} {what}, and the limit is {limit:,}.")


@contextmanager
def within_memory() -> Iterator[None]:
    """Refuses a file on which memory runs out, as one below every limit still can where memory is capped."""
    try:
        yield
    except MemoryError:
        raise LimitError("It is too large for the memory at hand.") from None


def too_much_at_once() -> LimitError:
    return LimitError("One trial, or the file apart from its dialogues, is larger than the limit of 1 GiB.")


def too_deep() -> LimitError:
    return LimitError(f"Its JSON is nested too deeply: the limit is {MAX_NESTING} levels.")


def check_nesting(value: Any, depth: int = 0) -> None:
    if depth > MAX_NESTING:
        raise too_deep()
    for item in value.values() if type(value) is dict else value:
        if type(item) in (dict, list):
            check_nesting(item, depth + 1)
