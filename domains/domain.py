"""What a domain provides. Built-in domains and plug-ins subclass `Domain`, with one instance per edition."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from textwrap import shorten
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from domains.data import DataError
from domains.policy_rules import PolicyRule
from domains.rules import EditionRules
from domains.state import Database, Record, State, clone
from domains.tasks import Side, Task
from domains.toolkit import ToolError, Toolkit

if TYPE_CHECKING:
    from domains.environment import RemoteCalls

_INTRODUCTION = re.compile(r"your? (?:name|user id|email|live)|you(?: are|'re) (?!\w+ing\b)", re.I)
_PREAMBLE = re.compile(r"^(?:(?:test|check)(?:s|ing)? (?:that |if |whether )?(?:the )?|you want to )", re.I)


class Facets(NamedTuple):
    """How a task is grouped in breakdowns, and named for people."""

    title: str
    persona: str = ""
    issue: str = ""
    subtasks: int = 0


class Fault(NamedTuple):
    """One thing that is wrong at the start of a task, and how to tell that it no longer is."""

    name: str
    label: str
    is_fixed: Callable[[State], bool]
    fixable: bool = True


class Domain:
    name: str
    #: Only a name: what differs between editions is in `rules` and the methods below.
    edition: str = "1"
    rules: EditionRules = EditionRules()
    agent_tools: type[Toolkit]
    user_tools: type[Toolkit] | None = None
    #: The tables that belong to the user's side, which `user_data` in a task sets.
    user_tables: ClassVar[tuple[str, ...]] = ()
    #: What of the policy can be checked. A domain with none has no violations, and no clean pass rate.
    policy_rules: tuple[PolicyRule, ...] = ()
    #: What runs the calls of a bridged domain. Its toolkits then only name the tools.
    remote: "RemoteCalls | None" = None
    #: For a domain with a knowledge base: how the agent searches it in this edition.
    retrieval: str | None = None

    def load_database(self) -> Database:
        """Tables of records by key. It is loaded once and shared by every trial."""
        raise NotImplementedError

    def load_tasks(self) -> list[Task]:
        raise NotImplementedError

    def load_splits(self) -> dict[str, list[str]]:
        return {"base": list(self.tasks)}

    def policy(self, solo: bool = False) -> str:
        """The agent's policy; `solo` asks for the version that no-user mode uses."""
        raise NotImplementedError

    def task_policy(self, task: Task) -> str | None:
        """The policy for one task, where each has its own."""
        return None

    def schemas(self, side: Side) -> list[dict[str, Any]] | None:
        """One side's tools as a model is offered them, where they do not follow from its toolkit."""
        return None

    def with_retrieval(self, name: str, options: Mapping[str, Any]) -> "Domain":
        """This domain under another retrieval configuration. Raises `DataError` if it has no such one."""
        raise DataError(f"{self.name} has no knowledge base, so it takes no retrieval configuration.")

    @property
    def is_adjusted(self) -> bool:
        """Whether the options given to `with_retrieval` changed the configuration."""
        return False

    @property
    def unrepeatable_tools(self) -> list[str]:
        """Those whose outputs do not follow from the calls before them."""
        return []

    def prepare_play(self) -> None:
        """Raises `DataError` if a live agent could not use every tool, so that a run is refused before any cost."""

    @cached_property
    def database(self) -> Database:
        return self.load_database()

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return {task.id: task for task in self.load_tasks()}

    def tasks_among(self, ids: Iterable[str]) -> dict[str, Task]:
        """Those of `tasks` that have these ids."""
        return {key: self.tasks[key] for key in ids if key in self.tasks}

    @cached_property
    def splits(self) -> dict[str, list[str]]:
        return self.load_splits()

    def has_tasks(self) -> bool:
        """Whether `tasks` can be read without a download."""
        return True

    def fetch_policy(self) -> None:
        """Downloads the policy, if it is not at hand. `policy` never does, since verifying must work offline."""

    def sync(self, db: State) -> None:
        """Bring the two sides' records in line. Runs after each call that succeeds."""

    def merge_data(self, db: State, side: Side, data: dict[str, Any]) -> None:
        """Apply a task's `initialization_data`, given as tables of partial records."""
        for table, records in data.items():
            for key, fields in records.items():
                db.put(table, key, merged(db.get(table, key) or {}, fields))

    def refusal(self, error: ToolError) -> str:
        """What the caller reads when a tool refuses."""
        return f"Error: {error}"

    def replay_variants(self, tool: str, recorded: str) -> Iterator[dict[str, Any]]:
        """Other ways in which the reference could honestly have run this call, where it is not deterministic.

        When a replayed output differs from the `recorded` one, the call is tried again with each of these as the
        toolkit's `hints`.
        """
        return iter(())

    def unseen_variant(self, called: set[str]) -> Callable[[State], object] | None:
        """Something that may have befallen the reference's state after these tools, with no output to show it.

        It is applied to the end state only when a file records a failure that the replay does not find.
        """
        return None

    def same_output(self, tool: str, replayed: Any, recorded: Any) -> bool:
        """Whether two parsed outputs that differ are known spellings of one output."""
        return False

    def normalise(self, table: str, record: Record) -> Record:
        """A record without the effects of the reference's quirks, to recognise equivalent end states."""
        return record

    def facets(self, task: Task) -> Facets:
        """How a task is titled and grouped. By default that goes by the kind and number of writes that it expects."""
        tools = self.agent_tools.tools | (self.user_tools.tools if self.user_tools else {})
        writes = [action.name for action in task.actions if action.name in tools and tools[action.name].kind == "write"]
        kinds = [name.replace("_", " ") for name in dict.fromkeys(writes)]
        issue = "no write" if not kinds else kinds[0] if len(kinds) == 1 else "several kinds"
        title = ", ".join(kinds).capitalize() or "Change nothing"
        if gist := _gist(task):
            verbs = ", ".join(dict.fromkeys(kind.split()[0] for kind in kinds))
            title = f"{verbs.capitalize() or 'No change'}: {gist}"
        return Facets(title, issue=issue, subtasks=len(writes))

    def faults(self, task: Task) -> list[Fault]:
        return []

    def known_faults(self, task: Task) -> list[str]:
        """Sentences on the quirks of the reference that affect this task."""
        return []


def _gist(task: Task) -> str:
    """The first sentence that says what a task is about, which tells it from others with the same writes."""
    told = task.user_scenario.instructions
    purpose = task.description.purpose if task.description else None
    words = " ".join((purpose or (told if isinstance(told, str) else told.reason_for_call))[:2000].split())
    sentences = (each for each in re.split(r"(?<=[.?!]) ", words) if not _INTRODUCTION.match(each))
    gist = shorten(_PREAMBLE.sub("", next(sentences, "")), 80, placeholder="…").rstrip(".").replace(",…", "…")
    return gist[:1].lower() + gist[1:]


def merged(old: Any, new: Any) -> Any:
    """`new` laid over `old`: objects merge, and everything else is replaced."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    return clone(new)
