"""Has a caller's own function play a scored trial, whatever that function does."""

import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import copy_context
from datetime import UTC, datetime
from functools import cached_property, partial
from pkgutil import resolve_name
from traceback import format_exception
from typing import Any, NoReturn

from msgspec.structs import replace

from harness.live.awaiting import resolved
from harness.live.calls import Ask, Chat, Reply
from harness.live.dialogue import Dialogue, DialogueOverError
from harness.live.episode import AgentFunction, Episode
from harness.live.outcomes import EpisodeResult, result_of
from harness.live.seats import DialogueSeat
from harness.live.specs import ModelSpec, SpecError
from harness.results.secrets import REMOVED, Scrubber, held_in_environment
from harness.results.trajectory import FUNCTION_FAILED, Trajectory
from harness.wording import counted

#: A run stops if the function raises in each of this many first trials, or in all the trials of a smaller run.
FIRST_TRIALS = 5
#: Trials at once, by default. The pace that a function can bear is not found out, as its calls are not seen.
FUNCTION_CONCURRENCY = 3
#: Three times the limit on one call to a model.
MAX_SECONDS_A_STEP = 1800
#: For the function to return once its episode has ended. The trial stands either way.
SECONDS_TO_RETURN = 5
SECONDS_BETWEEN_LOOKS = 1.0
_MAX_TRACEBACK = 8000


class TrialInterrupted(BaseException):
    """Unwinds an agent whose trial cannot go on. As with a cancelled task, `except Exception` does not catch it."""


def load_function(name: str) -> AgentFunction:
    """Imports `MODULE:FUNCTION`, from the working directory first. The name must come from a command line."""
    if (here := os.path.realpath(os.curdir)) not in sys.path:
        sys.path.insert(0, here)
    try:
        function = resolve_name(name)
    except (Exception, SystemExit) as error:
        raise SpecError(f"The agent {name} cannot be imported from {here}. {type(error).__name__}: {error}") from error
    if isinstance(function, type) or not callable(function):
        raise SpecError(f"The agent {name} is not a function. An agent is a function that takes an episode.")
    agent: AgentFunction = function
    return agent


def function_spec(function: str, model: str | None, arguments: dict[str, Any]) -> ModelSpec:
    """What a run records of an agent's function. The model and its arguments are only its author's word."""
    spec, _ = ModelSpec.parse(model or function, arguments, "agent")
    return ModelSpec(name=spec.name, arguments=spec.arguments, function=function)


def all_raised(trials: int) -> str:
    return f"The agent raised an exception in the first {counted(trials, 'trial')}. Fix it, and they are played again."


class FunctionDriver:
    """A `Driver` for one trial. The function runs in a thread of its own, so one that hangs can be left behind."""

    def __init__(self, function: AgentFunction, check: Callable[[], object]) -> None:
        """`check` is called now and then, and raises if the trial is to be given up."""
        self._function, self._check = function, check
        #: Of the exception that failed the trial. It tells of the agent's code, so it stays out of the transcript.
        self.traceback = ""

    def __call__(self, dialogue: Dialogue, ask: Ask, trial: int) -> Trajectory:
        seat = ScoredSeat(dialogue, ask)
        returned: Future[BaseException | None] = Future()
        play = partial(copy_context().run, self._play, Episode.at(seat), returned)
        threading.Thread(target=play, name="tauboard-agent", daemon=True).start()
        try:
            while not wait([returned], min(SECONDS_BETWEEN_LOOKS, seat.patience)).done and seat.patience:
                self._check()
            has_returned = returned.done()
        finally:
            seat.is_closed = True
        with seat.stepping:
            if seat.failure:
                raise seat.failure
            dialogue = seat.dialogue.fork()
        error = returned.result() if has_returned else None
        if isinstance(error, KeyboardInterrupt):
            raise error
        if dialogue.ending is None and has_returned:
            dialogue.end("agent_error", f"{FUNCTION_FAILED} returned before the episode had ended.")
        elif dialogue.ending is None:
            dialogue.end("timeout", f"{FUNCTION_FAILED} took no further step in the time that it had.")
        if error is None:
            return dialogue.trajectory(trial)
        self.traceback = traceback_of(error)
        said = f"{FUNCTION_FAILED} raised {type(error).__name__}."
        return replace(dialogue.trajectory(trial), ending="agent_error", error=said)

    def _play(self, episode: Episode, returned: Future[BaseException | None]) -> None:
        try:
            # A framework's loop may have no other way out than a step after the end.
            with suppress(DialogueOverError):
                resolved(self._function(episode))
        except BaseException as error:
            returned.set_result(error)
        else:
            returned.set_result(None)


class ScoredSeat(DialogueSeat):
    """A seat in a trial that counts. It allows no second try, and hides what would give the solution away."""

    def __init__(self, dialogue: Dialogue, ask: Ask) -> None:
        self._ask, self.is_closed = ask, False
        #: What the user's side raised. It decides the trial, though the agent catch it.
        self.failure: BaseException | None = None
        super().__init__(dialogue)
        self._spent = 0.0
        self._waiting_since: float | None = time.monotonic()

    @property
    def patience(self) -> float:
        """The seconds for which the agent is still to be waited for."""
        since, limit = self._waiting_since, self.dialogue.settings.timeout
        if since is None:
            return SECONDS_BETWEEN_LOOKS
        allowed = SECONDS_TO_RETURN if self.done else limit - self._spent if limit else MAX_SECONDS_A_STEP
        return max(0.0, since + allowed - time.monotonic())

    @property
    def done(self) -> bool:
        return super().done or self.is_closed or self.failure is not None

    @property
    def reward(self) -> float | None:
        return self.result.reward if self.result else None

    @property
    def result(self) -> EpisodeResult | None:
        """The outcome. It is None until the end, and where the judge has yet to decide."""
        return self._final_result if self.dialogue.ending else None

    @cached_property
    def _final_result(self) -> EpisodeResult | None:
        graded = self.dialogue.graded(self.dialogue.trajectory())
        return None if graded.awaits_judge else result_of(graded, tells_solution=False)

    def step(self, reply: Reply) -> list[Chat]:
        with self.stepping:
            if self.is_closed or self.failure:
                raise TrialInterrupted
            if self.done:
                return super().step(reply)
            reply.seconds = round(time.monotonic() - (self._waiting_since or 0), 4)
            reply.timestamp = datetime.now(UTC).isoformat()
            # With the dialogue's own numbering, two trials that make the same calls would pass for copies.
            reply.calls = [
                call if call.id else replace(call, id=f"call_{os.urandom(12).hex()}") for call in reply.calls
            ]
            self._spent, self._waiting_since = self._spent + reply.seconds, None
            try:
                return super().step(reply)
            except BaseException:
                if self.failure:
                    raise TrialInterrupted from None
                raise
            finally:
                self._waiting_since = time.monotonic()

    def fork(self) -> NoReturn:
        raise RuntimeError("An episode of a scored run cannot be forked: its agent could try a step and take it back.")

    def _ask_user(self, dialogue: Dialogue) -> Reply:
        try:
            return self._ask("user", dialogue.request)
        except BaseException as error:
            self.failure = error
            raise


def traceback_of(error: BaseException) -> str:
    """From the agent's own first frame on, with no secret in it."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    text = "".join(format_exception(type(error), error, frames))
    for secret in held_in_environment():
        text = text.replace(secret, REMOVED)
    return Scrubber().text(text)[-_MAX_TRACEBACK:].encode(errors="replace").decode()
