"""A rough figure of what a run will cost, to confirm before it starts."""

import json
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from domains.tasks import Task
from harness.live.calls import Role
from harness.live.plan import RunPlan
from harness.live.specs import ModelSpec, SpecsByRole
from harness.results.trajectory import Trajectory

CHARACTERS_A_TOKEN = 4
#: Round figures for a model that does not think at length.
TOKENS_A_REPLY = 100
TOKENS_ADDED_A_TURN = {"agent": 150, "user": 90}
JUDGE_TOKENS = (6000, 300)
REVIEW_TOKENS = (9000, 400)


class TrialTokens(NamedTuple):
    prompt: float
    completion: float


class CostEstimate(NamedTuple):
    """What one role's calls will cost over a whole run."""

    role: Role
    model: str
    tokens: int
    #: None where the model has no price.
    dollars: float | None
    #: Whether the tokens come from the transcripts of the run to be repeated.
    is_measured: bool


def of_run(plan: RunPlan, specs: SpecsByRole, earlier: Sequence[Trajectory] = ()) -> list[CostEstimate]:
    """A line for each role that the run pays for, which are those of `specs`."""
    lines = []
    for role in (role for role in plan.roles if role in specs):
        measured = _measured(role, earlier)
        usage = measured or _mean([_guessed(role, plan, task) for task in plan.tasks])
        lines.append(_line(role, specs[role], usage, len(plan.tasks) * plan.trials, is_measured=bool(measured)))
    return lines


def of_judging(judge: ModelSpec, trials: int, tokens: tuple[int, int] = JUDGE_TOKENS) -> list[CostEstimate]:
    return [_line("judge", judge, TrialTokens(*tokens), trials)]


def total_dollars(lines: Sequence[CostEstimate]) -> float | None:
    """None if any line's price is unknown."""
    known = [line.dollars for line in lines if line.dollars is not None]
    return sum(known) if len(known) == len(lines) else None


def _line(role: Role, spec: ModelSpec, usage: TrialTokens, trials: int, *, is_measured: bool = False) -> CostEstimate:
    price = spec.price
    return CostEstimate(
        role, spec.name, round(sum(usage) * trials), price.of(*usage) * trials if price else None, is_measured
    )


def _measured(role: Role, trajectories: Sequence[Trajectory]) -> TrialTokens | None:
    side = "assistant" if role == "agent" else role
    spoken = [[message for message in each.messages if message.role == side] for each in trajectories]
    usages = [
        TrialTokens(
            sum(each.prompt_tokens or 0 for each in messages), sum(each.completion_tokens or 0 for each in messages)
        )
        for messages in spoken
    ]
    known = [usage for usage in usages if usage.prompt]
    return _mean(known) if known else None


def _guessed(role: Role, plan: RunPlan, task: Task) -> TrialTokens:
    if role == "judge":
        return TrialTokens(*JUDGE_TOKENS) if task.judged_assertions else TrialTokens(0, 0)
    request = plan.first_request(role, task)
    opening = len(json.dumps([request.messages, request.tools])) / CHARACTERS_A_TOKEN
    # A customer must be talked through each action of theirs, and looks around before and after it.
    by_user = sum(action.requestor == "user" for action in task.actions)
    calls = (10 + len(task.actions) if role == "agent" else 7) + by_user * (1 if role == "agent" else 3)
    return TrialTokens(calls * (opening + TOKENS_ADDED_A_TURN[role] * calls / 2), calls * TOKENS_A_REPLY)


def _mean(usages: list[TrialTokens]) -> TrialTokens:
    return TrialTokens(fmean(usage.prompt for usage in usages), fmean(usage.completion for usage in usages))
