"""What stands behind an `Episode`: the agent's seat at a dialogue, which may be in this process or elsewhere."""

import threading
from collections.abc import Callable
from typing import Protocol, Self

from domains.state import clone
from harness.live.calls import Chat, Reply, Request
from harness.live.dialogue import Dialogue
from harness.live.outcomes import EpisodeResult, result_of
from harness.live.trial import Referee
from harness.replay.grading import Grade, grade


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


class LocalSeat:
    """A seat at a dialogue in this process. A step that raises leaves it as it was, so it can be taken again."""

    def __init__(self, dialogue: Dialogue, referee: Callable[[], Referee], graded: Grade | None = None) -> None:
        """Has the user speak, if it is their turn. Each step gets a `referee` of its own."""
        self.dialogue, self._referee, self._graded = dialogue, referee, graded
        self._result: EpisodeResult | None = None
        self._stepping = threading.Lock()
        if not graded:
            self._go_on_with(dialogue)

    @property
    def done(self) -> bool:
        return self.dialogue.ending is not None

    @property
    def reward(self) -> float | None:
        return self._graded.reward if self._graded else None

    @property
    def result(self) -> EpisodeResult | None:
        if self._graded and not self._result:
            self._result = result_of(self._graded)
        return self._result

    def view(self) -> Request:
        return self.dialogue.view("agent")

    def step(self, reply: Reply) -> list[Chat]:
        with self._stepping:
            dialogue = self.dialogue.fork()
            known = len(dialogue.view("agent").messages)
            dialogue.submit(reply)
            self._go_on_with(dialogue)
            answers: list[Chat] = clone(dialogue.view("agent").messages[known + 1 :])
            return answers

    def fork(self) -> Self:
        with self._stepping:
            return type(self)(self.dialogue.fork(), self._referee, self._graded)

    def _go_on_with(self, dialogue: Dialogue) -> None:
        """Plays it on to the agent's next turn or to its grade, and only then makes it this seat's."""
        while dialogue.ending is None and dialogue.next_role == "user":
            dialogue.submit(self._ask_user(dialogue))
        if dialogue.ending is not None:
            self._graded = self._grade(dialogue)
        self.dialogue = dialogue

    def _ask_user(self, dialogue: Dialogue) -> Reply:
        return self._referee().ask("user", dialogue.request)

    def _grade(self, dialogue: Dialogue) -> Grade | None:
        trajectory, expectation, solo = dialogue.trajectory(), dialogue.expectation, dialogue.settings.solo
        graded = grade(trajectory, expectation, solo=solo)
        if graded.awaits_judge:
            graded = grade(
                self._referee().judge(trajectory, expectation.task.judged_assertions), expectation, solo=solo
            )
        return graded
