"""An LLM's verdicts on a task's assertions: one for each, or an error."""

import json
from contextlib import suppress

import msgspec

from domains.prompts import judge_prompts
from domains.tasks import Task
from harness.live.calls import Ask, CallError, Reply, Request, total_cost
from harness.results.trajectory import SCORING_ENDINGS, JudgeVerdict, Trajectory
from harness.wording import counted

#: Of one call whose reply cannot be used.
TRIES = 3


class NoVerdictsError(CallError):
    """The judge answered, but not with one verdict for each assertion."""


class _Result(msgspec.Struct, rename="camel"):
    met_expectation: bool
    expected_outcome: str = ""
    reasoning: str | None = None


class _Answer(msgspec.Struct):
    results: list[_Result]


def needs_judge(task: Task, ending: str) -> bool:
    """Whether the judge's verdicts can move the reward."""
    return bool(task.judged_assertions) and ending in SCORING_ENDINGS


def judged(trajectory: Trajectory, assertions: list[str], ask: Ask) -> Trajectory:
    """The trial with new verdicts. Raises `NoVerdictsError` if the judge does not give them."""
    request = judge_request(trajectory, assertions)
    replies: list[Reply] = []
    for _ in range(TRIES):
        replies.append(ask("judge", lambda: request))
        if verdicts := verdicts_in(replies[-1].content or "", assertions):
            return msgspec.structs.replace(trajectory, verdicts=verdicts, judge_cost=total_cost(replies))
    asked = counted(len(assertions), "assertion")
    raise NoVerdictsError(f"In {TRIES} tries, the judge gave no verdict on each of {asked}.")


def judge_request(trajectory: Trajectory, assertions: list[str]) -> Request:
    conversation = "\n".join(f"{message.role}: {message.content}" for message in trajectory.messages)
    system, question = judge_prompts(conversation, assertions)
    return Request([{"role": "system", "content": system}, {"role": "user", "content": question}])


def verdicts_in(answer: str, assertions: list[str]) -> list[JudgeVerdict] | None:
    results: list[_Result] = []
    with suppress(ValueError, RecursionError, msgspec.ValidationError):
        parsed, _ = json.JSONDecoder(strict=False).raw_decode(answer[answer.index("{") :])
        results = msgspec.convert(parsed, _Answer).results
    asked = [assertion.strip() for assertion in assertions]
    answered = [result.expected_outcome.strip() for result in results]
    if len(results) != len(asked):
        return None
    if sorted(answered) == sorted(asked):
        results = [results[answered.index(assertion)] for assertion in asked]
    # A judge may reword an assertion, and then its order tells. One that quotes an assertion out of place does not.
    elif any(text in asked and text != wanted for text, wanted in zip(answered, asked, strict=True)):
        return None
    return [
        JudgeVerdict(nl_assertion=assertion, met=result.met_expectation, justification=result.reasoning)
        for assertion, result in zip(assertions, results, strict=True)
    ]
