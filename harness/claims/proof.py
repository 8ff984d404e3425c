"""What a replayed run says of the figures that it is offered as proof of."""

from collections.abc import Mapping, Set
from typing import Literal, NamedTuple

from harness.claims.figures import Figures, as_rounded, brief, decimals, in_order
from harness.wording import listed

Effect = Literal["confirms", "contradicts", ""]
#: Findings that say a run is only part of an evaluation.
_PARTIAL = {"tasks_missing", "trials_uneven", "judge_incomplete"}
#: Findings that a claim discloses when it states an agent of its own.
_DISCLOSED = {"custom_agent", "policy_changed", "simulator_changed"}


class ReplayedRun(NamedTuple):
    status: str
    split: str
    #: By k as text.
    pass_k: Mapping[str, float]
    #: Of the findings that lower its status.
    codes: Set[str]


def first_miss(figures: Figures, pass_k: Mapping[str, float]) -> str | None:
    """The first k at which a recomputed score is not the figure, to the figure's rounding."""
    return next((k for k, figure in figures.items() if not as_rounded(figure).holds(pass_k.get(k, -1))), None)


def unfit(run: ReplayedRun) -> str:
    """Why the run cannot be the transcripts behind any figure, if it cannot."""
    if run.status in ("unchecked", "incomplete"):
        return f"The run is {run.status}, so it has no replayed score."
    if not run.split or run.codes & _PARTIAL:
        return "The run is not a whole official split, evenly tried and graded."
    return ""


def weigh(figures: Figures, run: ReplayedRun, *, agent: str) -> tuple[Effect, str]:
    """The effect of a claim's own transcripts on it, and the reason. `agent` is the kind that the claim states.

    A flawed run can show that a figure is not what its transcripts give, but only a sound one can prove it.
    """
    if why := unfit(run):
        return "", why
    if missing := [k for k in figures if k not in run.pass_k]:
        return "", f"The run has too few trials to give pass^{missing[0]}."
    if k := first_miss(figures, run.pass_k):
        figure = figures[k]
        replayed = f"{run.pass_k[k]:.{min(max(1, decimals(figure)), 6)}%}"
        return "contradicts", f"Replayed, its own transcripts give a pass^{k} of {replayed}, and it states {figure}%."
    if flaws := run.codes - (_DISCLOSED if agent not in ("", "standard") else set()):
        return "", f"They give the figure, but the run is {run.status} ({listed(sorted(flaws))}), and proves nothing."
    k, figure = in_order(figures)[0]
    return "confirms", f"Replayed, its own transcripts give the pass^{k} of {brief(figure)}% that it states."
