"""The one form of a run, whether it was uploaded or played here. A turn is a message's index in its trial."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Raw, Struct

from domains.rules import ResultsFormat
from domains.tasks import Task
from harness.results.voice import Utterance, VoiceRecord, VoiceSettings

Mode = Literal["default", "no-user", "oracle-plan", "no-user-oracle-plan", "voice"]
AGENT_MODES: dict[str, Mode] = {
    "llm_agent": "default",
    "llm_agent_solo": "no-user",
    "llm_agent_gt": "oracle-plan",
    "llm_agent_solo_gt": "no-user-oracle-plan",
}
#: Joins a custom agent's name to that of the standard agent whose mode it plays, where nothing else shows the mode.
IN_PLACE_OF = " in place of "
#: How a trial's `error` begins when its agent is a function that failed to play it.
FUNCTION_FAILED = "The agent's function"
#: The same for an episode of a hosted run that was lost outside its dialogue.
FORFEITED = "The episode was forfeited"
GREETING = "Hi! How can I help you today?"
SCORING_ENDINGS = ("user_stop", "agent_stop")
INFRASTRUCTURE_ENDINGS = ("infrastructure_error", "unexpected_error")
NOTHING_KEPT = Raw()
#: Of a voice file that neither names its domain nor shows it.
UNKNOWN_DOMAIN = "unknown"


class ToolCall(Struct, kw_only=True):
    id: str = ""
    name: str
    arguments: dict[str, Any]


class Message(Struct, kw_only=True, omit_defaults=True):
    role: Literal["assistant", "user", "tool", "system"]
    content: str | None = None
    calls: list[ToolCall] = []
    #: For a tool's result: the call that it answers, and whether that failed.
    call_id: str = ""
    error: bool = False
    reasoning: str | None = None
    #: What the model wrote, where content and calls were parsed out of it (ReAct and Act).
    written: str | None = None
    timestamp: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None
    #: In a voice trial.
    spoken: Utterance | None = None


class JudgeVerdict(Struct, kw_only=True):
    """An LLM judge's answer on one assertion."""

    nl_assertion: str = ""
    met: bool
    justification: str | None = None


class Restart(Struct):
    """Why a dialogue was thrown away, and its trial begun afresh."""

    role: Literal["agent", "user", "judge"]
    reason: str


class Inconsistency(Struct):
    """A place where a file disagrees with itself, in a field that is read but not kept."""

    kind: Literal["turn_gap", "edited_reply", "contrary_breakdown"]
    turn: int


class Trajectory(Struct, kw_only=True, omit_defaults=True):
    #: Empty only in a trial too damaged to name its task.
    task_id: str
    trial: int
    ending: str
    messages: list[Message] = []
    claimed_reward: float | None = None
    verdicts: list[JudgeVerdict] = []
    seed: int | None = None
    started: str | None = None
    seconds: float | None = None
    agent_cost: float | None = None
    user_cost: float | None = None
    judge_cost: float | None = None
    restarts: list[Restart] = []
    #: Of the replies that were asked for again or lost to a restart. The three costs above leave them out.
    discarded_cost: float | None = None
    #: The agent's provider would not answer, however often the trial was restarted.
    refused: bool = False
    inconsistencies: list[Inconsistency] = []
    #: Why the run itself failed, in the words of whatever ran it.
    error: str | None = None
    #: Why the trial could not be read.
    damage: str | None = None
    #: The policy that this trial records for itself, where it is not the header's.
    policy: str | None = None
    #: The task that this trial records for itself, where the trials of one task disagree on it.
    task: Task | None = None
    secrets_removed: bool = False
    #: For a trial that was played in ticks.
    voice: VoiceRecord | None = None
    #: The JSON of the fields that Tauboard does not read. `formats.export.trial_as_sent` gives the whole.
    kept: Raw = NOTHING_KEPT
    #: In a stored trial of a bridged domain: the installation's answers in its replay. No file can give it.
    recording: Raw = NOTHING_KEPT


class Settings(Struct, kw_only=True, omit_defaults=True):
    """What a file says of how it was run. None is a setting that it does not record."""

    domain: str
    format: ResultsFormat = "tau2"
    #: Known only for a run played here or in the 2024 format; otherwise the audit recognises it.
    edition: str | None = None
    agent: str | None = None
    agent_llm: str | None = None
    agent_args: dict[str, Any] = {}
    #: What stood in for the official instructions, which come before the policy in the agent's system prompt.
    agent_prompt: str | None = None
    user: str | None = None
    user_llm: str | None = None
    user_args: dict[str, Any] = {}
    user_persona: dict[str, Any] = {}
    max_steps: int | None = None
    max_errors: int | None = None
    num_trials: int | None = None
    seed: int | None = None
    timeout: float | None = None
    max_retries: int | None = None
    retry_delay: float | None = None
    enforce_communication_protocol: bool = False
    send_reasoning: bool | None = None
    retrieval_config: str | None = None
    retrieval_options: dict[str, Any] = {}
    policy: str | None = None
    guidelines: str | None = None
    commit: str | None = None
    timestamp: str | None = None
    voice: bool = False
    #: None for a voice run that has no ticks, or was stored before they were read.
    speech: VoiceSettings | None = None
    #: Its labels, as `harness.results.labels` checks them. `custom` declares a scaffold behind the agent's endpoint.
    name: str | None = None
    tags: dict[str, str] = {}
    custom: bool = False
    #: The file's tasks were missing, and were rebuilt from its reward records.
    tasks_inferred: bool = False
    secrets_removed: bool = False

    @property
    def why_unreplayable(self) -> str:
        """For a voice run that lacks what a replay needs: the words that follow "Tauboard cannot replay"."""
        if not self.voice:
            return ""
        if not self.speech:
            return "a voice run without its ticks (send the original file again, as early versions did not store them)"
        if not self.speech.has_words:
            return "ticks that record when each side spoke, but not what it said"
        return "a voice run whose domain is not known (give one)" if self.domain == UNKNOWN_DOMAIN else ""

    @property
    def variant(self) -> str:
        """What sets its board apart from others of the same tasks and mode, if anything does."""
        return (self.speech.complexity or "unknown") if self.speech else ""

    @property
    def mode(self) -> Mode:
        if self.voice:
            return "voice"
        standard = (self.agent or "").rpartition(IN_PLACE_OF)[2]
        return AGENT_MODES.get(standard) or ("no-user" if self.user == "dummy_user" else "default")

    @property
    def sends_reasoning(self) -> bool:
        """Whether models got their reasoning back. Unrecorded, they did if Tauboard or τ-bench played it."""
        if self.send_reasoning is None:
            return self.edition is not None and not self.tasks_inferred
        return self.send_reasoning

    @property
    def solo(self) -> bool:
        return self.mode.startswith("no-user")


#: What pages and findings call each of the `Settings`, in the order in which they are shown.
SETTING_NAMES = {
    "agent_llm": "agent's model",
    "agent": "agent",
    "agent_args": "agent's arguments",
    "agent_prompt": "agent's instructions",
    "user_llm": "user's model",
    "user": "user",
    "user_args": "user's arguments",
    "user_persona": "user's manner",
    "max_steps": "limit on steps",
    "max_errors": "limit on errors",
    "timeout": "time limit, in seconds",
    "enforce_communication_protocol": "protocol enforced",
    "send_reasoning": "reasoning sent back",
    "retrieval_config": "retrieval",
    "retrieval_options": "retrieval's settings",
    "num_trials": "trials a task",
    "seed": "seed",
    "commit": "commit",
    "policy": "policy",
    "guidelines": "user's guidelines",
}


class Results(Struct, kw_only=True):
    """One run. `trials` may be decoded only as each is asked for."""

    name: str
    settings: Settings
    tasks: list[Task]
    trials: Sequence[Trajectory]
    #: The same for the header and its tasks, with `formats.export.header_as_sent`.
    kept: Raw = NOTHING_KEPT


def is_pass(reward: float | None) -> bool:
    return reward is not None and abs(reward - 1) <= 1e-6
