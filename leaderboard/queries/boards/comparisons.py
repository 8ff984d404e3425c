"""Two runs, paired by task."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rest_framework.exceptions import ValidationError

from domains.personas import families_of
from harness.results.trajectory import SETTING_NAMES
from harness.scoring.pass_k import Tally
from harness.scoring.statistics import Comparison, Estimate, compare, estimate
from harness.wording import counted
from leaderboard.models import Run, TaskScore
from leaderboard.models.runs import Viewer
from leaderboard.queries.boards.breakdowns import names_of
from leaderboard.queries.boards.listing import BoardKey
from leaderboard.queries.runs.details import is_open, settings_in_words
from leaderboard.queries.runs.fixes import GroupChange, group_changes
from leaderboard.queries.runs.pairing import paired_keys

#: What is compared, or says nothing of how a run was played.
_BESIDE_THE_POINT = ("agent_llm", "user_llm", "num_trials", "commit")


class PairedTask(NamedTuple):
    key: str
    #: The second run's id for it, which differs where tasks were renumbered.
    b_key: str
    task: int | None
    title: str
    a: Tally
    b: Tally
    margin: float


class _Condition(NamedTuple):
    label: str
    shown: str
    #: What is compared, where two ways of showing it can mean the same.
    value: str


class SettingDifference(NamedTuple):
    setting: str
    a: str
    b: str


@dataclass
class RunComparison:
    a: Run
    b: Run
    k: int
    result: Comparison
    #: On the tasks that they share.
    estimates: tuple[Estimate, Estimate]
    #: The first run's widest win first. Empty when the tasks are private.
    pairs: list[PairedTask]
    differences: list[SettingDifference]

    @property
    def names(self) -> list[str]:
        return names_of([self.a, self.b])

    @property
    def won(self) -> list[PairedTask]:
        return [pair for pair in self.pairs if pair.margin > 0]

    @property
    def lost(self) -> list[PairedTask]:
        return [pair for pair in reversed(self.pairs) if pair.margin < 0]

    @cached_property
    def groups(self) -> list[GroupChange]:
        ours, theirs = {pair.key for pair in self.pairs}, {pair.b_key for pair in self.pairs}
        return group_changes(self.a, ours, self.b, theirs) if self.pairs else []

    @property
    def grown(self) -> list[GroupChange]:
        return [each for each in self.groups if each.change > 0]

    @property
    def shrunk(self) -> list[GroupChange]:
        return [each for each in reversed(self.groups) if each.change < 0]

    @property
    def sentence(self) -> str:
        (first, second), result = self.names, self.result
        points = abs(result.difference) * 100
        side = "above" if result.difference > 0 else "below"
        gap = f"{points:.1f} points {side}" if result.difference else "the same as"
        verdict = "more than chance explains" if result.is_real else "a gap that chance could explain"
        low, high = (f"{end * 100:+.1f}".replace("-", "−") for end in result.interval)
        p_value = "p < 0.001" if result.p_value < 0.001 else f"p = {result.p_value:.3f}"
        return (
            f"On {counted(result.tasks, 'shared task')}, {first} scores {gap} {second} in pass^{self.k}"
            f"{f', which is {verdict}' if result.difference else ''} (95% interval {low} to {high}, {p_value})."
        )

    @property
    def warnings(self) -> list[str]:
        warnings = [f"Not the same {each.setting.lower()}: {each.a} against {each.b}." for each in self.differences]
        for name, run in zip(self.names, (self.a, self.b), strict=True):
            if run.status != Run.Status.VERIFIED:
                warnings.append(f"The run of {name} is {run.status}.")
            if run.failed_rerun:
                warnings.append(f"The run of {name} was not reproduced by a rerun.")
            if apart := run.task_count - self.result.tasks:
                warnings.append(f"Left out: {counted(apart, 'task')} that only {name} played.")
        return warnings


def compare_runs(viewer: Viewer, first: Run, second: Run, k: int) -> RunComparison:
    """Compares two runs on the tasks that they share. Raises `ValidationError` if they cannot be paired."""
    are_open = is_open(first, viewer) and is_open(second, viewer)
    for run in first, second:
        if run.score(1) is None:
            raise ValidationError(f"Run {run.pk} is {run.status}, and has no recomputed score.")
        if run.score(k) is None:
            raise ValidationError(f"Run {run.pk} has fewer than {k} trials of some task, and so no pass^{k}.")
    pairs = _pairs(first, second, k) if are_open or first.task_set == second.task_set else []
    if not pairs:
        raise ValidationError("These runs share no task.")
    families = families_of(pair.key for pair in pairs)
    return RunComparison(
        first,
        second,
        k,
        compare([(pair.a, pair.b) for pair in pairs], k, families),
        (estimate([pair.a for pair in pairs], k, families), estimate([pair.b for pair in pairs], k, families)),
        sorted(pairs, key=lambda pair: -pair.margin) if are_open else [],
        _differences(*(_conditions(run, with_seeds=are_open) for run in (first, second))),
    )


def _pairs(first: Run, second: Run, k: int) -> list[PairedTask]:
    scores = TaskScore.objects.order_by("pk").values_list(
        "task_key", "task", "task__title", "passes", "trials", named=True
    )
    ours, theirs = ({row.task_key: row for row in scores.filter(run=run)} for run in (first, second))
    pairs = []
    for key, b_key in paired_keys(first, second, ours, theirs).items():
        a, b = (Tally(row.passes, row.trials) for row in (ours[key], theirs[b_key]))
        # A run has no record of a task whose every trial crashed.
        named = ours[key] if ours[key].task else theirs[b_key]
        pairs.append(PairedTask(key, b_key, named.task, named.task__title or key, a, b, a.pass_k(k) - b.pass_k(k)))
    return pairs


def _conditions(run: Run, *, with_seeds: bool) -> dict[str, _Condition]:
    """How a run was played, by the name of each field."""
    recorded = settings_in_words(run, with_seeds=with_seeds)
    simulator = (run.simulator_name, run.simulator) if run.has_user else ("none", "none")

    def plain(label: str, value: str) -> _Condition:
        return _Condition(label.capitalize(), value, value)

    return {
        **{part: plain(part, value) for part, value in BoardKey.of(run)._asdict().items()},
        "simulator": _Condition("User simulator", *simulator),
        "reasoning_effort": plain("reasoning effort", run.reasoning_effort),
        "trials": plain("number of trials a task", str(len(run.pass_k))),
        **{
            name: plain(label, recorded[label.capitalize()])
            for name, label in SETTING_NAMES.items()
            if label.capitalize() in recorded and name not in _BESIDE_THE_POINT
        },
    }


def _differences(ours: dict[str, _Condition], theirs: dict[str, _Condition]) -> list[SettingDifference]:
    differences = []
    for name, (label, _, _) in (ours | theirs).items():
        a, b = (side.get(name, _Condition(label, "", "")) for side in (ours, theirs))
        if a.value != b.value:
            differences.append(SettingDifference(label, a.shown or "not recorded", b.shown or "not recorded"))
    return differences
