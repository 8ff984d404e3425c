"""Whether a rerun bears out a score.

The noise is that of playing the same tasks again. A rerun fails an entry only when the whole 95% interval of the gap
is below zero, which an honest entry meets about 2.5% of the time, and at most 5%.
"""

from collections.abc import Mapping
from math import sqrt
from statistics import NormalDist, fmean
from typing import Literal, NamedTuple

from harness.scoring.pass_k import Tally

RerunVerdict = Literal["reproduced", "not_reproduced", "inconclusive"]
_Z = NormalDist().inv_cdf(0.975)


class RerunGap(NamedTuple):
    """How far a rerun is from its original, in pass^1. A rerun that is lower has a negative difference."""

    original: float
    rerun: float
    margin: float

    @property
    def difference(self) -> float:
        return self.rerun - self.original

    @property
    def interval(self) -> tuple[float, float]:
        return max(-1.0, self.difference - self.margin), min(1.0, self.difference + self.margin)

    def verdict(self, *, whole: bool, comparable: bool = True) -> RerunVerdict:
        """What the gap shows. Scores that are not comparable, as of different editions, settle nothing."""
        if not comparable:
            return "inconclusive"
        if self.interval[1] < 0:
            return "not_reproduced"
        return "reproduced" if whole else "inconclusive"


def gap_to_run(original: Mapping[str, Tally], rerun: Mapping[str, Tally]) -> RerunGap:
    """Compares two runs on the rerun's tasks. If the entry is honest, a task's trials in both are of one kind."""
    pairs = [(original[task], tally) for task, tally in rerun.items()]
    variance = 0.0
    for old, new in pairs:
        trials = old.trials + new.trials
        rate = (old.passes + new.passes) / trials
        variance += rate * (1 - rate) * trials / (trials - 1) * (1 / old.trials + 1 / new.trials)
    # One more task, as noisy as a task can be, so that a few tasks that happen to agree claim no certainty.
    variance += max(1 / old.trials + 1 / new.trials for old, new in pairs) / 2
    scores = (fmean(tally.pass_k(1) for tally in side) for side in zip(*pairs, strict=True))
    return RerunGap(next(scores), next(scores), _Z * sqrt(variance) / len(pairs))


def gap_to_figure(figure: float, tasks: int, trials: int, rerun: Mapping[str, Tally]) -> RerunGap:
    """Compares a rerun with a bare figure over `tasks` tasks. A rerun of fewer carries the luck of their draw too."""
    tallies = list(rerun.values())
    played, repeats = len(tallies), min(tally.trials for tally in tallies)
    score = fmean(tally.pass_k(1) for tally in tallies)
    of_trials = 1 / (played * repeats) + 1 / (tasks * trials)
    if played >= tasks and repeats > 1:
        within = fmean(
            each.passes * (each.trials - each.passes) / (each.trials * (each.trials - 1)) for each in tallies
        )
        variance = within * of_trials
    else:
        # How the variance divides between trials and tasks cannot be told, so it is all put where it weighs most.
        noisiest = min(max(0.5, min(figure, score)), max(figure, score))
        variance = noisiest * (1 - noisiest) * max(of_trials, 1 / played - 1 / tasks)
    return RerunGap(figure, score, _Z * sqrt(variance + of_trials / (2 * played)))
