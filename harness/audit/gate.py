"""Two results files, paired by task and tested as the site tests two runs: is the new one worse than the base?"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from domains.personas import families_of
from harness.audit.auditor import Audit, TrialReport, tallies_of
from harness.audit.completeness import shortfall
from harness.audit.findings import CODES, Status
from harness.audit.pairing import PlayedTasks, pair_tasks
from harness.explain.fixes import Fix, Shift, fixes_of, shifts
from harness.results.formats.single import read_one
from harness.results.limits import UnreadableError
from harness.results.trajectory import INFRASTRUCTURE_ENDINGS, SETTING_NAMES
from harness.scoring.pass_k import Tally
from harness.scoring.power import smallest_drop
from harness.scoring.statistics import compare, estimate
from harness.wording import counted, listed, shown

#: Crashed trials count as failures, so past this share of a base they would hide a drop.
MOST_CRASHED = 0.1
#: What is being compared, or says nothing of how a run was played.
_BESIDE_THE_POINT = ("agent_llm", "num_trials", "commit")


class IncomparableError(ValueError):
    """Two files of which no comparison can be made."""


class ComparedRun(Struct):
    file: str
    model: str | None
    status: Status
    #: On the shared tasks, with its 95% interval.
    pass_1: float
    interval: tuple[float, float]


class TaskChange(Struct):
    """A task on which the runs differ. Its causes and explanation are those of the run that did worse."""

    task_id: str
    #: It differs where the tasks were renumbered.
    base_task_id: str
    base_passes: int
    base_trials: int
    new_passes: int
    new_trials: int
    #: The number of failed trials with each cause.
    causes: dict[str, int]
    explanation: str


class GateReport(Struct, kw_only=True):
    """The new run's pass^1 less the base's, on the tasks that they share. Scores are fractions."""

    #: What a CI job should test: it has not `regressed`, and there are no `obstacles`.
    passed: bool
    #: Whether it dropped by more than noise.
    regressed: bool
    difference: float
    interval: tuple[float, float]
    p_value: float
    #: The true drop that runs like these catch four times in five. None if they could catch none.
    smallest_drop: float | None
    tasks: int
    base: ComparedRun
    new: ComparedRun
    #: The widest first.
    lost: list[TaskChange]
    won: list[TaskChange]
    #: The groups of failures that grew, the most first, and then those that shrank.
    groups: list[Shift]
    #: What could not be compared, and so could hide a drop.
    obstacles: list[str]
    warnings: list[str]


class _Side:
    """One of the two files, audited."""

    def __init__(self, role: str, path: Path, domain: str | None, edition: str | None) -> None:
        results = read_one(path, domain=domain, edition=edition)
        audit, endings = Audit(results), Counter[str]()
        try:
            report = audit.run(lambda trajectory, *_: endings.update([trajectory.ending]))
        except UnreadableError as error:
            raise UnreadableError(f"{results.name}: {error}") from error
        if report.status == "unchecked":
            raise IncomparableError(f"{report.file} is unchecked, and has no score. {report.findings[0].message}")
        self.role, self.report, self.settings = role, report, results.settings
        self.shortfall = shortfall(results, report)
        self.crashed = sum(endings[ending] for ending in INFRASTRUCTURE_ENDINGS)
        self.tallies = tallies_of(report.trials)
        self.played = PlayedTasks.of(audit, report)._replace(ids=list(self.tallies))
        self.failures: dict[str, list[TrialReport]] = defaultdict(list)
        for trial in filter(lambda each: each.cause, report.trials):
            self.failures[trial.task_id].append(trial)

    def summary(self, tallies: list[Tally], families: tuple[int, ...]) -> ComparedRun:
        score = estimate(tallies, 1, families)
        return ComparedRun(self.report.file, self.settings.agent_llm, self.report.status, score.value, score.interval)

    def fixes_on(self, tasks: set[str]) -> list[Fix]:
        return fixes_of((trial.task_id, trial.failure_group) for trial in self.report.trials if trial.task_id in tasks)

    def conditions(self) -> dict[str, object]:
        recorded = {label: getattr(self.settings, name) for name, label in SETTING_NAMES.items()}
        compared = recorded.keys() - {SETTING_NAMES[name] for name in _BESIDE_THE_POINT}
        where = {"domain": self.report.domain, "edition": self.report.edition, "mode": self.report.mode}
        return where | {label: value if label in compared else None for label, value in recorded.items()}


def compare_files(base: Path, new: Path, *, domain: str | None = None, edition: str | None = None) -> GateReport:
    """Replays two files, and tests whether the new run is worse than the base.

    Raises `UnreadableError` unless each path holds one run, and `IncomparableError` if they cannot be paired.
    """
    before, after = _Side("base", base, domain, edition), _Side("new", new, domain, edition)
    keys = pair_tasks(after.played, before.played)
    if not keys:
        first, second = (f"{side.report.domain} {side.report.edition}" for side in (before, after))
        raise IncomparableError(f"These runs share no task. The base is of {first}, and the new run of {second}.")
    pairs, families = [(after.tallies[key], before.tallies[old]) for key, old in keys.items()], families_of(keys)
    result, drop = compare(pairs, 1, families), smallest_drop(pairs, families)
    margins = {key: ours.pass_k(1) - theirs.pass_k(1) for key, (ours, theirs) in zip(keys, pairs, strict=True)}
    widest = sorted(keys, key=lambda key: -abs(margins[key]))
    regressed, obstacles = result.is_real and result.difference < 0, list(_obstacles(before, after, keys))
    return GateReport(
        passed=not regressed and not obstacles,
        regressed=regressed,
        difference=result.difference,
        interval=result.interval,
        p_value=result.p_value,
        smallest_drop=drop,
        tasks=result.tasks,
        base=before.summary([theirs for _, theirs in pairs], families),
        new=after.summary([ours for ours, _ in pairs], families),
        lost=[_change(before, after, key, keys[key], after.failures[key]) for key in widest if margins[key] < 0],
        won=[_change(before, after, key, keys[key], before.failures[keys[key]]) for key in widest if margins[key] > 0],
        groups=shifts(before.fixes_on(set(keys.values())), after.fixes_on(set(keys))),
        obstacles=obstacles,
        warnings=list(_warnings(before, after, keys)),
    )


def _change(before: _Side, after: _Side, key: str, old: str, failures: list[TrialReport]) -> TaskChange:
    causes = dict(Counter(trial.cause or "" for trial in failures).most_common())
    explanation = next((trial.explanation for trial in failures if trial.cause == next(iter(causes))), None)
    return TaskChange(key, old, *before.tallies[old], *after.tallies[key], causes, explanation or "")


def _obstacles(before: _Side, after: _Side, keys: dict[str, str]) -> Iterator[str]:
    paired = set(keys.values())
    if missing := [key for key in before.tallies if key not in paired]:
        yield f"The new run lacks {counted(len(missing), 'task')} of the base: {listed(missing)}."
    for side in before, after:
        if side.report.status == "mismatched":
            yield f"The {side.role} run is mismatched. {side.report.findings[0].message}"
        if side.shortfall:
            yield f"The {side.role} run is unfinished: {side.shortfall}."
    if before.crashed > MOST_CRASHED * len(before.report.trials):
        yield f"More than {MOST_CRASHED:.0%} of the base's trials crashed, so its score is too low to test against."


def _warnings(before: _Side, after: _Side, keys: dict[str, str]) -> Iterator[str]:
    if extra := len(after.tallies) - len(keys):
        yield f"Left out: {counted(extra, 'task')} that only the new run played."
    for side in before, after:
        if side.report.status in ("nonstandard", "doubtful"):
            codes = dict.fromkeys(each.code for each in side.report.findings if CODES[each.code] != "verified")
            yield f"The {side.role} run is {side.report.status}: {', '.join(codes)}."
        if side.crashed:
            yield f"Counted as failed: {counted(side.crashed, 'trial')} of the {side.role} run that crashed."
    theirs, ours = before.conditions(), after.conditions()
    for label in ours:
        if (theirs[label] or None) != (ours[label] or None):
            old, now = (shown(each[label], 60) if each[label] else "none" for each in (theirs, ours))
            yield f"Not the same {label}" + ("." if old == now else f": {old} in the base, and {now} in the new run.")
