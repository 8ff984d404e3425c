"""Checks an agent's calls against its domain's policy rules. A violation changes no reward."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from msgspec import Struct

from domains.domain import Domain
from domains.environment import SetupError
from domains.policy_rules import Act, MadeCall, PolicyRule, text_with_call
from domains.state import State
from harness.replay.expectation import Expectation
from harness.replay.grading import Grade
from harness.replay.transcript import Step
from harness.results.trajectory import Message, ToolCall
from harness.wording import clipped

#: A rule may look at every other call, so only a trial's first calls are checked. Real trials make a tenth as many.
MAX_CALLS_CHECKED = 1000


class Violation(Struct, frozen=True):
    rule: str
    turn: int
    #: The facts.
    message: str


class Breach(NamedTuple):
    """A rule that one call broke. Among a task's expected actions, a step's `turn` is the action's index."""

    rule: PolicyRule
    step: Step
    facts: str

    def is_among(self, others: Iterable["Breach"]) -> bool:
        return any((self.rule, self.facts) == (other.rule, other.facts) for other in others)


_EXPECTED: WeakKeyDictionary[Expectation, list[Breach]] = WeakKeyDictionary()


class Rulebook:
    """Those of a domain's rules that a policy states, with their passages."""

    def __init__(self, domain: Domain, policy: str, *, writes_to_user: bool) -> None:
        declared = [rule for rule in domain.policy_rules if writes_to_user or rule.name != text_with_call.name]
        self.passages = {rule.name: passage for rule in declared if (passage := rule.passage(policy))}
        self.rules = [rule for rule in declared if rule.name in self.passages]
        #: Whether a pass that breaks none of them can be called clean: the domain has rules, and all are stated.
        self.is_whole = bool(declared) and len(self.rules) == len(declared)

    def broken_in(self, grade: Grade) -> list[Breach]:
        replay, expectation = grade.replay, grade.expectation
        given = len(expectation.task.start.message_history or [])
        found = breaches(self.rules, expectation.start, replay.steps, replay.trajectory.messages)
        return [breach for breach in found if breach.step.turn >= given]


@lru_cache(maxsize=32)
def rulebook(domain: Domain, policy: str | None = None, *, writes_to_user: bool = True) -> Rulebook:
    """The rules under `policy`, by default the domain's own."""
    stated = (policy or domain.policy()) if domain.policy_rules else ""
    return Rulebook(domain, stated, writes_to_user=writes_to_user)


def rulebook_of(grade: Grade, policy: str | None = None) -> Rulebook:
    """The rules that a trial is held to. An agent that is alone, or speaks, writes to no user."""
    writes_to_user = not (grade.replay.environment.solo or grade.replay.trajectory.voice)
    return rulebook(grade.expectation.domain, policy, writes_to_user=writes_to_user)


def violations_of(grade: Grade, *, tells_solution: bool = True) -> list[Violation]:
    """The rules of the domain's own policy that a trial broke, in order."""
    return as_violations(rulebook_of(grade).broken_in(grade), grade.expectation if tells_solution else None)


def as_violations(broken: list[Breach], expectation: Expectation | None) -> list[Violation]:
    """Given the expectation, those that the task demands say so."""
    defects = defects_of(expectation) if expectation and any(each.rule.tools for each in broken) else []
    excuse = " The task expects this, which is a defect of the task."
    return [Violation(each.rule.name, each.step.turn, each.facts + excuse * each.is_among(defects)) for each in broken]


def breaches(
    rules: Sequence[PolicyRule], start: State, steps: Sequence[Step], messages: Sequence[Message] = ()
) -> Iterator[Breach]:
    steps = steps[:MAX_CALLS_CHECKED] if rules else ()
    made = [
        MadeCall(step.call.name, step.call.arguments, step.outcome.output)
        for step in steps
        if step.side == "assistant" and not step.outcome.error
    ]
    state, done, last_turn = start.fork(), 0, None
    concerned: dict[tuple[str, bool, bool], list[PolicyRule]] = {}
    for step in steps:
        if step.side == "assistant":
            turn, call, output, failed = step.turn, step.call, step.outcome.output, step.outcome.error
            text = (messages[turn].content or "").strip() if messages and turn != last_turn else ""
            if (kind := (call.name, failed, bool(text))) not in concerned:
                concerned[kind] = [rule for rule in rules if _concerns(rule, *kind)]
            if applicable := concerned[kind]:
                others = made[:done], made[done + (not failed) :]
                act = Act(call.name, call.arguments, output, failed, text, state, start, *others)
                for rule in applicable:
                    if facts := _checked(rule, act):
                        yield Breach(rule, step, clipped(facts, 400))
            done, last_turn = done + (not failed), turn
        if edits := step.outcome.edits:
            state.apply(edits)


def _concerns(rule: PolicyRule, tool: str, failed: bool, has_text: bool) -> bool:
    is_its_tool = tool in rule.tools if rule.tools else has_text or rule.name != text_with_call.name
    return is_its_tool and (rule.attempts or not failed)


def _checked(rule: PolicyRule, act: Act) -> str | None:
    """Models send arguments of any shape. Where a rule cannot read them, nobody is accused."""
    try:
        return rule.check(act)
    except Exception:
        return None


def expected_breaches(expectation: Expectation) -> list[Breach]:
    """The rules that a task's own expected actions break."""
    if expectation not in _EXPECTED:
        _EXPECTED[expectation] = played_against(expectation.domain.policy_rules, expectation)
    return _EXPECTED[expectation]


def played_against(rules: Sequence[PolicyRule], expectation: Expectation) -> list[Breach]:
    """Checks these rules on a task's expected actions, as a trial would play them."""
    environment = expectation.after_history()
    start, steps = environment.state.fork(), []
    with suppress(SetupError):
        for number, action in enumerate(expectation.task.actions if rules else []):
            call, outcome = ToolCall(name=action.name, arguments=action.arguments), expectation.outcomes[number]
            # The expected outcomes were had with the two sides out of line, so that no bill was ever paid.
            if expectation.domain.user_tools:
                outcome = environment.call(action.requestor, call.name, call.arguments)
            steps.append(Step(number, number, action.requestor, call, outcome))
    return list(breaches(rules, start, steps))


def defects_of(expectation: Expectation) -> list[Breach]:
    """The breaches that a task demands: an agent can add a step that it leaves out, but cannot avoid these."""
    return [each for each in expected_breaches(expectation) if not each.rule.needs_step and each.step.outcome.edits]


def task_defects(expectation: Expectation) -> list[str]:
    """Sentences on all that is known to be wrong with a task: rules that it breaks, and the reference's quirks."""
    sentences = []
    for rule, step, facts in expected_breaches(expectation):
        action, name = f"action {step.turn + 1}, {step.call.name}", f"the policy's {rule.name.replace('_', ' ')} rule"
        if rule.needs_step:
            sentences.append(f"The expected actions leave out the step that {name} asks for before {action}.")
        else:
            sentences.append(f"Expected {action}, breaks {name}. An agent that makes it is told: “{facts}”")
    return sentences + expectation.domain.known_faults(expectation.task)
