"""Sums up a run's rows. Nothing here touches the database."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from domains.personas import families_of
from harness.audit.findings import CODES, Finding
from harness.explain.fixes import fixes_of
from harness.results.formats.stored import pack
from harness.results.voice import Interaction
from harness.scoring.pass_k import Tally
from harness.scoring.statistics import Estimate, estimates
from leaderboard.models import Run, StoredTask, Trial
from leaderboard.summaries import FACETS, Breakdowns, Facet, FaultCount, Group, Scores, Solved

Tallies = Mapping[str, Tally]
Tasks = Mapping[str, StoredTask]


def summarise(
    run: Run,
    tallies: Tallies,
    trials: Sequence[Trial],
    tasks: Tasks,
    findings: Iterable[Finding],
    interaction: Interaction | None = None,
) -> None:
    """`tallies` and `tasks` are by task id. A run that cannot be replayed has no tallies."""
    for remembered in ("scores", "breakdowns"):
        vars(run).pop(remembered, None)
    run.packed_scores = pack(_scores(tallies, tasks))
    run.packed_breakdowns = pack(
        Breakdowns(
            groups={facet: _groups(facet, tallies, tasks) for facet in FACETS},
            faults=_faults(trials, tasks),
            causes=dict(Counter(trial.cause for trial in trials if trial.cause).most_common()),
            flags=dict(Counter(flag for trial in trials for flag in trial.flag_list).most_common()),
            rules=dict(Counter(rule for trial in trials for rule in trial.broken_rules.split()).most_common()),
            fixes=fixes_of((trial.task_key, trial.failure_group) for trial in trials),
            departures=list(dict.fromkeys(each.code for each in findings if CODES[each.code] != "verified")),
            interaction=interaction,
        )
    )


def _scores(tallies: Tallies, tasks: Tasks) -> Scores:
    keys = sorted(tallies)
    always = sum(tally.passes == tally.trials for tally in tallies.values())
    never = sum(not tally.passes for tally in tallies.values())
    return Scores(
        estimates=_estimates(tallies),
        solved=Solved(always, len(keys) - always - never, never),
        floor=fmean(tasks[key].idle_passes for key in keys) if keys and tallies.keys() <= tasks.keys() else None,
        task_list=hashlib.sha256("\0".join(keys).encode()).hexdigest()[:16],
        passes=tuple(tallies[key].passes for key in keys),
        trials=tuple(tallies[key].trials for key in keys),
        families=families_of(keys),
    )


def _estimates(tallies: Tallies) -> dict[int, Estimate]:
    return estimates(tallies.values(), families_of(tallies))


def _groups(facet: Facet, tallies: Tallies, tasks: Tasks) -> list[Group]:
    members: defaultdict[str | int, dict[str, Tally]] = defaultdict(dict)
    for key, tally in tallies.items():
        if key in tasks and (group := getattr(tasks[key], facet)) != "":
            members[group][key] = tally
    return [Group(group, len(members[group]), _estimates(members[group])) for group in sorted(members)]


def _faults(trials: Sequence[Trial], tasks: Tasks) -> list[FaultCount]:
    met: Counter[tuple[str, str]] = Counter()
    fixed: Counter[str] = Counter()
    for trial in trials:
        # A trial that was never played, or cannot be replayed, has no end state to judge.
        if trial.task_key in tasks and trial.turns and trial.cause != "bad_transcript":
            faults = tasks[trial.task_key].fixable_faults
            met.update(faults.items())
            fixed.update(faults.keys() - trial.unfixed_faults.split())
    counts = [FaultCount(name, label, count, fixed[name]) for (name, label), count in met.items()]
    return sorted(counts, key=lambda count: (count.rate, count.fault))
