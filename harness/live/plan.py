"""What a run is to play: its settings, and its tasks. What can be refused is refused here, before any cost."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from domains import data, registry
from domains.domain import Domain
from domains.environment import SetupError
from domains.tasks import Task
from harness.audit.editions import TaskSet, split_of
from harness.live.calls import Role
from harness.live.speakers import Agent
from harness.live.specs import Cast, SpecError
from harness.live.text_agents import ActAgent, ReActAgent
from harness.replay.expectation import Expectation, expect
from harness.results.limits import MAX_TRIALS
from harness.results.trajectory import MAX_ERRORS, MAX_STEPS, Mode, Settings
from harness.wording import counted, listed

SEED = 300
NO_USER = "dummy_user"
AGENTS: dict[str, type[Agent]] = {
    "llm_agent": Agent,
    "llm_agent_solo": Agent,
    "llm_agent_gt": Agent,
    "react": ReActAgent,
    "act": ActAgent,
}


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Its properties raise `SpecError`, `UnknownDomainError` or `DataError`."""

    domain_name: str
    edition: str | None = None
    split: str = "base"
    #: Stands in for the edition and the split.
    task_set: TaskSet | None = None
    task_ids: tuple[str, ...] = ()
    num_tasks: int | None = None
    agent: str = "llm_agent"
    #: Implied by `llm_agent_solo`.
    no_user: bool = False
    trials: int = 1
    max_steps: int = MAX_STEPS
    max_errors: int = MAX_ERRORS
    seed: int = SEED

    def __str__(self) -> str:
        size = f"{counted(len(self.tasks), 'task')}, {counted(self.trials, 'trial')} each"
        return f"Plays {self.domain.name} {self.domain.edition} in {self.mode} mode: {size}"

    @cached_property
    def domain(self) -> Domain:
        domain = registry.get(self.domain_name, self.task_set.edition if self.task_set else self.edition)
        if not domain.rules.is_playable:
            others = " or ".join(each.edition for each in registry.editions(domain.name) if each.rules.is_playable)
            raise SpecError(f"The {domain.edition} edition can be verified, but not run. Choose {others}.")
        return domain

    @property
    def mode(self) -> Mode:
        if self.no_user and self.agent in ("llm_agent", "llm_agent_gt"):
            raise SpecError(f"{self.agent} needs a user. Without one, choose llm_agent_solo, react or act.")
        return Settings(domain=self.domain_name, agent=self.agent, user=NO_USER if self.no_user else None).mode

    @cached_property
    def tasks(self) -> list[Task]:
        tasks = self._chosen()
        # Like the reference, it leaves out the tasks that the mode has nothing to show for.
        if self.mode == "no-user":
            tasks = [task for task in tasks if task.ticket]
        elif self.mode == "oracle-plan":
            tasks = [task for task in tasks if task.actions]
        if not tasks:
            lacking = "a ticket" if self.mode == "no-user" else "expected actions"
            raise SpecError(
                f"{self.mode} mode needs tasks with {lacking}, and these {self.domain.name} tasks lack that."
            )
        tasks = tasks[: self.num_tasks]
        if len(tasks) * self.trials > MAX_TRIALS:
            raise SpecError(f"A run has at most {MAX_TRIALS:,} trials.")
        return tasks

    @property
    def whole_split(self) -> str | None:
        """The split or task set that its tasks make up, if they make up any."""
        splits = {self.task_set.name: [task.id for task in self.task_set.tasks]} if self.task_set else None
        return split_of([task.id for task in self.tasks], splits or self.domain.splits)[0]

    @property
    def roles(self) -> list[Role]:
        judged = any(task.judged_assertions for task in self.tasks)
        needed: dict[Role, bool] = {"agent": True, "user": self.mode != "no-user", "judge": judged}
        return [role for role, is_needed in needed.items() if is_needed]

    def expectations(self) -> dict[str, Expectation]:
        found = {}
        for task in self.tasks:
            try:
                found[task.id] = expect(self.domain, task)
            except SetupError as error:
                raise SpecError(f"Task {task.id} cannot be played: {error}.") from error
        return found

    def settings(self, cast: Cast) -> Settings:
        user = None if self.mode == "no-user" else cast["user"]
        return Settings(
            domain=self.domain.name,
            edition=self.domain.edition,
            agent=self.agent,
            agent_llm=cast["agent"].name,
            agent_args=cast["agent"].arguments,
            user="user_simulator" if user else NO_USER,
            user_llm=user.name if user else None,
            user_args=user.arguments if user else {},
            max_steps=self.max_steps,
            max_errors=self.max_errors,
            num_trials=self.trials,
            seed=self.seed,
            policy=self.domain.policy(),
            guidelines=data.user_guidelines(),
            timestamp=datetime.now(UTC).isoformat(),
        )

    def _chosen(self) -> list[Task]:
        known = {task.id: task for task in self.task_set.tasks} if self.task_set else self.domain.tasks
        if unknown := [key for key in self.task_ids if key not in known]:
            raise SpecError(f"There is no such task in {self.domain.name}: {listed(unknown)}.")
        if not self.task_set and self.split not in self.domain.splits:
            raise SpecError(f"{self.domain.name} has no split {self.split}. It has: {', '.join(self.domain.splits)}.")
        wanted = set(self.task_ids or (known if self.task_set else self.domain.splits[self.split]))
        return [task for key, task in known.items() if key in wanted]


def trial_seed(run_seed: int | None, trial: int) -> int:
    draws = random.Random(SEED if run_seed is None else run_seed)
    return [draws.randint(0, 1_000_000) for _ in range(trial + 1)][-1]
