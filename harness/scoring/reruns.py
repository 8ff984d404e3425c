"""Whether reruns bear out a score.

The noise is that of playing the same tasks again. A score is reproduced only on evidence that the gap is small, and
failed only on evidence that it is real and matters. Anything else is inconclusive, and can be extended.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from math import sqrt
from statistics import NormalDist, fmean
from typing import Literal, NamedTuple

from harness.scoring.pass_k import Tally

RerunVerdict = Literal["reproduced", "not_reproduced", "inconclusive"]
Tallies = Mapping[str, Tally]
#: A reproduced score is shown to be within the first of its rerun, and a failed one is more than the second above it.
TOLERANCE, LEAST_FAILING_GAP = 0.10, 0.05
_Z = NormalDist().inv_cdf
#: Sums of fractions that are equal on paper differ by less.
_ROUNDING = 1e-9
_EXTENSIONS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64)
_FORECASTS = 100
_HOPELESS, _PROBABLE = 0.08, 0.6


class RerunGap(NamedTuple):
    """How far a rerun is from its original, in pass^1. A rerun that is lower has a negative difference."""

    original: float
    rerun: float
    #: The standard error of the difference.
    error: float
    #: Each extension is one more chance to err, so it is held to a higher confidence.
    is_extended: bool = False

    @property
    def confidence(self) -> float:
        """Of its interval."""
        return 0.99 if self.is_extended else 0.95

    @property
    def difference(self) -> float:
        return self.rerun - self.original

    @property
    def interval(self) -> tuple[float, float]:
        margin = _Z((1 + self.confidence) / 2) * self.error
        return max(-1.0, self.difference - margin), min(1.0, self.difference + margin)

    @property
    def bound(self) -> float:
        """The one-sided lower bound of the difference: at 95%, or 97.5% once extended."""
        return max(-1.0, self.difference - _Z(0.975 if self.is_extended else 0.95) * self.error)

    def verdict(self, *, whole: bool) -> RerunVerdict:
        """What the gap shows. Only a rerun of all the entry's tasks can reproduce it."""
        if self.interval[1] < 0 and -self.difference > LEAST_FAILING_GAP + _ROUNDING:
            return "not_reproduced"
        return "reproduced" if whole and self.bound > -TOLERANCE else "inconclusive"


#: Sets a rerun against one entry: `gap_to_run` or `gap_to_figure`, with all but the last argument given.
Measure = Callable[[Tallies], RerunGap]


class Look(NamedTuple):
    """Where a series of reruns stood after one of them."""

    #: Of that rerun and all before it.
    tallies: Tallies
    gap: RerunGap
    is_whole: bool

    @property
    def verdict(self) -> RerunVerdict:
        return self.gap.verdict(whole=self.is_whole)


class Extension(NamedTuple):
    #: More of each task.
    trials: int
    #: That they give a verdict.
    chance: float


def gap_to_run(original: Tallies, rerun: Tallies) -> RerunGap:
    """Compares two runs on the rerun's tasks. If the entry is honest, a task's trials in both are of one kind."""
    pairs = [(original[task], tally) for task, tally in rerun.items()]
    variance = 0.0
    for old, new in pairs:
        trials = old.trials + new.trials
        rate = (old.passes + new.passes) / trials
        variance += rate * (1 - rate) * trials / (trials - 1) * (1 / old.trials + 1 / new.trials)
    # One more task, as noisy as a task can be, so that a few tasks that happen to agree claim no certainty.
    variance += max(1 / old.trials + 1 / new.trials for old, new in pairs) / 2
    before, after = map(_score, zip(*pairs, strict=True))
    return RerunGap(before, after, sqrt(variance) / len(pairs))


def gap_to_figure(figure: float, tasks: int, trials: int, rerun: Tallies) -> RerunGap:
    """Compares a rerun with a bare figure over `tasks` tasks. A rerun of fewer carries the luck of their draw too."""
    tallies = list(rerun.values())
    played, score = len(tallies), _score(tallies)
    of_trials = sum(1 / each.trials for each in tallies) / played**2 + 1 / (tasks * trials)
    if played >= tasks and all(each.trials > 1 for each in tallies):
        within = fmean(
            each.passes * (each.trials - each.passes) / (each.trials * (each.trials - 1)) for each in tallies
        )
        variance = within * of_trials
    else:
        # How the variance divides between trials and tasks cannot be told, so it is all put where it weighs most.
        noisiest = min(max(0.5, min(figure, score)), max(figure, score))
        variance = noisiest * (1 - noisiest) * max(of_trials, 1 / played - 1 / tasks)
    return RerunGap(figure, score, sqrt(variance + of_trials / (2 * played)))


def looks(measure: Measure, tasks: Collection[str], series: Iterable[Tallies]) -> Iterator[Look]:
    """Weighs a rerun and then each of its extensions, on all the trials so far. `tasks` are those of a whole rerun."""
    pooled: Tallies = {}
    is_extended = False
    for rerun in series:
        pooled = _pooled(pooled, rerun)
        look = Look(pooled, measure(pooled)._replace(is_extended=is_extended), pooled.keys() >= set(tasks))
        yield look
        # After a verdict the bar stays low, or more trials of the same kind could undo it.
        is_extended = look.verdict == "inconclusive"


def best_extension(measure: Measure, tasks: Collection[str], so_far: Tallies, original: Tallies) -> Extension | None:
    """The smallest extension that would probably give a verdict, or comes near to the best. None if none has hope.

    It plays extensions out, on chances of passing drawn from what the trials so far allow. The entry's own results by
    task, where it has any, count for half a trial, since they are what is in question.
    """
    # Loaded late: it would add a tenth of a second to every command.
    import numpy as np

    random, score, unplayed = np.random.default_rng(0), _score(so_far.values()), Tally(0, 0)
    weights = []
    for task in tasks:
        new, old = so_far.get(task, unplayed), original.get(task)
        passes, trials = (old.passes / old.trials / 2, 0.5) if old else (0, 0)
        weights.append((new.passes + passes + score, new.trials - new.passes + trials - passes + 1 - score))
    passing, failing = np.array(weights).T + 0.01
    chances = random.beta(passing, failing, size=(_FORECASTS, len(tasks)))
    tried = []
    for trials in _EXTENSIONS:
        verdicts = [
            measure(_pooled(so_far, {task: Tally(count, trials) for task, count in zip(tasks, drawn, strict=True)}))
            ._replace(is_extended=True)
            .verdict(whole=True)
            for drawn in random.binomial(trials, chances).tolist()
        ]
        tried.append(Extension(trials, 1 - verdicts.count("inconclusive") / _FORECASTS))
        if tried[-1].chance >= _PROBABLE:
            return tried[-1]
    best = max(each.chance for each in tried)
    return next(each for each in tried if each.chance >= 0.85 * best) if best >= _HOPELESS else None


def _score(tallies: Iterable[Tally]) -> float:
    return fmean([each.passes / each.trials for each in tallies])


def _pooled(first: Tallies, second: Tallies) -> Tallies:
    pooled = dict(first)
    for task, new in second.items():
        old = pooled.get(task)
        pooled[task] = Tally(old.passes + new.passes, old.trials + new.trials) if old else new
    return pooled
