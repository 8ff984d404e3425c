"""What stands behind an `Episode`: the agent's seat at a dialogue, which may be in this process or elsewhere."""

import threading
from collections.abc import Callable
from copy import copy
from typing import Protocol, Self

from domains.state import clone
from harness.live.calls import Chat, Reply, Request
from harness.live.dialogue import Dialogue
from harness.live.outcomes import EpisodeResult, result_of
from harness.live.trial import Referee
from harness.replay.grading import Grade


class Seat(Protocol):
    """All that an agent can know and do. Any method may block, and `step` may be called from several threads."""

    @property
    def done(self) -> bool: ...

    @property
    def reward(self) -> float | None: ...

    @property
    def result(self) -> EpisodeResult | None: ...

    def view(self) -> Request:
        """What the standard agent would be sent now. It is only to be read."""

    def step(self, reply: Reply) -> list[Chat]:
        """The messages that answer the reply. Raises `DialogueOverError` after the end."""

    def fork(self) -> "Seat": ...


class DialogueSeat:
    """Steps a dialogue in this process. A step that raises leaves it as it was, so it can be taken again."""

    def __init__(self, dialogue: Dialogue) -> None:
        """Has the user speak, if it is their turn."""
        self.stepping = threading.RLock()
        self._go_on_with(dialogue)

    @property
    def done(self) -> bool:
        return self.dialogue.ending is not None

    def view(self) -> Request:
        return self._view

    def step(self, reply: Reply) -> list[Chat]:
        with self.stepping:
            known = len(self._view.messages)
            dialogue = self.dialogue.fork()
            dialogue.submit(reply)
            self._go_on_with(dialogue)
            answers: list[Chat] = clone(self._view.messages[known + 1 :])
            return answers

    def _go_on_with(self, dialogue: Dialogue) -> None:
        """Plays it on to the agent's next turn or to its end, and only then makes it this seat's."""
        while dialogue.ending is None and dialogue.next_role == "user":
            dialogue.submit(self._ask_user(dialogue))
        if dialogue.ending is not None:
            self._conclude(dialogue)
        self._view, self.dialogue = dialogue.view("agent"), dialogue

    def _ask_user(self, dialogue: Dialogue) -> Reply:
        raise NotImplementedError

    def _conclude(self, dialogue: Dialogue) -> None:
        """Called within the step that ends it."""


class LocalSeat(DialogueSeat):
    """The seat of an episode that stands alone, and is graded as it ends."""

    def __init__(self, dialogue: Dialogue, referee: Callable[[], Referee]) -> None:
        """Each call gets a `referee` of its own, as forks must share nothing that changes."""
        self._referee = referee
        self._graded: Grade | None = None
        self._result: EpisodeResult | None = None
        super().__init__(dialogue)

    @property
    def reward(self) -> float | None:
        return self._graded.reward if self._graded else None

    @property
    def result(self) -> EpisodeResult | None:
        if self._graded and not self._result:
            self._result = result_of(self._graded)
        return self._result

    def fork(self) -> Self:
        with self.stepping:
            # A step works on a fork of the dialogue, so the twins can share this one.
            twin = copy(self)
        twin.stepping = threading.RLock()
        return twin

    def _ask_user(self, dialogue: Dialogue) -> Reply:
        return self._referee().ask("user", dialogue.request)

    def _conclude(self, dialogue: Dialogue) -> None:
        trajectory = dialogue.trajectory()
        graded = dialogue.graded(trajectory)
        if graded.awaits_judge:
            graded = dialogue.graded(self._referee().judge(trajectory, dialogue.expectation.task.judged_assertions))
        self._graded = graded
