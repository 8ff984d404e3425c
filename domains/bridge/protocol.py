"""What the child is asked, and what it answers.

A request is one line of JSON: `op` names a function of `child/catalogue.py` or, with a `world`, a method in
`child/world.py`, and the other fields are its arguments. The answer is one line too, an `Envelope`.
"""

from typing import Any

from msgspec import Raw, Struct

from domains.state import Edit
from domains.tasks import Side, Task


class WorldName(Struct):
    domain: str
    retrieval: str | None = None
    options: dict[str, Any] = {}
    #: Whether it may use a key and the shell. Only a live run's own child is asked for such a world.
    live: bool = False


class Envelope(Struct):
    value: Raw = Raw(b"null")
    #: Of the child's CPU.
    seconds: float = 0.0
    failure: str | None = None


class InstalledContents(Struct):
    version: str
    domains: list[str]


class InstalledTasks(Struct):
    tasks: list[Task]
    splits: dict[str, list[str]]
    #: The domain's retrieval configurations, with the default last, and their other names.
    retrievals: list[str] = []
    aliases: dict[str, str] = {}


class WorldDescription(Struct, omit_defaults=True):
    #: Each side's tools, with tau2's word for their kinds.
    kinds: dict[Side, dict[str, str]]
    #: As a file's header has it.
    policy: str = ""
    policy_by_task: bool = False
    #: The retrieval tools that a replay can run again, and those that it cannot.
    searches: list[str] = []
    unrepeatable: list[str] = []
    #: The variables that hold the keys which those need.
    keys: list[str] = []
    shell_writes: bool = False
    #: Whether its options make it another configuration than the one of its name.
    is_adjusted: bool = False


class StepAnswer(Struct):
    """What came of a task's set-up, a call or an assertion."""

    output: str
    error: bool = False
    exact: bool = True
    #: Whether the state changed, which it can do with no edit to show for it.
    moved: bool = False
    edits: list[Edit] = []
