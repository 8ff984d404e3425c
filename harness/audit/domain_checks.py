"""Finds what would make a domain's scores mislead, with no model: see `Kind`."""

import inspect
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from domains.domain import Domain
from domains.environment import Environment, SetupError
from domains.policy_rules import Act, PolicyRule
from domains.state import canonical
from domains.tasks import Action, Side, Task
from domains.toolkit import Tool
from harness.explain.violations import defects_of, played_against
from harness.replay.expectation import Expectation

Kind = Literal[
    "broken_task",
    "failing_write",
    "idle_pass",
    "against_policy",
    "broken_rule",
    "nondeterministic",
    "shared_write",
    "failing_read",
    "untested",
]
#: These are worth knowing, and change no score.
HARMLESS: tuple[Kind, ...] = ("failing_read", "untested")
#: How often each distinct call is run from one state. A coin toss passes unseen once in 128 times.
RUNS = 8


class DomainDefect(NamedTuple):
    kind: Kind
    message: str
    task_id: str | None = None
    tool: str | None = None


def check_domain(domain: Domain) -> list[DomainDefect]:
    before = {table: canonical(records) for table, records in domain.database.items()}
    repeater = _Repeater(domain)
    findings = [
        DomainDefect("broken_task", f"the split {split} names it, but it does not exist", task_id)
        for split, task_ids in domain.splits.items()
        for task_id in task_ids
        if task_id not in domain.tasks
    ]
    findings += _check_rules(domain)
    for task in domain.tasks.values():
        try:
            findings += _check_task(domain, task, repeater)
        except SetupError as error:
            findings.append(DomainDefect("broken_task", str(error), task.id))
    findings += repeater.findings()
    findings += [
        DomainDefect(
            "shared_write", f"a tool changed {table} for every trial; write only to what `edit` or `put` gives"
        )
        for table, records in domain.database.items()
        if canonical(records) != before[table]
    ]
    return findings


def _check_rules(domain: Domain) -> Iterator[DomainDefect]:
    for rule in domain.policy_rules:
        if not rule.passage(domain.policy()):
            yield DomainDefect("broken_rule", f"the cue of {rule.name} finds nothing in the policy")
        for name in sorted(set(rule.tools) - domain.agent_tools.tools.keys()):
            yield DomainDefect("broken_rule", f"{rule.name} names it, but the agent has no such tool", tool=name)


def _crash_of(rule: PolicyRule) -> PolicyRule:
    """A rule that is broken when `rule` raises on a call that succeeded. In a trial that would go unseen."""

    def check(act: Act) -> str | None:
        try:
            rule.check(act)
        except Exception as error:
            return f"{rule.name} raised {error!r}"
        return None

    return rule._replace(check=check, attempts=False)


def _check_task(domain: Domain, task: Task, repeater: "_Repeater") -> Iterator[DomainDefect]:
    expectation = Expectation(domain, task)
    for index in expectation.failing_actions:
        action = task.actions[index]
        tool = _tools(domain, action.requestor).get(action.name)
        kind: Kind = "failing_read" if tool and tool.kind != "write" else "failing_write"
        yield DomainDefect(kind, expectation.outcomes[index].output, task.id, action.name)
    if expectation.idle_passes:
        yield DomainDefect("idle_pass", "an agent that does nothing passes", task.id)
    for rule, step, facts in defects_of(expectation):
        yield DomainDefect("against_policy", f"breaks {rule.name}. {facts}", task.id, step.call.name)
    for _, step, facts in played_against([_crash_of(rule) for rule in domain.policy_rules], expectation):
        yield DomainDefect("broken_rule", facts, task.id, step.call.name)

    world = expectation.after_history()
    for action in task.actions:
        repeater.repeat(world, action)
        world.call(action.requestor, action.name, action.arguments)
    for assertion in task.criteria.env_assertions or []:
        if not world.holds(assertion):
            yield DomainDefect("broken_task", f"{assertion.func_name} is not met after its expected actions", task.id)


class _Repeater:
    """Runs calls several times from one state, and remembers the tools whose results differ."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._tried: set[tuple[str, bytes]] = set()
        self._worked: set[str] = set()
        self._unstable: dict[str, str] = {}
        #: A plausible value for each parameter name, for the tools that no task calls.
        self._samples: dict[str, Any] = {}
        for records in domain.database.values():
            self._samples = next(iter(records.values()), {}) | self._samples
        self._world = Environment(domain)

    def repeat(self, world: Environment, action: Action) -> None:
        call = (action.name, canonical(action.arguments))
        if call in self._tried:
            return
        self._tried.add(call)
        first, *others = (world.fork().call(action.requestor, action.name, action.arguments) for _ in range(RUNS))
        if not first.error:
            self._worked.add(action.name)
            self._samples |= action.arguments
        if any(other.output != first.output for other in others):
            self._unstable.setdefault(action.name, "the same call from the same state gives different outputs")
        elif any(other.edits != first.edits for other in others):
            self._unstable.setdefault(action.name, "the same call from the same state writes different records")

    def findings(self) -> Iterator[DomainDefect]:
        sides: tuple[Side, ...] = ("assistant", "user")
        for side in sides:
            for name, tool in _tools(self._domain, side).items():
                if name not in self._worked:
                    self.repeat(self._world, Action(requestor=side, name=name, arguments=self._guess(tool)))
                if name in self._unstable:
                    yield DomainDefect("nondeterministic", self._unstable[name], tool=name)
                elif name not in self._worked:
                    yield DomainDefect(
                        "untested", "no task calls it with success, and guessed arguments failed", tool=name
                    )

    def _guess(self, tool: Tool) -> dict[str, Any]:
        _, *parameters = inspect.signature(tool.function).parameters.values()
        return {each.name: self._samples.get(each.name, "1") for each in parameters if each.default is each.empty}


def _tools(domain: Domain, side: Side) -> dict[str, Tool]:
    kit = domain.user_tools if side == "user" else domain.agent_tools
    return kit.tools if kit else {}
