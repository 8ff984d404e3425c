"""How an edition's dialogues end, what counts in them, and what its results files record.

The replay, the audit and a live dialogue ask `Domain.rules`, and never compare an edition's name.
"""

from dataclasses import dataclass
from typing import Literal

ResultsFormat = Literal["tau2", "tau-bench"]
STOP = "###STOP###"
USER_STOPS = (STOP, "###TRANSFER###", "###OUT-OF-SCOPE###")
TRANSFER_TOOL = "transfer_to_human_agents"
MAX_STEPS = 200
MAX_ERRORS = 10


@dataclass(frozen=True, kw_only=True)
class EditionRules:
    """What differs between editions, apart from their data and tools. The defaults are τ²-bench's, from 2025 on."""

    #: The tokens by which the user ends a trial.
    user_stops: tuple[str, ...] = USER_STOPS
    #: Whether they do so even in the user's first message.
    opening_can_stop: bool = True
    #: The tools whose result is a trial's last message.
    ending_tools: tuple[str, ...] = ()
    #: Whether an agent that says nothing has failed. If not, the user answers its silence.
    silence_fails: bool = True
    #: Whether a fact is told by text beside a tool call, which the user never receives.
    text_beside_calls_counts: bool = True

    max_steps: int = MAX_STEPS
    #: Whether a step is one reply of the agent. If not, it is any message but the first, or one batch of results.
    only_agent_steps: bool = False
    #: The number of failed calls that ends a trial, if any does.
    max_errors: int | None = MAX_ERRORS

    results_format: ResultsFormat = "tau2"
    #: Whether a file states its settings and each trial's ending. If not, the policy is a trial's system message.
    files_state_conditions: bool = True
    #: Among the editions that share this, an id names versions of one task.
    task_numbering: str = "tau2"

    #: The harness whose user and agents play it, with their prompts.
    speakers: ResultsFormat = "tau2"
    #: Whether its user is sampled at temperature 0, as its agent is. If not, the user's model is sent none.
    user_is_cold: bool = True
    #: Whether it can be played in other modes than the default, and on task sets.
    has_variants: bool = True

    def default_arguments(self, role: str) -> dict[str, None]:
        """What to lay a role's own model arguments over. A null leaves the usual temperature out."""
        return {"temperature": None} if role == "user" and not self.user_is_cold else {}

    def user_ends(self, said: str, *, is_opening: bool = False) -> bool:
        """Whether a message in which the user calls no tool ends the trial."""
        return (self.opening_can_stop or not is_opening) and any(map(said.__contains__, self.user_stops))


RULES_2024 = EditionRules(
    user_stops=(STOP,),
    opening_can_stop=False,
    ending_tools=(TRANSFER_TOOL,),
    silence_fails=False,
    text_beside_calls_counts=False,
    max_steps=30,
    only_agent_steps=True,
    max_errors=None,
    results_format="tau-bench",
    files_state_conditions=False,
    task_numbering="tau-bench",
    speakers="tau-bench",
    user_is_cold=False,
    has_variants=False,
)
