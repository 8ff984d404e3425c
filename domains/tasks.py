"""A task, in the reference's file format."""

from textwrap import indent
from typing import Any, Literal

import msgspec
from msgspec import Struct

Side = Literal["assistant", "user"]
Check = Literal["DB", "ENV_ASSERTION", "ACTION", "COMMUNICATE", "NL_ASSERTION"]
DEFAULT_BASIS: tuple[Check, ...] = ("DB", "COMMUNICATE")


class Action(Struct, kw_only=True):
    action_id: str = ""
    requestor: Side = "assistant"
    name: str
    arguments: dict[str, Any] = {}
    info: str | None = None
    compare_args: list[str] | None = None


class FunctionCall(Struct, kw_only=True):
    env_type: Side
    func_name: str
    arguments: dict[str, Any] = {}


class Assertion(FunctionCall, kw_only=True):
    assert_value: bool = True
    message: str | None = None


class Criteria(Struct, kw_only=True):
    actions: list[Action] | None = None
    env_assertions: list[Assertion] | None = None
    communicate_info: list[str] | None = None
    nl_assertions: list[str] | None = None
    reward_basis: list[Check] | None = msgspec.field(default_factory=lambda: list(DEFAULT_BASIS))


class Instructions(Struct, kw_only=True):
    domain: str = ""
    reason_for_call: str = ""
    known_info: str | None = None
    unknown_info: str | None = None
    task_instructions: str = ""

    def __str__(self) -> str:
        sections = {
            "Reason for call": self.reason_for_call,
            "Known info": self.known_info,
            "Unknown info": self.unknown_info,
            "Task instructions": self.task_instructions,
        }
        return f"Domain: {self.domain}\n{_sections(sections)}"


class Scenario(Struct, kw_only=True):
    persona: str | None = None
    instructions: Instructions | str = ""

    def __str__(self) -> str:
        """The scenario as the simulated user reads it."""
        return _sections({"Persona": self.persona, "Instructions": str(self.instructions)})


class Description(Struct, kw_only=True):
    purpose: str | None = None
    relevant_policies: str | None = None
    notes: str | None = None


class InitialData(Struct, kw_only=True):
    agent_data: dict[str, Any] | None = None
    user_data: dict[str, Any] | None = None


class InitialState(Struct, kw_only=True):
    initialization_data: InitialData | None = None
    initialization_actions: list[FunctionCall] | None = None
    message_history: list[dict[str, Any]] | None = None


class Task(Struct, kw_only=True):
    id: str
    description: Description | None = None
    user_scenario: Scenario = msgspec.field(default_factory=Scenario)
    ticket: str | None = None
    initial_state: InitialState | None = None
    evaluation_criteria: Criteria | None = None
    # Forks give these three other shapes, and no built-in domain reads them.
    issues: Any = None
    required_documents: Any = None
    user_tools: Any = None

    @property
    def criteria(self) -> Criteria:
        return self.evaluation_criteria or Criteria()

    @property
    def start(self) -> InitialState:
        return self.initial_state or InitialState()

    @property
    def actions(self) -> list[Action]:
        return self.criteria.actions or []

    @property
    def basis(self) -> tuple[Check, ...]:
        """The checks whose product is the reward."""
        return tuple(self.criteria.reward_basis or DEFAULT_BASIS)

    @property
    def judged_assertions(self) -> list[str]:
        """The assertions on which an LLM judge's verdict counts."""
        return (self.criteria.nl_assertions or []) if "NL_ASSERTION" in self.basis else []


def _sections(sections: dict[str, str | None]) -> str:
    tab = "\t"
    return "\n".join(f"{title}:\n{indent(text, tab)}" for title, text in sections.items() if text is not None)


def decode_tasks(data: bytes) -> list[Task]:
    return msgspec.json.decode(data, type=list[Task])
