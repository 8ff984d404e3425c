"""Runs a bridged domain's calls. A trial's state is named by the steps that led to it, so forking one costs nothing."""

import hashlib
from collections import defaultdict
from typing import Any, NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from domains.bridge import BridgeError, banking
from domains.bridge.process import decoded
from domains.bridge.protocol import StepAnswer, WorldDescription
from domains.environment import MALFORMED, Environment, Outcome, SetupError
from domains.state import State, same
from domains.tasks import Criteria, FunctionCall, Side, Task

#: Of the installation's CPU, for all of one trial's calls. Real trials take under a second.
TRIAL_SECONDS = 120


class Place(NamedTuple):
    """A state of the installation's world, and the request that reaches it from the one before."""

    name: str
    before: "Place | None"
    request: dict[str, Any]


class Answerer(Protocol):
    @property
    def description(self) -> WorldDescription: ...

    def answer(self, place: Place) -> bytes | msgspec.Raw:
        """The answer to the request that reaches the place."""

    def retrieve(self, name: str, arguments: dict[str, Any], earlier: list[dict[str, Any]] | None) -> StepAnswer:
        """Runs a live agent's call that needs a key or the shell."""


class _Position(NamedTuple):
    place: Place
    seconds: float = 0.0
    #: The arguments of each call to a shell that can write.
    commands: tuple[dict[str, Any], ...] = ()


class BridgedCalls:
    """A bridged domain's `remote`. Its states hold only the records that some call has touched."""

    def __init__(self, answerer: Answerer) -> None:
        self.answerer = answerer

    def start(self, task: Task) -> State:
        # Only what the set-up depends on, so that a task's other fields do not change the names of its states.
        start, criteria = replace(task.start, message_history=None), Criteria(actions=task.actions)
        brief = Task(id="", initial_state=start, evaluation_criteria=criteria)
        place = _after(None, {"op": "start", "task": brief})
        answer, _ = decoded(self.answerer.answer(place), StepAnswer)
        if answer.error:
            raise SetupError(f"its set-up fails ({_reason(answer)})")
        state = State(defaultdict(dict))
        state.position = _Position(place)
        return state

    def call(
        self, world: Environment, side: Side, name: str, arguments: dict[str, Any], sync: bool, recorded: Outcome | None
    ) -> Outcome:
        described = self.answerer.description
        if MALFORMED in arguments:
            return Outcome("Error: the arguments are not a valid JSON object", [], error=True, exact=False)
        if side == "assistant" and name in described.unrepeatable:
            return self._as_recorded(name, recorded) if recorded else self._retrieve(world, name, arguments)
        quoted = banking.documents_in(recorded.output) if recorded and name in described.searches else []
        request = {"op": "call", "side": side, "name": name, "arguments": arguments, "sync": sync, "solo": world.solo}
        answer = self._step(world.state, request | {"ties": [each.id for each in quoted]})
        return Outcome(_preferring(recorded, answer.output), answer.edits, answer.error, answer.exact)

    def run(self, state: State, call: FunctionCall) -> bool | None:
        plain = FunctionCall(env_type=call.env_type, func_name=call.func_name, arguments=call.arguments)
        answer = self._step(state, {"op": "run", "call": plain})
        if answer.error:
            raise SetupError(f"{call.func_name} failed ({_reason(answer)})")
        return {"true": True, "false": False}.get(answer.output)

    def documents(self, ids: list[str]) -> dict[str, tuple[str, str]]:
        """The title and text of each that is in the knowledge base."""
        asked = _after(None, {"op": "documents", "ids": ids})
        return decoded(self.answerer.answer(asked), dict[str, tuple[str, str]])[0]

    def _step(self, state: State, request: dict[str, Any]) -> StepAnswer:
        position: _Position = state.position
        place = _after(position.place, request)
        answer, seconds = decoded(self.answerer.answer(place), StepAnswer)
        if (seconds := position.seconds + seconds) > TRIAL_SECONDS:
            raise BridgeError(f"One trial's calls took the tau2 installation more than {TRIAL_SECONDS} seconds.")
        state.position = _Position(place if answer.moved else position.place, seconds, position.commands)
        answer.edits = [edit for edit in answer.edits if not same(edit.before, edit.after)]
        state.adopt(answer.edits)
        return answer

    def _as_recorded(self, name: str, recorded: Outcome) -> Outcome:
        output, quoted = recorded.output, banking.documents_in(recorded.output)
        is_failure = recorded.error and output.startswith("Error") and "\n   ID: " not in output
        if name != banking.SHELL and not is_failure:
            base = self.documents([each.id for each in quoted])
            output = _preferring(recorded, banking.as_the_base_has_it(quoted, base))
        return Outcome(output, [], recorded.error, trusted=True)

    def _retrieve(self, world: Environment, name: str, arguments: dict[str, Any]) -> Outcome:
        if not world.live:
            return Outcome(f"Error: {name} is run only for a live agent.", [], error=True)
        position: _Position = world.state.position
        writes = name == banking.SHELL and self.answerer.description.shell_writes
        answer = self.answerer.retrieve(name, arguments, list(position.commands) if writes else None)
        if writes:
            world.state.position = position._replace(commands=(*position.commands, arguments))
        return Outcome(answer.output, [], answer.error)


def _after(before: Place | None, request: dict[str, Any]) -> Place:
    # In the order given, since a tool may echo its arguments.
    name = hashlib.sha256(msgspec.json.encode([before and before.name, request])).hexdigest()[:24]
    return Place(name, before, request)


def _preferring(recorded: Outcome | None, output: str) -> str:
    """The recorded output, if only a timing or Python's version sets it apart."""
    if recorded and recorded.output != output and banking.steady(recorded.output) == banking.steady(output):
        return recorded.output
    return output


def _reason(answer: StepAnswer) -> str:
    return " ".join(answer.output.removeprefix("Error: ").split())[:300]
