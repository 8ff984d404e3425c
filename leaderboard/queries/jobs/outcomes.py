"""Derives what the reruns that exist now say of a run or a claim as it stands now."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import msgspec

from harness.results.trajectory import Settings
from harness.scoring.reruns import Look, Tallies, best_extension, looks
from leaderboard.models import Claim, Job, Rerun, RerunOutcome, Run
from leaderboard.models.runs import RerunVerdict
from leaderboard.queries.jobs import heirs, likeness, witnessed
from leaderboard.queries.jobs.likeness import Described, Fit
from leaderboard.queries.jobs.rerun_targets import UNPLAYABLE, RerunTarget, tallies_of, target_of


class _Case(NamedTuple):
    """A finished rerun that played what an entry states, with the outcome to fill in."""

    outcome: RerunOutcome
    target: RerunTarget
    configuration: str
    tallies: Tallies
    #: Why it may count only against the entry, if that is so.
    flaw: str


def outcomes_of(entry: Run | Claim) -> list[RerunOutcome]:
    """Unsaved, newest first. Besides its own reruns, an entry takes over the failures of one that it replaces."""
    target_for = cache(partial(target_of, entry))
    own = [_open(entry, rerun, target_for) for rerun in entry.reruns.select_related("job__run").order_by("pk")]
    found = {outcome.rerun_id: outcome for outcome, _ in own}
    reaching = heirs.reruns_reaching(entry, [outcome.rerun for outcome, case in own if not case])
    carried = [
        case for rerun, as_tested in reaching if (case := _open(entry, rerun, target_for, as_tested=as_tested)[1])
    ]
    cases = [case for _, case in own if case]
    # A claim that is sent again does not give its player a clean start.
    configurations = {case.configuration for case in cases}
    for case in carried:
        if case.outcome.rerun.is_witnessed and case.configuration in configurations:
            case.outcome.is_inherited = True
            found[case.outcome.rerun_id] = case.outcome
            cases.append(case)
    _weigh(sorted(cases, key=lambda case: case.outcome.rerun_id))
    for series in _weigh([case for case in carried if not case.outcome.is_inherited]):
        if series[-1].verdict == RerunVerdict.NOT_REPRODUCED:
            series[-1].is_inherited = True
            found[series[-1].rerun_id] = series[-1]
    return [found[pk] for pk in sorted(found, reverse=True)]


def played_by(rerun: Rerun) -> Described:
    run = rerun.job.run
    settings = msgspec.convert(run.settings, Settings)
    played = likeness.described(settings, run.edition, run.task_set_id, run.task_count, settings.num_trials or 1)
    return played | {likeness.SPLIT: rerun.tested.get(likeness.SPLIT)}


def _fit_of(rerun: Rerun, target: RerunTarget, *, as_tested: bool) -> Fit:
    stated, played = target.stated, played_by(rerun)
    if as_tested:
        stated = rerun.tested | {name: stated.get(name) for name in likeness.WHERE}
    differences = likeness.differences(stated, played, rerun.declared)
    return Fit(played, differences, target.obstacle or likeness.obstacle_in(differences))


def _open(
    entry: Run | Claim, rerun: Rerun, target_for: Callable[[str], RerunTarget], *, as_tested: bool = False
) -> tuple[RerunOutcome, _Case | None]:
    """A rerun's outcome before it is weighed, and its case if it can be.

    `as_tested` takes the models and settings that the entry gave when it was rerun, in place of its present ones.
    """
    run = rerun.job.run
    outcome = RerunOutcome(rerun=rerun, **{"run" if isinstance(entry, Run) else "claim": entry})
    is_done = rerun.job.state == Job.State.DONE
    if is_done:
        outcome.verdict, outcome.score = RerunVerdict.INCONCLUSIVE, run.score(1)
    try:
        target = target_for(run.edition)
        tasks = set(target.tasks)
    except UNPLAYABLE as error:
        outcome.obstacle = str(error)
        return outcome, None
    fit = witnessed.fit_of(rerun, target) if rerun.is_witnessed else _fit_of(rerun, target, as_tested=as_tested)
    played, differences, outcome.obstacle = fit
    outcome.differences = [each._asdict() for each in differences]
    outcome.is_whole = run.task_count >= len(tasks)
    if not is_done:
        return outcome, None
    tallies = {task: tally for task, tally in tallies_of(run).items() if task in tasks}
    if run.status in (Run.Status.MISMATCHED, Run.Status.UNCHECKED) or not tallies:
        outcome.obstacle = outcome.obstacle or "It has no sound score on the entry’s tasks."
    elif isinstance(entry, Claim) and likeness.SPLIT not in rerun.tested and tallies.keys() != tasks:
        # They were chosen by a run, so they are no fair draw from the claim's.
        outcome.obstacle = outcome.obstacle or "The rerun played only some of the claim’s tasks."
    elif not outcome.obstacle:
        flaw = witnessed.flaw_of(run) if rerun.is_witnessed else ""
        return outcome, _Case(outcome, target, likeness.configuration(played), tallies, flaw)
    elif not any(each.matters and each.setting in likeness.WHERE for each in differences):
        gap = target.measure(tallies)
        outcome.original_score, outcome.score = gap.original, gap.rerun
    return outcome, None


def _weigh(cases: list[_Case]) -> list[list[RerunOutcome]]:
    """Fills in the outcomes of some cases, oldest first, and gives them by series: each rerun extends its like."""
    by_configuration: dict[str, list[_Case]] = {}
    for case in cases:
        extended = [*by_configuration.get(case.configuration, ()), case]
        if case.flaw and _looks(extended)[-1].verdict != "not_reproduced":
            case.outcome.obstacle = case.flaw
        else:
            by_configuration[case.configuration] = extended
    for configuration, series in by_configuration.items():
        target = series[0].target
        seen = _looks(series)
        for number, ((outcome, *_), look) in enumerate(zip(series, seen, strict=True), 1):
            outcome.verdict, outcome.is_whole = look.verdict, look.is_whole
            outcome.pooled, outcome.is_superseded = number, number < len(series)
            outcome.original_score, outcome.score = look.gap.original, look.gap.rerun
            (outcome.gap_low, outcome.gap_high), outcome.confidence = look.gap.interval, look.gap.confidence
        last, played = series[-1].outcome, [case for case in cases if case.configuration == configuration]
        # Or a player could be rid of a middling run by making it doubtful.
        if last.verdict == "reproduced" and len(played) > len(series) and _looks(played)[-1].verdict != "reproduced":
            last.verdict, last.obstacle = RerunVerdict.INCONCLUSIVE, witnessed.OUTWEIGHED
        if last.is_open and (more := best_extension(target.measure, target.tasks, seen[-1].tallies, target.tallies)):
            last.more_trials, last.more_chance = more
    return [[case.outcome for case in series] for series in by_configuration.values()]


def _looks(series: list[_Case]) -> list[Look]:
    target = series[0].target
    return list(looks(target.measure, target.tasks, (case.tallies for case in series)))
