"""What a task expects: its start, and the end state that its own actions leave."""

from copy import copy
from functools import cached_property, lru_cache

import msgspec

from domains.bridge import banking
from domains.domain import Domain
from domains.environment import Environment, Outcome, SetupError
from domains.state import State
from domains.tasks import Side, Task
from harness.results.trajectory import GREETING, ToolCall

_MOST_BYTES_KEPT = 32 * 1024


class _Earlier(msgspec.Struct):
    role: str
    tool_calls: list[ToolCall] | None = None


class Expectation:
    """A task's start and expected end state, shared by its trials. Raises `SetupError` if it cannot be set up."""

    def __init__(self, domain: Domain, task: Task) -> None:
        self.domain = domain
        #: They differ only in `unwrapped`, whose `task` is not the one that was graded.
        self.task = self.graded_task = task
        self._start = Environment.for_task(domain, task)
        environment = self.after_history()
        #: One per expected action. The reference does not synchronise after these.
        self.outcomes: list[Outcome] = [
            environment.call(action.requestor, action.name, action.arguments, sync=False) for action in task.actions
        ]
        self.end: State = environment.state

    @property
    def start(self) -> State:
        return self._start.state

    def environment(self, *, solo: bool = False) -> Environment:
        """A fresh world for one trial."""
        return Environment(self.domain, self.start.fork(), solo=solo)

    @cached_property
    def unwrapped(self) -> "Expectation":
        """The same for explaining, with each expected action as the call inside it. It is not for grading."""
        twin = copy(self)
        twin.task = banking.unwrapped(self.task)
        return twin

    @property
    def checks_state(self) -> bool:
        """Whether end states are compared. The reference compares none for a task with no actions or assertions."""
        return self.task.criteria.actions is not None or self.task.criteria.env_assertions is not None

    @property
    def failing_actions(self) -> list[int]:
        return [index for index, outcome in enumerate(self.outcomes) if outcome.error]

    @cached_property
    def idle_passes(self) -> bool:
        """Whether an agent that greets the user and does nothing more passes."""
        task, idle = self.task, self.after_history()
        passes = {
            "DB": lambda: not (self.checks_state and self.end.compare(idle.state)),
            "ENV_ASSERTION": lambda: all(idle.holds(each) for each in task.criteria.env_assertions or []),
            "ACTION": lambda: not task.actions,
            "COMMUNICATE": lambda: all(tells(GREETING, fact) for fact in task.criteria.communicate_info or []),
            "NL_ASSERTION": lambda: not task.judged_assertions,
        }
        return all(passes[check]() for check in task.basis)

    def after_history(self) -> Environment:
        environment = self._start.fork()
        try:
            history = msgspec.convert(self.task.start.message_history or [], list[_Earlier])
        except msgspec.ValidationError as error:
            raise SetupError(f"its message history is damaged ({error})") from error
        for message in history:
            side: Side = "user" if message.role == "user" else "assistant"
            for call in message.tool_calls or []:
                environment.call(side, call.name, call.arguments)
        return environment


def expect(domain: Domain, task: Task) -> Expectation:
    """A task's expectation. Runs share their tasks, so each is worked out once, unless it is outsize."""
    definition = msgspec.json.encode(task)
    return _remembered(domain, definition) if len(definition) <= _MOST_BYTES_KEPT else Expectation(domain, task)


@lru_cache(maxsize=1024)
def _remembered(domain: Domain, definition: bytes) -> Expectation:
    return Expectation(domain, msgspec.json.decode(definition, type=Task))


def tells(text: str, fact: str) -> bool:
    return fact.lower() in text.lower().replace(",", "")
