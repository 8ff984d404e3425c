"""What a run is to play: its settings, and its tasks. What can be refused is refused here, before any cost."""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from domains import data, registry
from domains.domain import Domain
from domains.environment import SetupError
from domains.tasks import Task
from harness.audit.editions import CustomTasks, split_of
from harness.live import personas
from harness.live.agents import AGENTS, agent_for, user_for
from harness.live.calls import Request, Role
from harness.live.options import SEED, PlayOptions
from harness.live.specs import SpecError, SpecsByRole
from harness.replay.expectation import Expectation, expect
from harness.results.labels import RunLabels
from harness.results.limits import MAX_TRIALS
from harness.results.trajectory import AGENT_MODES, IN_PLACE_OF, Mode, Settings
from harness.wording import counted, listed

NO_USER = "dummy_user"


@dataclass(frozen=True, kw_only=True)
class RunPlan(PlayOptions):
    """A run's options, and the domain, mode and tasks that follow from them.

    Its properties raise `SpecError`, `UnknownDomainError` or `DataError`.
    """

    domain_name: str
    #: Stands in for the edition and the split.
    task_set: CustomTasks | None = None
    #: Implied by the agent of no-user mode.
    no_user: bool = False
    #: As `--user-persona` takes it.
    user_persona: dict[str, Any] = field(default_factory=dict)
    #: Stands in for the standard agent's instructions.
    agent_prompt: str | None = None
    labels: RunLabels = field(default_factory=RunLabels)

    def __str__(self) -> str:
        size = f"{counted(len(self.tasks), 'task')}, {counted(self.trials, 'trial')} each"
        return f"Plays {self.domain.name} {self.domain.edition} in {self.mode} mode: {size}"

    @cached_property
    def domain(self) -> Domain:
        domain = registry.get(self.domain_name, self.task_set.edition if self.task_set else self.edition)
        if self.retrieval_config:
            try:
                domain = domain.with_retrieval(self.retrieval_config, {})
            except data.DataError as error:
                raise SpecError(str(error)) from error
        if not domain.rules.has_variants and (self.task_set or self.mode != "default"):
            lacking = "task sets" if self.task_set else f"{self.mode} mode"
            others = " or ".join(each.edition for each in registry.editions(domain.name) if each.rules.has_variants)
            raise SpecError(f"The {domain.edition} edition has no {lacking}. Choose {others}.")
        return domain

    @property
    def mode(self) -> Mode:
        mode = self._mode_of(self.agent)
        if self.no_user and mode != "no-user":
            able = ", ".join(name for name in AGENTS if self._mode_of(name) == "no-user")
            raise SpecError(f"{self.agent} needs a user. Without one, choose one of {able}.")
        return mode

    @cached_property
    def tasks(self) -> list[Task]:
        mode = self.mode
        tasks = [task for task in self._chosen() if suits(task, mode)]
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

    def expectations(self, *, is_scripted: bool = False) -> dict[str, Expectation]:
        """A script makes only the expected calls, so it needs no key or sandbox for a domain's searches."""
        found = {}
        if not is_scripted:
            self.domain.prepare_play()
        for task in self.tasks:
            try:
                found[task.id] = expect(self.domain, task)
            except SetupError as error:
                raise SpecError(f"Task {task.id} cannot be played: {error}.") from error
        return found

    def prepare_prompts(self) -> None:
        """Builds the prompts once for all trials, so that one which cannot be had is refused before any cost."""
        for role in self.roles:
            if role != "judge":
                self.first_request(role, self.tasks[0])

    def first_request(self, role: Role, task: Task) -> Request:
        """The prompt and tools of the agent or the user, which may have to be downloaded."""
        self.domain.fetch_policy()
        speaker_for = agent_for if role == "agent" else user_for
        return speaker_for(self._brief(self.agent), self.domain, task).request([], None)

    def settings(self, specs: SpecsByRole) -> Settings:
        rules = self.domain.rules
        self.domain.fetch_policy()
        user = None if self.mode == "no-user" else specs["user"]
        recorded = {name: value for name, value in self.keywords().items() if name in Settings.__struct_fields__}
        recorded["edition"], recorded["retrieval_config"] = self.domain.edition, self.domain.retrieval
        recorded["max_steps"] = self.max_steps or rules.max_steps
        recorded["max_errors"] = self.max_errors or rules.max_errors
        if function := specs["agent"].function:
            recorded["agent"] = f"{function}{IN_PLACE_OF}{self.agent}" if self.mode == "oracle-plan" else function
        if self.agent_prompt and self.agent not in AGENT_MODES:
            raise SpecError(f"{self.agent} has a prompt of its own, so it takes no other instructions.")
        settings = Settings(
            **recorded,
            domain=self.domain.name,
            format=rules.results_format,
            agent_llm=specs["agent"].name,
            agent_args=specs["agent"].arguments,
            agent_prompt=self.agent_prompt,
            user=(user.function or "user_simulator") if user else NO_USER,
            user_llm=user.name if user else None,
            user_args=user.arguments if user else {},
            user_persona=personas.resolve(self.user_persona, self.seed) if user else {},
            policy=self.domain.policy(),
            guidelines=data.user_guidelines() if rules.files_state_conditions else None,
            timestamp=datetime.now(UTC).isoformat(),
        )
        return self.labels.over(settings)

    def _mode_of(self, agent: str) -> Mode:
        return self._brief(agent).mode

    def _brief(self, agent: str) -> Settings:
        return Settings(domain=self.domain_name, agent=agent, user=NO_USER if self.no_user else None)

    def _chosen(self) -> list[Task]:
        known = {task.id: task for task in self.task_set.tasks} if self.task_set else self.domain.tasks
        if unknown := [key for key in self.task_ids if key not in known]:
            raise SpecError(f"There is no such task in {self.domain.name}: {listed(unknown)}.")
        if not self.task_set and self.split not in self.domain.splits:
            raise SpecError(f"{self.domain.name} has no split {self.split}. It has: {', '.join(self.domain.splits)}.")
        wanted = set(self.task_ids or (known if self.task_set else self.domain.splits[self.split]))
        return [task for key, task in known.items() if key in wanted]


def suits(task: Task, mode: Mode) -> bool:
    """Whether the mode has something to show of the task. Like the reference, a run leaves out the others."""
    return bool(task.ticket if mode == "no-user" else task.actions if mode == "oracle-plan" else True)


def check_belongs(task: Task, domain: Domain) -> None:
    """Raises `SpecError` for another domain's task. All its actions would fail, so doing nothing would pass it."""
    kits = [kit for kit in (domain.agent_tools, domain.user_tools) if kit]
    foreign = [action.name for action in task.actions if not any(action.name in kit.tools for kit in kits)]
    if foreign and not domain.remote and domain.tasks.get(task.id) != task:
        raise SpecError(f"Task {task.id} expects {foreign[0]}, which {domain.name} {domain.edition} does not have.")


def trial_seed(run_seed: int | None, trial: int) -> int:
    draws = random.Random(SEED if run_seed is None else run_seed)
    return [draws.randint(0, 1_000_000) for _ in range(trial + 1)][-1]
