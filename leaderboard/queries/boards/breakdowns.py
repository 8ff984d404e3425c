"""Scores by persona, issue type and number of sub-tasks, and repairs by fault, for one run or several."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from harness.scoring.statistics import Estimate
from leaderboard.models import Run
from leaderboard.queries.site.addresses import address
from leaderboard.summaries import FACETS, Facet, FaultCount, Group

#: One run is shown at this many values of k, at most.
_MOST_KS = 4
#: A file of made-up tasks could have a group for each.
_MOST_GROUPS = 40
_TITLES: dict[Facet, str] = {"persona": "Persona", "issue": "Issue type", "subtasks": "Sub-tasks"}
_TITLES_BY_WRITES = _TITLES | {"issue": "Kind of expected write", "subtasks": "Expected writes"}


class Series(NamedTuple):
    name: str
    run: Run
    k: int


class GroupScore(NamedTuple):
    estimate: Estimate | None
    tasks: int
    #: The address of its trials.
    trials: str


class GroupRow(NamedTuple):
    label: str
    cells: list[GroupScore]
    #: Of the series that have the group.
    records: list[Group]


class BreakdownTable(NamedTuple):
    facet: Facet
    title: str
    series: list[Series]
    rows: list[GroupRow]


class FaultRow(NamedTuple):
    label: str
    #: By run, with the address of the trials that left it unfixed.
    cells: list[tuple[FaultCount | None, str]]

    @property
    def records(self) -> list[FaultCount]:
        return [count for count, _ in self.cells if count]


def trials_address(run: Run, **filters: object) -> str:
    return f"{address('search')}?{urlencode({'run': run.pk} | filters)}"


def attempt_address(run: Run, task: int | None, key: str) -> str:
    """Of a run's most telling trial of a task; or of all its trials of one that the site knows only by its key."""
    return address("run-task", run.pk, task) if task else trials_address(run, task_key=key)


def group_label(group: str | int) -> str:
    words = str(group).removesuffix("_issue").replace("_", " ")
    return "MMS" if words == "mms" else words[:1].upper() + words[1:]


def names_of(runs: Sequence[Run]) -> list[str]:
    """Names that tell the runs apart, with the mark of any that is witnessed."""
    remarks = (", ".join(filter(None, (run.reasoning_effort, run.witness_mark))) for run in runs)
    names = [f"{run.name} ({remark})" if remark else run.name for run, remark in zip(runs, remarks, strict=True)]
    return [f"{name} #{run.pk}" if names.count(name) > 1 else name for name, run in zip(names, runs, strict=True)]


def tables(runs: Sequence[Run], k: int = 1, *, link_trials: bool = True) -> list[BreakdownTable]:
    """A table of scores for each facet. Several runs are shown at pass^k, and a single run at each k."""
    if len(runs) == 1:
        ks = sorted({*list(runs[0].scores.estimates)[:_MOST_KS], k})
        series = [Series(f"pass^{each}", runs[0], each) for each in ks]
    else:
        series = [Series(name, run, k) for name, run in zip(names_of(runs), runs, strict=True)]
    titles = _TITLES if any(run.breakdowns.faults for run in runs) else _TITLES_BY_WRITES
    return [BreakdownTable(facet, titles[facet], series, _rows(facet, series, link_trials)) for facet in FACETS]


def _rows(facet: Facet, series: list[Series], link_trials: bool) -> list[GroupRow]:
    groups = [{each.group: each for each in line.run.breakdowns.groups.get(facet, [])} for line in series]
    rows = []
    for name in sorted({name for known in groups for name in known})[:_MOST_GROUPS]:
        cells = []
        for line, known in zip(series, groups, strict=True):
            trials = trials_address(line.run, **{facet: name}) if link_trials else ""
            group = known.get(name)
            cells.append(
                GroupScore(group.estimates.get(line.k), group.tasks, trials) if group else GroupScore(None, 0, "")
            )
        rows.append(GroupRow(group_label(name), cells, [known[name] for known in groups if name in known]))
    return rows


def fault_rows(runs: Sequence[Run]) -> list[FaultRow]:
    """How often each run fixes each fault, the least often fixed first."""
    counts = [{count.fault: count for count in run.breakdowns.faults} for run in runs]
    labels = {name: count.label for known in counts for name, count in known.items()}

    def rate(name: str) -> float:
        met = [known[name] for known in counts if name in known]
        return sum(count.fixed for count in met) / sum(count.trials for count in met)

    return [
        FaultRow(
            labels[name],
            [(known.get(name), trials_address(run, fault=name)) for run, known in zip(runs, counts, strict=True)],
        )
        for name in sorted(labels, key=rate)
    ]
