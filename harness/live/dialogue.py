"""One trial's dialogue, as a state machine that its caller steps."""

from typing import Self

from msgspec.structs import replace

from domains.environment import Environment, WorkLimitError
from domains.prompts import DONE_TOOL
from domains.rules import STOP
from domains.schemas import in_official_words
from domains.state import clone
from domains.tasks import Side
from harness.live.agents import agent_for, user_for
from harness.live.calls import Ask, Chat, Reply, Request, Role, total_cost
from harness.live.speakers import PlayedMessage, Speaker, UnreadableReplyError, without_private
from harness.replay.expectation import Expectation
from harness.replay.grading import Grade, grade, grade_played
from harness.replay.history import history_of
from harness.replay.transcript import Replay, Step
from harness.results.trajectory import Message, Settings, Trajectory


class DialogueOverError(RuntimeError):
    """A dialogue was stepped after its end."""


class Dialogue:
    """Says whose turn it is (`next_role`) and what they see (`request`), and takes their reply (`submit`).

    It calls no model, and follows from its replies alone: submitting saved ones again rebuilds it. Dialogues share
    nothing that changes, so any number can be alive, each stepped by one caller at a time.
    """

    def __init__(
        self, settings: Settings, expectation: Expectation, seed: int | None = None, *, is_scripted: bool = False
    ) -> None:
        domain, task = expectation.domain, expectation.task
        if not is_scripted:
            domain.prepare_play()
        self.settings, self.expectation, self.seed = settings, expectation, seed
        #: Why it ended, as a trajectory says it. None while it goes on.
        self.ending: str | None = None
        self._error: str | None = None
        self._refused = False
        self._solo = settings.solo
        self._environment = Environment(domain, expectation.after_history().state, solo=self._solo)
        self._rules, agent = domain.rules, agent_for(settings, domain, task)
        self._speakers: dict[Role, Speaker] = {"agent": agent, "user": user_for(settings, domain, task)}
        self._played = [PlayedMessage(message) for message in history_of(task) or agent.opening()]
        self._calls: list[Step] = []
        #: For each role: how many messages have been put in its chat form, and the result. Replaced, never changed.
        self._seen: dict[Role, tuple[int, list[Chat]]] = {}
        # An agent that opens the dialogue itself takes no step to do so.
        self._steps = 0 if self._played else -1
        self._errors = self._agent_replies = 0
        self._seconds = 0.0
        if self._played and self._played[-1].message.calls:
            self._run_calls(self._played[-1].message)
            self.ending = self._limit_reached()
        # Only now, since the calls in a task's history are a file's.
        self._environment.live = True

    @property
    def next_role(self) -> Role:
        """Who is to reply. Raises `DialogueOverError` once there is an `ending`."""
        self._check_open()
        if self._solo:
            return "agent"
        for last, _ in reversed(self._played):
            if last.role != "tool":
                break
        keeps_the_floor = bool(last.calls)
        return "user" if (last.role == "user") == keeps_the_floor else "agent"

    def request(self, role: Role | None = None) -> Request:
        """What a role's model would be sent now, by default that of `next_role`.

        The messages are the caller's own to change. The tools' schemas are shared, and are only to be read.
        """
        messages, tools, tool_choice, seed = self.view(role or self.next_role)
        return Request(clone(messages), tools, tool_choice, seed)

    def view(self, role: Role) -> Request:
        """The same with no copy made, so all of it is only to be read."""
        speaker = self._speakers[role]
        count, chats = self._seen.get(role, (0, []))
        if count < len(self._played):
            chats = [*chats, *speaker.seen(self._played[count:])]
            self._seen[role] = len(self._played), chats
        return speaker.request(chats, self.seed)

    def submit(self, reply: Reply) -> list[Message]:
        """Takes the reply of `next_role` and runs its calls. Returns its message, and then the calls' results.

        A reply that was lost, to a filter, an overflow or a call that the provider could not read, ends it.
        """
        turn, role = len(self._played), self.next_role
        if reply.fault not in (None, "cut_off"):
            self._refused = role == "agent" and reply.fault == "filtered"
            self.end("context_window_exceeded" if reply.fault == "overflow" else f"{role}_error", reply.error)
            return []
        try:
            message = self._speakers[role].read(reply, turn)
        except UnreadableReplyError as error:
            # It is kept, so that it can be seen and its cost counts.
            self._played.append(PlayedMessage(self._speakers[role].unread(reply), reply))
            self.end(f"{role}_error", str(error))
            return [self._played[-1].message]
        if self._solo and _is_done(message):
            message.content, message.calls = STOP, []
        reply = reply if self.settings.sends_reasoning else without_private(reply)
        self._played.append(PlayedMessage(message, reply))
        self._steps += 1
        self._agent_replies += role == "agent"
        self._seconds += reply.seconds or 0
        if self.settings.enforce_communication_protocol and message.calls and (message.content or "").strip():
            self.end(f"{role}_error", "A reply held both text and calls, which this run's protocol forbids.")
            return [message]
        try:
            if message.calls:
                self._run_calls(message)
        except WorkLimitError as error:
            # The calls that have no result go, or the trial could not be replayed.
            answered = len(self._played) - turn - 1
            message.calls = message.calls[:answered]
            self._played[turn] = PlayedMessage(message, replace(reply, calls=reply.calls[:answered]))
            self.end(f"{role}_error", f"The trial was stopped, as {error}.")
            return [each.message for each in self._played[turn:]]
        self.ending = self._ending_after(message)
        if not self.ending and self.settings.timeout and self._seconds >= self.settings.timeout:
            self.ending = "timeout"
        return [each.message for each in self._played[turn:]]

    def end(self, ending: str, error: str | None = None) -> None:
        """Ends it for a reason that is not in a reply."""
        self._check_open()
        self.ending, self._error = ending, error

    def fork(self) -> Self:
        """A dialogue that goes on from here by itself. Past messages are shared, since nothing changes them."""
        # An episode forks at each step, and `copy.copy` takes several times as long.
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__.copy()
        twin._environment, twin._calls = self._environment.fork(), self._calls.copy()
        twin._played, twin._seen = self._played.copy(), self._seen.copy()
        return twin

    def trajectory(self, trial: int = 0) -> Trajectory:
        """The record of a dialogue that has ended. It is not yet judged or scored."""
        if self.ending is None:
            raise RuntimeError("The dialogue has not ended.")
        replies = [reply for _, reply in self._played if reply]
        return Trajectory(
            task_id=self.expectation.task.id,
            trial=trial,
            ending=self.ending,
            messages=[message for message, _ in self._played],
            seed=self.seed,
            started=replies[0].timestamp if replies else None,
            seconds=round(self._seconds, 3) or None,
            agent_cost=self._cost("assistant"),
            user_cost=self._cost("user"),
            error=self._error,
            policy=self.expectation.domain.task_policy(self.expectation.task),
            refused=self._refused,
        )

    def graded(self, trajectory: Trajectory) -> Grade:
        """Grades its own `trajectory`, which may have been judged since, on the state that its calls have left."""
        if self.expectation.domain.remote or self.expectation.task.start.message_history:
            # A bridged domain's calls have to be unwrapped, and those of a history were not run here.
            return grade(trajectory, self.expectation, solo=self._solo)
        return grade_played(Replay(trajectory, self._environment, self._calls), self.expectation)

    def play(self, ask: Ask, trial: int) -> Trajectory:
        """Steps it to its end with the replies of `ask`. Raises whatever that raises."""
        while self.ending is None:
            self.submit(ask(self.next_role, self.request))
        return self.trajectory(trial)

    def _check_open(self) -> None:
        if self.ending is not None:
            raise DialogueOverError(f"The dialogue has ended ({self.ending}), and takes no more steps.")

    def _run_calls(self, message: Message) -> None:
        """Runs all the calls of a message, as one step."""
        self._steps += 1
        side: Side = "user" if message.role == "user" else "assistant"
        turn = len(self._played) - 1
        for call in message.calls:
            outcome = self._environment.call(side, call.name, call.arguments)
            output = outcome.output if outcome.exact else in_official_words(self._environment.domain, outcome.output)
            self._errors += outcome.error
            self._calls.append(Step(turn, len(self._played), side, call, outcome))
            result = Message(role="tool", content=output, call_id=call.id, error=outcome.error)
            self._played.append(PlayedMessage(result))

    def _ending_after(self, message: Message) -> str | None:
        if self._rules.only_agent_steps:
            # A step includes its answer, so the last one can still end the trial well.
            return self._ending_by(message) or (self._limit_reached() if self.next_role == "agent" else None)
        # As in the reference, a limit that is reached by the very last message still ends the trial as cut off.
        return self._limit_reached() or self._ending_by(message)

    def _limit_reached(self) -> str | None:
        rules = self._rules
        if (max_errors := self.settings.max_errors or rules.max_errors) and self._errors >= max_errors:
            return "too_many_errors"
        steps = self._agent_replies if rules.only_agent_steps else self._steps
        return "max_steps" if steps >= (self.settings.max_steps or rules.max_steps) else None

    def _ending_by(self, message: Message) -> str | None:
        if message.calls:
            return "agent_stop" if message.calls[-1].name in self._rules.ending_tools else None
        said = (message.content or "").strip()
        if message.role == "user":
            stops = self._rules.user_ends(said, is_opening=not self._agent_replies)
            return "user_stop" if stops else None if said else "user_error"
        if self._solo:
            return "agent_stop" if said == STOP else "agent_error"
        return "agent_error" if self._rules.silence_fails and not said else None

    def _cost(self, side: Side) -> float | None:
        return total_cost([reply for message, reply in self._played if reply and message.role == side])


def _is_done(message: Message) -> bool:
    return any(call.name == DONE_TOOL for call in message.calls) or STOP in (message.content or "")
