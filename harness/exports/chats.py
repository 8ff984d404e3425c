"""Each trial as its agent saw it, in OpenAI's chat form, by the speaker that a live dialogue uses."""

import json
from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from domains.prompts import DONE_TOOL
from domains.rules import STOP
from domains.schemas import tool_schemas
from harness.audit.auditor import TrialReport
from harness.audit.editions import Recognition
from harness.audit.fingerprints import TextPrint, prints_of
from harness.live.agents import AGENTS, agent_for
from harness.live.calls import RawCall, Reply, Request
from harness.live.speakers import Agent, PlayedMessage
from harness.replay.history import history_of
from harness.results.limits import UnreadableError
from harness.results.trajectory import GREETING, Message, Settings, ToolCall, Trajectory


class ChatWriter:
    """Writes the trials of one run. Raises `UnreadableError` for a mode whose prompt is not known."""

    def __init__(self, settings: Settings, recognition: Recognition) -> None:
        self._settings, self._domain, self._tasks = settings, recognition.domain, recognition.tasks
        self.notes: list[str] = []
        if settings.mode == "no-user-oracle-plan":
            raise UnreadableError("The reference has no agent for this run's mode, so its prompt is not known.")
        # They may have to be downloaded, which must fail before the first line is written.
        tool_schemas(self._domain, "assistant")
        if settings.agent and settings.agent not in AGENTS:
            self.notes.append("Its agent is custom. A trial that records no system prompt is given the standard one.")

    def has_chat(self, trial: Trajectory) -> bool:
        """False for a trial that is damaged, or in which the agent never replied."""
        if trial.damage or trial.task_id not in self._tasks:
            return False
        said = trial.messages[len(history_of(self._tasks[trial.task_id])) :]
        return any(each.role == "assistant" and (at or each.content != GREETING) for at, each in enumerate(said))

    def lines(self, trials: Iterable[tuple[Trajectory, TrialReport]]) -> Iterator[bytes]:
        settings = self._settings
        run = {"domain": settings.domain, "edition": self._domain.edition, "mode": settings.mode}
        for trial, report in trials:
            request = self._seen(trial)
            about = {"task_id": trial.task_id, "trial": trial.trial, "reward": report.reward, **run}
            yield msgspec.json.encode({"messages": request.messages, "tools": request.tools or [], **about}) + b"\n"

    def _seen(self, trial: Trajectory) -> Request:
        """The agent's last request, and its reply. It never saw what came after that."""
        last = max(at for at, each in enumerate(trial.messages) if each.role == "assistant")
        messages = [each for each in trial.messages[: last + 1] if each.role != "system"]
        if self._settings.solo and messages[-1].content == STOP and not messages[-1].calls:
            # A transcript holds the token in place of the call that the agent made.
            messages[-1] = Message(role="assistant", calls=[ToolCall(id="call_done", name=DONE_TOOL, arguments={})])
        speaker = self._speaker(trial)
        return speaker.request(list(speaker.seen([_played(each) for each in messages])), None)

    def _speaker(self, trial: Trajectory) -> Agent:
        settings, recorded = self._settings, [each.content or "" for each in trial.messages if each.role == "system"]
        # A 2024 file names no agent. Given their prompt, ReAct and Act see the same.
        if settings.agent not in AGENTS and any(each.written is not None for each in trial.messages):
            settings = replace(settings, agent="act")
        speaker = agent_for(settings, self._domain, trial.task or self._tasks[trial.task_id])
        if recorded:
            speaker.prompt = "\n\n".join(recorded)
        elif policy := self._policy(trial):
            speaker.prompt = speaker.prompt.replace(self._domain.policy(solo=settings.solo), policy, 1)
        return speaker

    def _policy(self, trial: Trajectory) -> str | None:
        """The policy that the file records. With no user, a header still gives the one for a dialogue."""
        policy = trial.policy or self._settings.policy
        is_for_dialogue = self._settings.solo and TextPrint.of(policy or "") == prints_of(self._domain).policy
        return None if is_for_dialogue else policy


def _played(message: Message) -> PlayedMessage:
    calls = [RawCall(call.id, call.name, json.dumps(call.arguments)) for call in message.calls]
    return PlayedMessage(message, Reply(calls=calls))
