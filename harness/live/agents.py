"""The agents that a run can be played with."""

from pathlib import Path
from typing import NamedTuple

from domains.domain import Domain
from domains.rules import ResultsFormat
from domains.tasks import Task
from harness.live.speakers import Agent, User
from harness.live.speakers2024 import ActAgent2024, ReActAgent2024, ToolCallingAgent2024, User2024
from harness.live.specs import SpecError
from harness.live.text_agents import ActAgent, ReActAgent
from harness.results.trajectory import AGENT_MODES, Settings


class SpeakerTypes(NamedTuple):
    """One harness's speakers."""

    user: type[User]
    tool_calling: type[Agent]
    in_text: dict[str, type[Agent]]


#: The reference's agent for each mode. The mode that has neither a user nor a hidden solution is only verified.
STANDARD_AGENTS: dict[str, str] = {mode: name for name, mode in AGENT_MODES.items() if mode != "no-user-oracle-plan"}
#: Each one's label, by the name that `--agent` takes, and that a run records.
AGENTS = {
    **{name: f"Tool calling, {mode} mode" for mode, name in STANDARD_AGENTS.items()},
    "react": "ReAct (custom)",
    "act": "Act (custom)",
}
SPEAKERS: dict[ResultsFormat, SpeakerTypes] = {
    "tau2": SpeakerTypes(User, Agent, {"react": ReActAgent, "act": ActAgent}),
    "tau-bench": SpeakerTypes(User2024, ToolCallingAgent2024, {"react": ReActAgent2024, "act": ActAgent2024}),
}


def standard_agent(mode: str) -> str:
    if mode not in STANDARD_AGENTS:
        raise SpecError(f"There is no mode {mode!r}. Choose one of {', '.join(STANDARD_AGENTS)}.")
    return STANDARD_AGENTS[mode]


def read_instructions(file: Path) -> str:
    """The text of `--agent-prompt`. Raises `SpecError`."""
    try:
        text = file.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise SpecError(f"Cannot read the agent's prompt from the file {file} ({error.strerror}).") from error
    except UnicodeDecodeError as error:
        raise SpecError(f"{file} is not UTF-8 text.") from error
    if not text:
        raise SpecError(f"{file} is empty. It is to hold the agent's instructions.")
    return text


def agent_for(settings: Settings, domain: Domain, task: Task) -> Agent:
    """The agent's side of a task's dialogue. An agent that is a function sees what the standard one does."""
    kind = SPEAKERS[domain.rules.speakers]
    agent = kind.in_text.get(settings.agent or "", kind.tool_calling)
    return agent(domain, task, settings.mode, settings.agent_prompt)


def user_for(settings: Settings, domain: Domain, task: Task) -> User:
    terse = settings.user_persona.get("verbosity") == "minimal"
    return SPEAKERS[domain.rules.speakers].user(domain, task, settings.mode, terse=terse)
