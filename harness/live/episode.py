"""One task, as its agent meets it."""

import json
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, Self

from domains.domain import Domain
from domains.state import clone
from domains.tasks import Task
from harness.live.agents import standard_agent
from harness.live.awaiting import in_thread
from harness.live.calls import Chat, RawCall, Reply
from harness.live.dialogue import Dialogue
from harness.live.given_replies import read_reply
from harness.live.outcomes import EpisodeResult
from harness.live.plan import RunPlan, check_belongs, suits
from harness.live.players import Player, Players
from harness.live.seats import LocalSeat, Seat
from harness.live.specs import ModelSpec, SpecError
from harness.live.trial import Referee
from harness.replay.expectation import expect
from harness.results.trajectory import Mode, Settings


class Episode:
    """One task, which an agent plays by reading `messages` and `tools` and giving its reply to `step`.

    It shows what the standard agent would be sent, and nothing else of the task: not even its id, which in telecom
    names the faults. Episodes share no state, so any number can be alive, in threads or in asyncio.
    """

    __slots__ = ("__weakref__", "_seat")
    _seat: Seat

    def __init__(
        self,
        domain: str,
        task: Task | str | int,
        *,
        edition: str | None = None,
        mode: Mode = "default",
        user: Player = None,
        seed: int | None = None,
        judge: Player = None,
        user_llm_args: dict[str, Any] | None = None,
        judge_llm_args: dict[str, Any] | None = None,
        max_steps: int | None = None,
        retrieval_config: str | None = None,
    ) -> None:
        """Sets the task up, and waits for the user's first words.

        `user` and `judge` are each a LiteLLM name, or a function from `(messages, tools)` to a reply, which may be
        async. Both default to the benchmark's model. The judge is asked only where its verdict decides the reward.
        `seed` is sent to the user's model. A task, mode or model that cannot be played raises `ValueError`.
        """
        world, settings = _conditions(domain, edition and str(edition), mode, max_steps, retrieval_config)
        expectation = expect(world, _playable(world, task, mode))
        user_llm_args = world.rules.default_arguments("user") | (user_llm_args or {})
        players = Players({"user": user, "judge": judge}, {"user": user_llm_args, "judge": judge_llm_args})
        self._seat = LocalSeat(Dialogue(settings, expectation, seed), partial(Referee, players))

    @classmethod
    async def astart(cls, domain: str, task: Task | str | int, **keywords: Any) -> Self:
        """`Episode(...)`, which lets the event loop go on while the user says their first words."""
        return await in_thread(partial(cls, domain, task, **keywords))

    @classmethod
    def at(cls, seat: Seat) -> Self:
        """An episode whose dialogue is kept by something else, such as a scored run."""
        episode = cls.__new__(cls)
        episode._seat = seat
        return episode

    @property
    def messages(self) -> list[Chat]:
        """What the standard agent would be sent now, in OpenAI's chat form, system prompt first. It is a new copy."""
        messages: list[Chat] = clone(self._seat.view().messages)
        return messages

    @property
    def tools(self) -> list[dict[str, Any]]:
        """The agent's tools, as OpenAI function schemas. It is a new copy."""
        tools: list[dict[str, Any]] = clone(self._seat.view().tools or [])
        return tools

    @property
    def tool_choice(self) -> str | None:
        """`required` in no-user mode, where a reply with no call fails the episode, and otherwise `auto`."""
        return self._seat.view().tool_choice

    @property
    def seed(self) -> int | None:
        """What the standard agent's model would be sent. In a run, each trial number has its own."""
        return self._seat.view().seed

    @property
    def done(self) -> bool:
        return self._seat.done

    @property
    def reward(self) -> float | None:
        """The official reward, 1.0 or 0.0. None until the end."""
        return self._seat.reward

    @property
    def result(self) -> EpisodeResult | None:
        """The cause of a failure, the checks and the policy violations. None until the end."""
        return self._seat.result

    def step(self, reply: Any) -> list[Chat]:
        """Takes an assistant message, and returns those that answer it: tool results, or the user's next words.

        The message is a dict, or what the OpenAI or LiteLLM SDK returns. As in a live run, a bad call is answered
        with an error, and an empty reply fails the episode. A step after the end raises `EpisodeOverError`. If the
        user's model fails, this raises, and the step has not been taken.
        """
        return self._seat.step(read_reply(reply))

    async def astep(self, reply: Any) -> list[Chat]:
        """`step`, which lets the event loop go on while the user answers."""
        return await in_thread(partial(self._seat.step, read_reply(reply)))

    def call(self, name: str, /, **arguments: Any) -> str:
        """Calls one tool, as one step, and returns its output."""
        return _text_of(self._seat.step(Reply(calls=[RawCall("", name, json.dumps(arguments))])))

    def say(self, text: str) -> str:
        """Speaks to the user, as one step, and returns their answer."""
        return _text_of(self.step({"content": text}))

    def fork(self) -> Self:
        """An episode that goes on from here by itself. Inside a scored run this raises `RuntimeError`."""
        return self.at(self._seat.fork())

    def __deepcopy__(self, memo: object = None) -> Self:
        return self.fork()

    __copy__ = __deepcopy__

    def __repr__(self) -> str:
        return f"<Episode: {len(self.messages)} messages, {'done' if self.done else 'going on'}>"


#: Plays an episode to its end. It may be async.
AgentFunction = Callable[[Episode], Any]


@lru_cache(maxsize=64)
def _conditions(
    domain: str, edition: str | None, mode: Mode, max_steps: int | None, retrieval_config: str | None
) -> tuple[Domain, Settings]:
    options = {"edition": edition, "agent": standard_agent(mode), "max_steps": max_steps}
    plan = RunPlan.from_keywords(options | {"retrieval_config": retrieval_config}, domain_name=domain)
    return plan.domain, plan.settings({"agent": ModelSpec(name=""), "user": ModelSpec(name="")})


def _playable(domain: Domain, given: Task | str | int, mode: Mode) -> Task:
    task = given if isinstance(given, Task) else domain.tasks.get(str(given))
    if task is None:
        raise SpecError(f"There is no task {given!r} in {domain.name} {domain.edition}.")
    if task is given:
        check_belongs(task, domain)
    if not suits(task, mode):
        raise SpecError(f"Task {task.id} of {domain.name} cannot be played in {mode} mode.")
    return task


def _text_of(answers: list[Chat]) -> str:
    return "\n".join(answer["content"] or "" for answer in answers)
