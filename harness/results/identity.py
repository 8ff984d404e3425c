"""Digests by which a stored run or task is recognised when its file comes again.

They hash values, never packed bytes, and name the fields that they hash. Sites have stored them, so the lists here are
fixed: a field that a type gains later is not added. To change one, write a migration that hashes stored rows again.
"""

import hashlib
from functools import cache
from operator import attrgetter
from typing import Any

from msgspec import NODEFAULT, Struct
from msgspec.structs import fields, replace

from domains import tasks
from domains.state import canonical
from domains.tasks import Task
from harness.results.trajectory import Message, Settings, ToolCall, Trajectory

# Left out are `secrets_removed` and the wording of `damage`, which are Tauboard's and not the file's.
_SETTINGS = attrgetter(
    *("domain", "format", "edition", "agent", "agent_llm", "agent_args", "user", "user_llm", "user_args"),
    *("user_persona", "max_steps", "max_errors", "num_trials", "seed", "policy", "guidelines", "commit", "timestamp"),
    "voice",
)
_TRIAL = attrgetter(
    *("task_id", "trial", "ending", "claimed_reward", "seed", "started", "seconds"),
    *("agent_cost", "user_cost", "judge_cost", "error", "policy"),
)
_MESSAGE = attrgetter(
    *("role", "content", "call_id", "error", "reasoning", "written", "timestamp"),
    *("prompt_tokens", "completion_tokens", "cost", "seconds"),
)
_VERDICT = attrgetter("nl_assertion", "met", "justification")
_TASK_FIELDS: dict[type, tuple[str, ...]] = {
    Task: ("id", "description", "user_scenario", "ticket", "initial_state", "evaluation_criteria"),
    tasks.Description: ("purpose", "relevant_policies", "notes"),
    tasks.Scenario: ("persona", "instructions"),
    tasks.Instructions: ("domain", "reason_for_call", "known_info", "unknown_info", "task_instructions"),
    tasks.InitialState: ("initialization_data", "initialization_actions", "message_history"),
    tasks.InitialData: ("agent_data", "user_data"),
    tasks.Criteria: ("actions", "env_assertions", "communicate_info", "nl_assertions", "reward_basis"),
    tasks.Action: ("action_id", "requestor", "name", "arguments", "info", "compare_args"),
    tasks.FunctionCall: ("env_type", "func_name", "arguments"),
    tasks.Assertion: ("assert_value", "message"),
}


class RunDigest:
    """The digest of a run's settings and tasks, and of its trials, which are added in order."""

    def __init__(self, settings: Settings, run_tasks: list[Task]) -> None:
        if settings.voice:
            # A voice file's domain and tasks may be inferred, and its ticks joined, otherwise than when it was stored.
            settings, run_tasks = replace(settings, domain=""), [] if settings.tasks_inferred else run_tasks
        self._is_voice = settings.voice
        self._hash = hashlib.sha256(canonical([_SETTINGS(settings), _plain(run_tasks)]))

    def add(self, trial: Trajectory) -> None:
        if self._is_voice:
            messages = _said_and_done(trial.messages)
        else:
            messages = [(_MESSAGE(message), calls_content(message.calls)) for message in trial.messages]
        verdicts = [_VERDICT(verdict) for verdict in trial.verdicts]
        self._hash.update(canonical([_TRIAL(trial), bool(trial.damage), messages, verdicts, _plain(trial.task)]))

    def hexdigest(self) -> str:
        return self._hash.hexdigest()


def _said_and_done(messages: list[Message]) -> list[Any]:
    """Each role's words and calls, however they are divided into messages."""
    by_role = ([each for each in messages if each.role == role] for role in ("assistant", "user", "tool"))
    return [
        ("".join("".join(each.content or "" for each in own).split()), [calls_content(m.calls) for m in own if m.calls])
        for own in by_role
    ]


def calls_content(calls: list[ToolCall]) -> list[dict[str, Any]]:
    """What a digest takes from a message's calls."""
    return [{"id": call.id, "name": call.name, "arguments": call.arguments} for call in calls]


def tasks_digest(*parts: object) -> str:
    """The digest of some tasks, among plain values that say where they belong.

    A later field counts here once it is not at its default, since a stored task is played and graded as it stands.
    """
    return hashlib.sha256(canonical(_plain(list(parts), later=True))).hexdigest()


def _plain(value: Any, *, later: bool = False) -> Any:
    """A task, or a part or list of them, as JSON values."""
    if isinstance(value, list):
        return [_plain(item, later=later) for item in value]
    if not isinstance(value, Struct):
        return value
    names, defaults = _fields_of(type(value))
    if later:
        names += tuple(name for name, default in defaults.items() if getattr(value, name) != default)
    return {name: _plain(getattr(value, name), later=later) for name in names}


@cache
def _fields_of(kind: type[Struct]) -> tuple[tuple[str, ...], dict[str, Any]]:
    """A type's listed fields, and the defaults of its later ones."""
    listed = tuple(name for base in kind.__mro__ for name in _TASK_FIELDS.get(base, ()))
    return listed, {
        field.name: field.default if field.default_factory is NODEFAULT else field.default_factory()
        for field in fields(kind)
        # Issues are remarks on a task, and change no trial.
        if field.name not in (*listed, "issues")
    }
