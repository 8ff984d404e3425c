"""Settles the edition and tasks of a file that holds no tasks, from what its trials record and how they replay."""

from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from domains.domain import Domain
from domains.environment import SetupError
from domains.tasks import Task
from harness.audit.fingerprints import prints_of, task_print
from harness.replay.expectation import expect
from harness.replay.grading import grade
from harness.results.limits import ASK_FOR_EDITION, UnreadableError
from harness.results.trajectory import Results
from harness.wording import counted


class Inference(NamedTuple):
    domain: Domain
    tasks: dict[str, Task]
    #: The ids of the tasks whose recorded criteria are not the official ones.
    misfits: frozenset[str]
    #: What was done, for the finding.
    account: str


class _Fit(NamedTuple):
    contradicted: int
    rewards: tuple[float | None, ...]


def infer(results: Results, editions: list[Domain]) -> Inference:
    """Works out the edition and tasks of a file that holds no tasks.

    Raises `UnreadableError` if the rewards depend on an edition that is neither given nor shown.
    """
    bare = sum(not task.evaluation_criteria for task in results.tasks)
    given = _given(results, editions)
    # Scenarios may be borrowed from another edition, but criteria may not.
    fallback = given if given and bare else next(each for each in editions if each.has_tasks())

    def completed(domain: Domain) -> dict[str, Task]:
        official = (domain if domain.has_tasks() else fallback).tasks
        return {
            task.id: replace(base, evaluation_criteria=task.evaluation_criteria or base.evaluation_criteria)
            for task in results.tasks
            if (base := official.get(task.id))
        }

    def misfits(domain: Domain) -> frozenset[str]:
        prints = prints_of(domain).tasks
        return frozenset(task.id for task in completed(domain).values() if task_print(task) not in prints)

    def closeness(domain: Domain) -> tuple[bool, int]:
        # A borrowed scenario can make a task misfit, so an edition is judged by the misfits that it explains.
        return not misfits(domain), len(misfits(fallback) - misfits(domain))

    if given:
        domain, why = given, "which was given"
    else:
        best = max(map(closeness, editions))
        likeliest = [each for each in editions if closeness(each) == best]
        at_hand = {each: completed(each) for each in likeliest if each.has_tasks()}
        if bare and len(at_hand) > 1:
            domain, why = _by_replay(results, at_hand)
        elif len(editions) == 1:
            domain, why = editions[0], "the only one"
        elif bare < len(results.tasks) or not bare:
            domain, why = likeliest[0], "which those criteria fit best"
        elif _fit(results, fallback, completed(fallback)).contradicted:
            raise UnreadableError(
                f"It holds no tasks, and does not replay on the {fallback.edition} edition, the only one whose tasks "
                f"are at hand. {ASK_FOR_EDITION}"
            )
        else:
            domain, why = fallback, "the only one whose tasks are at hand"
    official = f"the official {domain.name} tasks of the {domain.edition} edition, {why}"
    how = "the criteria that their rewards record"
    if bare:
        how = official if bare == len(results.tasks) else f"{how}, and for {counted(bare, 'task')} on {official}"
    account = f"The file does not hold its tasks, so its trials are graded on {how}."
    return Inference(domain, completed(domain), misfits(domain), account)


def _given(results: Results, editions: list[Domain]) -> Domain | None:
    name = results.settings.edition
    given = next((each for each in editions if each.edition == name), None)
    if name and not given and len(editions) > 1:
        known = " or ".join(each.edition for each in editions)
        raise UnreadableError(
            f"Its edition is given as {name}, and a {editions[0].name} run in this format is {known}."
        )
    return given


def _by_replay(results: Results, editions: dict[Domain, dict[str, Task]]) -> tuple[Domain, str]:
    fits = {domain: _fit(results, domain, tasks) for domain, tasks in editions.items()}
    fewest = min(fit.contradicted for fit in fits.values())
    best = [domain for domain, fit in fits.items() if fit.contradicted == fewest]
    if len(best) == 1:
        return best[0], "under which its outputs and rewards replay best"
    names = " and ".join(domain.edition for domain in best)
    if len({fits[domain].rewards for domain in best}) == 1:
        return best[0], f"though it may be of another: {names} give the same rewards"
    raise UnreadableError(
        f"It holds no tasks, and does not show its edition: {names} score it differently. {ASK_FOR_EDITION}"
    )


def _fit(results: Results, domain: Domain, tasks: dict[str, Task]) -> _Fit:
    contradicted, rewards = 0, []
    for trial in results.trials:
        reward = None
        with suppress(SetupError):
            if trial.task_id in tasks and not trial.damage:
                graded = grade(trial, expect(domain, tasks[trial.task_id]), solo=results.settings.solo)
                # A missing verdict contradicts nothing.
                agrees = graded.awaits_judge or trial.claimed_reward in (None, graded.reward)
                contradicted += bool(graded.replay.discrepancies) or not agrees
                reward = graded.reward
        rewards.append(reward)
    return _Fit(contradicted, tuple(rewards))
