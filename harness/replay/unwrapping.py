"""A graded trial of a bridged domain, as it is explained: by the tools inside its calls, and their refusals."""

from dataclasses import replace

from msgspec import structs

from domains.bridge.banking import inner_call
from domains.environment import Outcome
from harness.replay.transcript import Replay, Step
from harness.results.trajectory import ToolCall


def unwrapped_replay(played: Replay) -> Replay:
    return replace(played, steps=[_unwrapped(step) for step in played.steps])


def unwrapped_call(call: ToolCall) -> ToolCall:
    inner = inner_call(call.name, call.arguments)
    return ToolCall(id=call.id, name=inner[0], arguments=inner[1]) if inner else call


def _unwrapped(step: Step) -> Step:
    return structs.replace(step, call=unwrapped_call(step.call), outcome=_with_refusal(step.outcome))


def _with_refusal(outcome: Outcome) -> Outcome:
    if outcome.error or outcome.trusted or not outcome.output.startswith("Error: "):
        return outcome
    return structs.replace(outcome, error=True, in_words=True)
