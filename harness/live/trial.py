"""One whole trial, and whose fault a lost reply is: what is asked again, what starts afresh, and what counts."""

import logging
import re
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from harness.live.budget import Ledger, MemoryLedger
from harness.live.calls import ROLES, Ask, CallError, Reply, Request, Role, total_cost
from harness.live.dialogue import Dialogue
from harness.live.governor import Governor
from harness.live.judge import TRIES, NoVerdictsError, judged, needs_judge
from harness.live.options import MAX_CONCURRENCY, MAX_RESTARTS, RESTART_DELAY_SECONDS
from harness.live.plan import trial_seed
from harness.live.retries import call_patiently
from harness.live.specs import SpecsByRole
from harness.replay.expectation import Expectation
from harness.results.trajectory import Restart, Settings, Trajectory
from harness.wording import counted

log = logging.getLogger(__name__)
_WHO = {"agent": "The agent's provider", "user": "The simulated user's model", "judge": "The judge's model"}
_FAULTS = {
    "filtered": "refused or filtered the reply",
    "cut_off": "gave a reply that was cut off",
    "overflow": "ran out of context",
    "malformed": "made a malformed call",
}
_THINKING = re.compile(r"(?:\s*<think>)?(.*)</think>\s*|\s*<think>(.*)", re.S)
#: Steps a dialogue to its end with the replies of an `Ask`, and gives the record of that trial number.
Driver = Callable[[Dialogue, Ask, int], Trajectory]


class ReplySource(Protocol):
    """Where a trial's replies come from. A trial follows from them alone, so saved ones can be given again."""

    #: Whether the latest reply was a saved one.
    is_replaying: bool

    def ask(self, role: Role, request: Callable[[], Request]) -> Reply: ...

    def restarting(self, delay: float) -> None:
        """Called before the trial starts afresh, to wait that many seconds."""


class LiveModels:
    """A `ReplySource` that calls the models for one trial. The trials of a run share a `governor` and their books."""

    is_replaying = False

    def __init__(
        self,
        specs: SpecsByRole,
        wait: Callable[[float], None] = time.sleep,
        governor: Governor | None = None,
        ledger: Ledger | None = None,
    ) -> None:
        self._specs, self._wait = specs, wait
        governor = governor or Governor(MAX_CONCURRENCY)
        self._call = partial(governor.call, ledger=ledger or MemoryLedger(), wait=wait, trial_began=time.monotonic())

    def ask(self, role: Role, request: Callable[[], Request]) -> Reply:
        spec = self._specs[role]
        return call_patiently(partial(self._call, role, spec), request(), self._wait, spec.retries)

    def restarting(self, delay: float) -> None:
        self._wait(delay)


class SimulatorError(CallError):
    """The user's or the judge's model gives no usable reply. The trial has no result, as the agent is not at fault."""


def kept_failing(role: Role, fault: str | None) -> str:
    return f"{_WHO[role]} {fault}, {TRIES} times in a row."


def blamed_role(error: str) -> Role | None:
    """Whose model it was, if these are the words of a `SimulatorError`."""
    return next((role for role in ROLES if role != "agent" and error.startswith(_WHO[role])), None)


class _RestartError(Exception):
    """Unwinds a dialogue that is to start afresh."""


def play_trial(
    settings: Settings, expectation: Expectation, trial: int, source: ReplySource, drive: Driver = Dialogue.play
) -> Trajectory:
    """Plays a trial to its end and has it judged, starting afresh for faults that are not the agent's.

    Raises `CallError` if it cannot be finished for now, and whatever `source` raises.
    """
    task = expectation.task
    referee = Referee(
        source,
        MAX_RESTARTS if settings.max_retries is None else settings.max_retries,
        strict=settings.enforce_communication_protocol,
    )
    while True:
        try:
            trajectory = drive(Dialogue(settings, expectation, trial_seed(settings.seed, trial)), referee.ask, trial)
            if needs_judge(task, trajectory.ending):
                trajectory = referee.judge(trajectory, task.judged_assertions)
        except _RestartError as restart:
            if not source.is_replaying:
                log.info("Task %s, trial %s starts again. %s", task.id, trial, restart)
                source.restarting(RESTART_DELAY_SECONDS if settings.retry_delay is None else settings.retry_delay)
        else:
            log.info("Task %s, trial %s ended as %s.", task.id, trial, trajectory.ending)
            return replace(trajectory, restarts=referee.restarts, discarded_cost=total_cost(referee.discarded))


class Referee:
    """Stands between one trial and its models, and lets through only the replies that the agent must answer for.

    With no restarts, as where the dialogue cannot be played again, it only asks again.
    """

    def __init__(self, source: ReplySource, max_restarts: int = 0, *, strict: bool = False) -> None:
        self._source, self._max_restarts, self._strict = source, max_restarts, strict
        self.restarts: list[Restart] = []
        #: Replies that were paid for, and are in no transcript.
        self.discarded: list[Reply] = []
        self._kept: list[Reply] = []
        #: Counted apart for the agent, so that the simulator's faults do not use up its restarts.
        self._used: Counter[bool] = Counter()

    def ask(self, role: Role, request: Callable[[], Request]) -> Reply:
        """An `Ask` whose replies can be used. Raises `SimulatorError`."""
        is_agent = role == "agent"
        while True:
            for _ in range(TRIES):
                reply = self._source.ask(role, request)
                reply = reply if is_agent else without_thinking(reply)
                if not (fault := fault_in(role, reply, strict=self._strict)):
                    self._kept.append(reply)
                    return reply
                self.discarded.append(reply)
                log.debug("%s %s.", _WHO[role], fault)
            reason = f"{kept_failing(role, fault)} {reply.error or ''}".strip()
            if self._used[is_agent] < self._max_restarts:
                self._used[is_agent] += 1
                self.restarts.append(Restart(role, reason))
                self._discard(len(self._kept))
                raise _RestartError(reason)
            if is_agent:
                return replace(reply, error=reason)
            if not self._source.is_replaying:
                after = f", and {counted(self._used[False], 'restart')} did not help" if self._used[False] else ""
                raise SimulatorError(f"{reason} This is the {role}'s fault and not the agent's{after}.")
            # It was given up here before, so it has been resumed, and gets its tries and restarts anew.
            self._used[False] = 0

    def judge(self, trajectory: Trajectory, assertions: list[str]) -> Trajectory:
        """The trial with its verdicts. Answers that cannot be read leave the dialogue as it is."""
        while True:
            try:
                return judged(trajectory, assertions, self.ask)
            except NoVerdictsError:
                if not self._source.is_replaying:
                    raise
                self._discard(TRIES)

    def _discard(self, count: int) -> None:
        self.discarded += [self._kept.pop() for _ in range(count)]


def fault_in(role: Role, reply: Reply, *, strict: bool) -> str | None:
    """What is wrong with a reply that the agent need not answer for. `strict` forbids text beside calls."""
    if role == "agent":
        return _FAULTS["filtered"] if reply.fault == "filtered" else None
    if reply.fault:
        return _FAULTS[reply.fault]
    if strict and reply.calls and (reply.content or "").strip():
        return "gave both text and calls"
    return "gave an empty reply" if reply.is_empty else None


def without_thinking(reply: Reply) -> Reply:
    """Moves reasoning out of a reply's text. Where a chat template opens the block, only its closing tag is there."""
    content = reply.content or ""
    if "think>" not in content or not (found := _THINKING.match(content)):
        return reply
    thought = (found[1] or found[2] or "").strip()
    return replace(reply, content=content[found.end() :], reasoning=reply.reasoning or thought or None)
