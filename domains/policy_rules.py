"""The parts of a policy that can be checked from a call and the state before it, with no judgement of wording."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from domains.state import State


class MadeCall(NamedTuple):
    """A call of the agent's that succeeded."""

    name: str
    arguments: dict[str, Any]
    output: str


class Act(NamedTuple):
    """One call of the agent's, with all that a rule may ask about it. A rule only reads these."""

    name: str
    arguments: dict[str, Any]
    output: str
    failed: bool
    #: What the agent wrote to the user in the same message. Of a message's calls, only the first has it.
    text: str
    #: The state just before this call, and at the start of the trial.
    before: State
    start: State
    #: The agent's other calls that succeeded.
    earlier: Sequence[MadeCall]
    later: Sequence[MadeCall]


#: Gives the facts, as a sentence, if the call breaks the rule.
RuleCheck = Callable[[Act], str | None]


class PolicyRule(NamedTuple):
    name: str
    #: A pattern that finds the rule's line in the policy. Under a policy that lacks it, the rule is not checked.
    cue: str
    check: RuleCheck
    #: The tools that it concerns. With none, it concerns every tool.
    tools: tuple[str, ...] = ()
    #: Whether a call that failed can break it, as when the tool itself refuses what the policy forbids.
    attempts: bool = False
    #: Whether it asks for an earlier step, which a task's expected actions may leave out.
    needs_step: bool = False
    #: The argument that it is about, if it says how to make a call and never forbids the call itself.
    argument: str = ""

    def passage(self, policy: str) -> str | None:
        """The lines of the policy that the cue touches, with the list or table that they introduce."""
        if not (found := re.search(self.cue, policy, re.I)):
            return None
        start = policy.rfind("\n", 0, found.start()) + 1
        rest = _REST.match(policy, found.end())
        return policy[start : rest.end() if rest else found.end()].strip()


_REST = re.compile(r"[^\n]*:[ \r]*(?:\n *[-|][^\n]*)+|[^\n]*")


def policy_rule(
    *tools: str, cue: str, attempts: bool = False, needs_step: bool = False, argument: str = ""
) -> Callable[[RuleCheck], PolicyRule]:
    """Makes a function into a rule of the same name, for `Domain.policy_rules`."""
    return lambda check: PolicyRule(check.__name__, cue, check, tools, attempts, needs_step, argument)


@policy_rule(cue=r"not respond to the user", attempts=True)
def text_with_call(act: Act) -> str | None:
    return f"One message holds both text and a call to {act.name[:80]}." if act.text else None
