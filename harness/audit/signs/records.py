"""Signs in a file's own book-keeping. A careful editor can tidy these away, so they are the second line."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from harness.audit.signs.bounds import binomial_tail
from harness.audit.signs.kinds import Sign
from harness.audit.signs.knowledge import Observation
from harness.results.trajectory import Trajectory

_INCONSISTENCIES = {
    "turn_gap": "The file's own numbering of messages skips here.",
    "edited_reply": "This message is not what the model's raw response, beside it in the file, says.",
    "contrary_breakdown": "The file gives a reward of 1, and a 0 in its own breakdown of that reward.",
}


def in_records(trajectory: Trajectory) -> Iterator[Observation]:
    for each in trajectory.inconsistencies:
        yield each.kind, each.turn, _INCONSISTENCIES[each.kind]
    if total := trajectory.agent_cost:
        costs = [each.cost for each in trajectory.messages if each.cost is not None and each.role == "assistant"]
        summed = sum(costs)
        beyond = abs(total - summed) - 0.02 * summed
        if summed and beyond > 0 and beyond > _rounding([total]) + _rounding(costs):
            message = f"The agent's cost is given as ${total:.4g}, and its messages add up to ${summed:.4g}."
            yield "cost_below_sum" if total < summed else "cost_above_sum", len(trajectory.messages) - 1, message


def _rounding(costs: list[float]) -> float:
    """The most that their sum has moved, if they were rounded to the places that they show."""
    places = next((places for places in range(2, 9) if all(round(each, places) == each for each in costs)), 9)
    return len(costs) * 0.5 / 10.0**places


class _Played(NamedTuple):
    seed: int
    task_id: str
    passed: bool


class Seeds:
    """Finds passes that were picked from other runs. The reference plays each trial number with one seed."""

    def __init__(self) -> None:
        self._played: defaultdict[int, list[_Played]] = defaultdict(list)

    def add(self, trajectory: Trajectory, *, passed: bool) -> None:
        if trajectory.seed is not None:
            self._played[trajectory.trial].append(_Played(trajectory.seed, trajectory.task_id, passed))

    def signs(self) -> Iterator[Sign]:
        numbers_of_seed = Counter(seed for played in self._played.values() for seed in {each.seed for each in played})
        for number, played in self._played.items():
            usual = _of_unlucky(played)
            usual = _around_stray_passes(played, numbers_of_seed) if usual is None else usual
            for seed, task_id, passed in () if usual is None else played:
                if passed and seed != usual:
                    message = f"Its seed is {seed}, and the usual seed of this trial number is {usual}."
                    yield Sign("chosen_seed", task_id, number, 0, message)


def _of_unlucky(played: list[_Played]) -> int | None:
    """The failures' seed, if the other seeds pass more often than chance explains.

    Runs are honestly merged, and some harnesses seed each task. Then the other seeds fail as often.
    """
    failures = Counter(each.seed for each in played if not each.passed)
    [(usual, count)] = failures.most_common(1) or [(-1, 0)]
    others = [each.passed for each in played if each.seed != usual]
    is_unlikely = binomial_tail(sum(others), len(others), 1 - failures.total() / len(played)) < 0.02
    return usual if count > 1 and is_unlikely else None


def _around_stray_passes(played: list[_Played], numbers_of_seed: Counter[int]) -> int | None:
    """The seed of most trials, if the rest all pass and lie scattered among them. Too few may fail to test by chance.

    A merged part lies in one piece, and trials that were only renumbered share their seed with another number.
    """
    [(usual, count)] = Counter(each.seed for each in played).most_common(1)
    places = [at for at, each in enumerate(played) if each.seed != usual]
    is_scattered = 0 < len(places) < count and places[-1] - places[0] >= len(places)
    are_strays = all(played[at].passed and numbers_of_seed[played[at].seed] == 1 for at in places)
    return usual if is_scattered and are_strays else None
