"""One trial's dialogue. It follows from its replies alone, so a trial is resumed by giving the saved ones again."""

from functools import partial

from domains.environment import Environment
from domains.prompts import DONE_TOOL
from domains.schemas import in_official_words
from domains.tasks import Side
from harness.live.calls import Ask, ContextOverflowError, Role, total_cost
from harness.live.plan import AGENTS
from harness.live.speakers import Speaker, Turn, User
from harness.replay.expectation import Expectation
from harness.replay.history import history_of
from harness.results.trajectory import GREETING, MAX_ERRORS, MAX_STEPS, STOP, USER_STOPS, Message, Settings, Trajectory


class Dialogue:
    def __init__(self, settings: Settings, expectation: Expectation, seed: int | None = None) -> None:
        domain, task = expectation.domain, expectation.task
        self._settings, self._task, self._seed = settings, task, seed
        self._environment = Environment(domain, expectation.after_history().state, solo=settings.solo)
        self._speakers: dict[Side, Speaker] = {
            "assistant": AGENTS[settings.agent or ""](domain, task, settings.mode),
            "user": User(domain, task, settings.mode),
        }
        greeting = [] if settings.solo else [Message(role="assistant", content=GREETING)]
        self._turns = [Turn(message) for message in history_of(task) or greeting]
        # An agent that opens the dialogue itself takes no step to do so.
        self._steps = 0 if self._turns else -1
        self._errors = 0

    def play(self, ask: Ask, trial: int) -> Trajectory:
        """Raises whatever `ask` raises, apart from a context overflow. The trial is not yet judged or scored."""
        ending, error = None, None
        try:
            while ending is None:
                ending = self._advance(ask)
        except ContextOverflowError as overflow:
            ending, error = "context_window_exceeded", str(overflow)
        replies = [reply for _, reply in self._turns if reply]
        return Trajectory(
            task_id=self._task.id,
            trial=trial,
            ending=ending,
            messages=[message for message, _ in self._turns],
            seed=self._seed,
            started=replies[0].timestamp if replies else None,
            seconds=round(sum(reply.seconds or 0 for reply in replies), 3) or None,
            agent_cost=self._cost("agent"),
            user_cost=self._cost("user"),
            error=error,
        )

    def _advance(self, ask: Ask) -> str | None:
        """Takes one step, and gives the ending if that was the last. Limits wait until no call is pending."""
        ending = None
        self._steps += 1
        if self._turns and self._turns[-1].message.calls:
            self._run_calls(self._turns[-1].message)
        else:
            speaker = self._speakers[self._next_side()]
            reply = ask(speaker.role, partial(speaker.request, self._turns, self._seed))
            message = speaker.read(reply, len(self._turns))
            if self._settings.solo and _is_done(message):
                message.content, message.calls = STOP, []
            self._turns.append(Turn(message, reply))
            if message.calls:
                return None
            ending = self._ending_by(message)
        # As in the reference, a limit that is reached by the very last message still ends the trial as cut off.
        if self._errors >= (self._settings.max_errors or MAX_ERRORS):
            return "too_many_errors"
        return "max_steps" if self._steps >= (self._settings.max_steps or MAX_STEPS) else ending

    def _next_side(self) -> Side:
        if self._settings.solo:
            return "assistant"
        last = next(message for message, _ in reversed(self._turns) if message.role != "tool")
        keeps_the_floor = bool(last.calls)
        return "user" if (last.role == "user") == keeps_the_floor else "assistant"

    def _run_calls(self, message: Message) -> None:
        side: Side = "user" if message.role == "user" else "assistant"
        for call in message.calls:
            outcome = self._environment.call(side, call.name, call.arguments)
            output = outcome.output if outcome.exact else in_official_words(self._environment.domain, outcome.output)
            self._errors += outcome.error
            self._turns.append(Turn(Message(role="tool", content=output, call_id=call.id, error=outcome.error)))

    def _ending_by(self, message: Message) -> str | None:
        said = (message.content or "").strip()
        if message.role == "user":
            return "user_stop" if any(token in said for token in USER_STOPS) else None if said else "user_error"
        if self._settings.solo:
            return "agent_stop" if said == STOP else "agent_error"
        return None if said else "agent_error"

    def _cost(self, role: Role) -> float | None:
        side = "user" if role == "user" else "assistant"
        return total_cost([reply for message, reply in self._turns if reply and message.role == side])


def _is_done(message: Message) -> bool:
    return any(call.name == DONE_TOOL for call in message.calls) or STOP in (message.content or "")
