"""`Episode` as a Gymnasium environment. It needs the extra `tauboard[gym]`."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import msgspec

from domains.tasks import Task
from domains.telecom import compose
from harness.live.calls import Chat
from harness.live.episode import Episode
from harness.live.given_replies import read_reply
from harness.live.plan import suits
from harness.results.trajectory import Mode
from tauboard import api

ENV_ID = "Tauboard-v0"
#: The endings in which nobody ended the dialogue.
_TRUNCATIONS = ("max_steps", "timeout", "context_window_exceeded")


def generated_telecom(seed: int) -> Task:
    """A new, proved telecom task for each seed, with a customer of its own and faults that no base task has."""
    return compose.generate(seed, 1)[0]


class ReplySpace(gymnasium.Space[Any]):
    """Whatever `Episode.step` takes."""

    is_np_flattenable = False

    def sample(self, mask: Any = None, probability: Any = None) -> Chat:
        return {"role": "assistant", "content": f"Sample {self.np_random.integers(10**9)}"}

    def contains(self, x: Any) -> bool:
        try:
            read_reply(x)
        except TypeError:
            return False
        return True

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)


class MessagesSpace(ReplySpace):
    """Lists of messages in OpenAI's chat form."""

    def sample(self, mask: Any = None, probability: Any = None) -> list[Chat]:  # type: ignore[override]
        return [super().sample()]

    def contains(self, x: Any) -> bool:
        return isinstance(x, list) and all(isinstance(each, dict) and "role" in each for each in x)


class TauEnv(gymnasium.Env[list[Chat], Any]):
    """An observation is `Episode.messages`, and an action is an assistant message. The reward comes at the end.

    `reset` gives the tools in `info`. The last step's `info` has the task's id and the fields of `Episode.result`.
    """

    def __init__(
        self,
        domain: str,
        tasks: Sequence[Task | str] | Callable[[int], Task] | None = None,
        *,
        split: str = "base",
        edition: str | None = None,
        mode: Mode = "default",
        render_mode: None = None,
        **keywords: Any,
    ) -> None:
        """Each reset draws one of `tasks`, by default the split's, or calls it with a seed.

        The other keywords, such as `user`, are those of `Episode`.
        """
        if tasks is None:
            tasks = [task for task in api.tasks(domain, edition=edition, split=split) if suits(task, mode)]
        if not tasks:
            raise ValueError(f"There is no {domain} task to play in {mode} mode.")
        self._domain, self._tasks, self._keywords = domain, tasks, keywords | {"edition": edition, "mode": mode}
        self.observation_space, self.action_space = MessagesSpace(), ReplySpace()
        #: The episode in hand, for `fork`.
        self.episode: Episode | None = None
        self._task_id, self._is_open = "", False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[list[Chat], dict[str, Any]]:
        """`options={"task": ...}` chooses the task, as a task or its id."""
        super().reset(seed=seed)
        drawn, users_seed = divmod(int(self.np_random.integers(2**62)), 10**6)
        task = (options or {}).get("task")
        if task is None:
            task = self._tasks(drawn) if callable(self._tasks) else self._tasks[drawn % len(self._tasks)]
        keywords: dict[str, Any] = {"seed": users_seed} | self._keywords
        self._is_open = False
        self.episode = Episode(self._domain, task, **keywords)
        self._task_id, self._is_open = task.id if isinstance(task, Task) else str(task), True
        return self.episode.messages, {"tools": self.episode.tools}

    def step(self, action: Any) -> tuple[list[Chat], float, bool, bool, dict[str, Any]]:
        if self.episode is None or not self._is_open:
            raise gymnasium.error.ResetNeeded("No episode is going on. Call reset first.")
        # The user's first words may have ended it, which `reset` has no way to say.
        if not self.episode.done:
            self.episode.step(action)
        if (result := self.episode.result) is None:
            return self.episode.messages, 0.0, False, False, {}
        self._is_open, is_cut_off = False, result.ending in _TRUNCATIONS
        info = msgspec.to_builtins(result) | {"task_id": self._task_id}
        return self.episode.messages, result.reward, not is_cut_off, is_cut_off, info


gymnasium.register(ENV_ID, f"{__name__}:TauEnv")
