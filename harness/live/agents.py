"""The agents that a run can be played with."""

from typing import NamedTuple

from domains.domain import Domain
from domains.tasks import Task
from harness.live.speakers import Agent
from harness.live.specs import SpecError
from harness.live.text_agents import ActAgent, ReActAgent
from harness.results.trajectory import AGENT_MODES, Settings


class AgentKind(NamedTuple):
    label: str
    speaker: type[Agent]


#: The reference's agent for each mode. The mode that has neither a user nor a hidden solution is only verified.
STANDARD_AGENTS: dict[str, str] = {mode: name for name, mode in AGENT_MODES.items() if mode != "no-user-oracle-plan"}
#: By the name that `--agent` takes, and that a run records.
AGENTS = {
    **{name: AgentKind(f"Tool calling, {mode} mode", Agent) for mode, name in STANDARD_AGENTS.items()},
    "react": AgentKind("ReAct (custom, never ranked)", ReActAgent),
    "act": AgentKind("Act (custom, never ranked)", ActAgent),
}


def standard_agent(mode: str) -> str:
    if mode not in STANDARD_AGENTS:
        raise SpecError(f"There is no mode {mode!r}. Choose one of {', '.join(STANDARD_AGENTS)}.")
    return STANDARD_AGENTS[mode]


def speaker_for(settings: Settings, domain: Domain, task: Task) -> Agent:
    """An agent that is a function sees what the standard one does."""
    kind = AGENTS.get(settings.agent or "")
    return (kind.speaker if kind else Agent)(domain, task, settings.mode, settings.agent_prompt)
