"""A run's options, each declared once. The command's flags and the admin's form are built from these declarations.

To add one, give `PlayOptions` a field. If `Settings` has a field named as its keyword, runs record it there, and
the dialogue can read it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

from harness.live.agents import AGENTS, STANDARD_AGENTS
from harness.live.specs import SpecError
from harness.results.limits import MAX_TRIALS

SEED = 300
MAX_CONCURRENCY = 10_000
MAX_RESTARTS = 3
RESTART_DELAY_SECONDS = 1.0
COUNT = (1, 1_000_000)
_WANTED = {int: "a whole number", float: "a number", str: "text", bool: "true or false", tuple: "a list of texts"}


class Option(NamedTuple):
    #: `int`, `float`, `str`, `bool`, or `tuple` for several texts.
    kind: type
    #: None is an option that can be left unset.
    default: Any
    label: str
    help: str = ""
    #: Its name in Python calls and, with hyphens, its flag. By default, the name of its field.
    keyword: str = ""
    bounds: tuple[float, float] | None = None
    #: The label of each value.
    choices: Mapping[str, str] | None = None

    @property
    def wanted(self) -> str:
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        return _WANTED[self.kind] + (f" from {self.bounds[0]:,} to {self.bounds[1]:,}" if self.bounds else "")

    def accepts(self, value: Any) -> bool:
        if value is None:
            return self.default is None
        if self.kind is tuple:
            return isinstance(value, tuple | list) and all(isinstance(each, str) for each in value)
        if type(value) is not self.kind and (type(value), self.kind) != (int, float):
            return False
        if self.bounds:
            return bool(self.bounds[0] <= value <= self.bounds[1])
        return not self.choices or value in self.choices


def option(kind: type, default: Any, label: str, help: str = "", **details: Any) -> Any:
    """A dataclass field that carries its `Option`."""
    return field(default=default, metadata={"option": Option(kind, default, label, help, **details)})


@dataclass(frozen=True, kw_only=True)
class OptionGroup:
    """Values of declared options. Raises `SpecError` for one that its option does not accept."""

    def __post_init__(self) -> None:
        for name, each in self.declared().items():
            if not each.accepts(getattr(self, name)):
                raise SpecError(f"For {each.keyword}, give {each.wanted}.")

    @classmethod
    def declared(cls) -> dict[str, Option]:
        found: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(cls) if each.metadata}
        return {name: each._replace(keyword=each.keyword or name) for name, each in found.items()}

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any], **others: Any) -> Self:
        """Takes its own options out of `keywords`, and ignores the rest. One that is None keeps its default."""
        given = {name: keywords.get(each.keyword) for name, each in cls.declared().items()}
        return cls(**{name: value for name, value in given.items() if value is not None}, **others)

    def keywords(self) -> dict[str, Any]:
        return {each.keyword: getattr(self, name) for name, each in self.declared().items()}


@dataclass(frozen=True, kw_only=True)
class PlayOptions(OptionGroup):
    """What a run plays. These cannot change once it has started."""

    edition: str | None = option(str, None, "Edition", "Such as 2024, 2025 or 2026. By default, the domain's newest.")
    retrieval_config: str | None = option(
        str, None, "Retrieval", "For banking_knowledge, such as bm25_grep. By default, the installation's own."
    )
    split: str = option(
        str, "base", "Split", "base, train or test; in telecom also small, full.", keyword="task_split_name"
    )
    task_ids: tuple[str, ...] = option(tuple, (), "Only these tasks", "Their ids, with spaces between.")
    num_tasks: int | None = option(int, None, "Only the first", "A number of tasks.", bounds=COUNT)
    agent: str = option(str, STANDARD_AGENTS["default"], "Agent", choices=AGENTS)
    trials: int = option(int, 1, "Trials a task", keyword="num_trials", bounds=(1, MAX_TRIALS))
    max_steps: int | None = option(
        int, None, "Limit on steps", "By default the edition's: 200, or 30 replies of the agent in 2024.", bounds=COUNT
    )
    max_errors: int | None = option(
        int, None, "Limit on errors", "By default the edition's: 10, or none in 2024.", bounds=COUNT
    )
    seed: int = option(int, SEED, "Seed", "The trials' seeds come from it.", bounds=(-(2**63), 2**63 - 1))
    timeout: float | None = option(
        float, None, "Time limit", "Seconds of the models' time after which a trial fails.", bounds=(0.001, 10**7)
    )
    max_retries: int = option(
        int, MAX_RESTARTS, "Restarts", "Of a trial, for faults that are not the agent's.", bounds=(0, 100)
    )
    retry_delay: float = option(float, RESTART_DELAY_SECONDS, "Wait before a restart", "In seconds.", bounds=(0, 3600))
    enforce_communication_protocol: bool = option(
        bool, False, "Enforce the protocol", "A reply of the agent's with both text and calls fails its trial."
    )
    send_reasoning: bool = option(
        bool, True, "Send reasoning back", "To the model that wrote it. The reference sends none."
    )


@dataclass(frozen=True, kw_only=True)
class RunLimits(OptionGroup):
    """How fast a run goes, and how much it may spend. These can be given anew when it is resumed."""

    concurrency: int | None = option(
        int,
        None,
        "Concurrency",
        "Calls at once. By default, as many as the provider allows.",
        keyword="max_concurrency",
        bounds=(1, MAX_CONCURRENCY),
    )
    budget: float | None = option(
        float, None, "Budget", "In dollars. No call starts that is likely to exceed it.", bounds=(0.0001, 10**9)
    )
    token_cap: int | None = option(
        int, None, "Token cap", "A budget in tokens. Needed if a model's price is unknown.", bounds=(1, 10**15)
    )


@dataclass(frozen=True, kw_only=True)
class HostingLimits(OptionGroup):
    """How long the agent of a hosted run has. Time in which the site or its simulator is away does not count."""

    expiry_days: float = option(
        float, 7, "Expires after", "In days. Episodes that are not over by then fail.", bounds=(0.00001, 366)
    )
    step_minutes: float = option(
        float, 30, "Time for a step", "In minutes. An episode fails if its agent takes longer.", bounds=(0.001, 10_000)
    )
