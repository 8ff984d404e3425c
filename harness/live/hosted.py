"""A trial whose agent is someone else's, and sends its replies one by one. It can be neither restarted nor forked."""

import re
from typing import Literal

from msgspec.structs import replace

from harness.live.agents import STANDARD_AGENTS
from harness.live.calls import Chat, Reply, Request, Role, total_cost
from harness.live.dialogue import Dialogue
from harness.live.judge import judge_request, needs_judge, verdicts_in
from harness.live.plan import RunPlan, trial_seed
from harness.live.specs import SpecError
from harness.live.trial import fault_in, without_thinking
from harness.replay.expectation import Expectation
from harness.results.trajectory import FORFEITED, JudgeVerdict, Settings, Trajectory
from harness.wording import listed

#: What a hosted run records as its agent, since the site cannot see what that is.
HOSTED_AGENT = "hosted"
MODES = ("default", "no-user")
Forfeit = Literal[
    "given_up", "timed_out", "expired", "user_overflow", "user_filtered", "judge_overflow", "judge_filtered"
]
#: Each way to lose an episode outside its dialogue: the trial's ending, and the reason.
FORFEITS: dict[Forfeit, tuple[str, str]] = {
    "given_up": ("agent_error", "its player gave it up"),
    "timed_out": ("timeout", "the agent took no step in the time that it had"),
    "expired": ("timeout", "the run expired before it was played to its end"),
    "user_overflow": ("agent_error", "the dialogue outgrew the context of the simulated user's model"),
    "user_filtered": ("agent_error", "the simulated user's model refused or filtered its reply to the agent"),
    "judge_overflow": ("agent_error", "the dialogue outgrew the context of the judge's model"),
    "judge_filtered": ("agent_error", "the judge's model refused or filtered its reply on the dialogue"),
}
#: An agent could bring these about, to be rid of a dialogue that is going badly.
_PROVOKED: dict[tuple[Role, str | None], Forfeit] = {
    ("user", "overflow"): "user_overflow",
    ("user", "filtered"): "user_filtered",
    ("judge", "overflow"): "judge_overflow",
    ("judge", "filtered"): "judge_filtered",
}
_RUNS_COMMANDS = re.compile(r"(^|_)(shell|bash|terminal|exec|subprocess|(run|execute)_(command|code|python))(_|$)")


class HostedTrial:
    """Follows from its replies alone, usable or not, so any process can rebuild it from those that were saved."""

    def __init__(self, settings: Settings, expectation: Expectation, number: int) -> None:
        self._dialogue, self._number = Dialogue(settings, expectation, trial_seed(settings.seed, number)), number
        #: The agent's replies.
        self.steps: list[Reply] = []
        self.forfeit: Forfeit | None = None
        #: How many replies it has taken.
        self.taken = 0
        #: What was wrong with the last of them, if it could not be used.
        self.fault = ""
        self._starts: list[int] = []
        self._discarded: list[Reply] = []
        self._verdicts: list[JudgeVerdict] = []
        self._judge_cost: float | None = None

    @property
    def has_user(self) -> bool:
        return not self._dialogue.settings.solo

    @property
    def is_over(self) -> bool:
        """Whether the agent's part is, though the judge may have yet to speak."""
        return bool(self.forfeit or self._dialogue.ending)

    @property
    def awaits(self) -> Role | None:
        if not self.is_over:
            return self._dialogue.next_role
        is_judged = not self.forfeit and needs_judge(self._dialogue.expectation.task, self._dialogue.ending or "")
        return "judge" if is_judged and not self._verdicts else None

    @property
    def why_forfeited(self) -> str | None:
        return f"{FORFEITED}, as {FORFEITS[self.forfeit][1]}." if self.forfeit else None

    def view(self) -> Request:
        """All that the agent may know. It is only to be read."""
        return self._dialogue.view("agent")

    def added_by(self, step: int) -> list[Chat]:
        """The agent's message of that step, and those that answer it."""
        start, *later = self._starts[step:]
        return self.view().messages[start : later[0] if later else None]

    def request(self) -> Request:
        """What the model that it awaits is to be sent."""
        if self.awaits == "judge":
            return judge_request(self._dialogue.trajectory(), self._dialogue.expectation.task.judged_assertions)
        return self._dialogue.request()

    def take(self, reply: Reply) -> None:
        """Takes the reply that it awaits. One of the user's or the judge's that cannot be used is still awaited."""
        role, self.fault = self.awaits, ""
        assert role is not None
        self.taken += 1
        if role == "agent":
            self.steps.append(reply)
            self._starts.append(len(self.view().messages))
            self._dialogue.submit(reply)
            return
        reply = without_thinking(reply)
        self.fault = fault_in(role, reply, strict=self._dialogue.settings.enforce_communication_protocol) or ""
        if not self.fault and role == "user":
            self._dialogue.submit(reply)
        elif not self.fault:
            self._verdicts = verdicts_in(reply.content or "", self._dialogue.expectation.task.judged_assertions) or []
            self.fault = "" if self._verdicts else "gave no verdict on each assertion"
            self._judge_cost = reply.cost if self._verdicts else None
        if self.fault:
            self._discarded.append(reply)
            self.forfeit = _PROVOKED.get((role, reply.fault)) if self.steps else None

    def trajectory(self) -> Trajectory:
        """The record of one that awaits nothing."""
        dialogue = self._dialogue.fork()
        if self.forfeit:
            dialogue.ending = FORFEITS[self.forfeit][0]
        played = dialogue.trajectory(self._number)
        return replace(
            played,
            error=self.why_forfeited or played.error,
            verdicts=self._verdicts,
            judge_cost=self._judge_cost,
            discarded_cost=total_cost(self._discarded),
        )


def check_hostable(plan: RunPlan) -> None:
    """Raises `SpecError` unless an outside agent can be given this plan's prompts and tools."""
    if plan.agent not in (STANDARD_AGENTS[mode] for mode in MODES) or plan.agent_prompt:
        raise SpecError(f"A hosted run is of its player's own agent, in {' or '.join(MODES)} mode.")
    domain = plan.domain
    tools = [name for kit in (domain.agent_tools, domain.user_tools) if kit for name in kit.tools]
    other = " Choose another retrieval configuration, such as bm25_grep." if domain.retrieval else ""
    if commanding := [name for name in tools if _RUNS_COMMANDS.search(name.lower())]:
        raise SpecError(f"No hosted episode has a tool that runs commands, and this has {listed(commanding)}.{other}")
    if domain.unrepeatable_tools:
        named = listed(domain.unrepeatable_tools)
        raise SpecError(f"A hosted episode is rebuilt from its steps, and {named} cannot be repeated.{other}")
