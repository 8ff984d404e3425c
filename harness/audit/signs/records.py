"""Signs in a file's own book-keeping. A careful editor can tidy these away, so they are the second line."""

from collections import Counter, defaultdict
from collections.abc import Iterator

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


class Seeds:
    """Finds passes that were picked from other runs. The reference plays each trial number with one seed."""

    def __init__(self) -> None:
        self._played: defaultdict[int, list[tuple[int, str, bool]]] = defaultdict(list)

    def add(self, trajectory: Trajectory, *, passed: bool) -> None:
        if trajectory.seed is not None:
            self._played[trajectory.trial].append((trajectory.seed, trajectory.task_id, passed))

    def signs(self) -> Iterator[Sign]:
        for number, played in self._played.items():
            failures = Counter(seed for seed, _, passed in played if not passed)
            [(usual, count)] = failures.most_common(1) or [(-1, 0)]
            others = [each for each in played if each[0] != usual]
            picked = [(seed, task_id) for seed, task_id, passed in others if passed]
            # Runs are honestly merged, and some harnesses seed each task. Then the other seeds fail as often.
            if count > 1 and binomial_tail(len(picked), len(others), 1 - failures.total() / len(played)) < 0.02:
                for seed, task_id in picked:
                    message = f"Its seed is {seed}, and the usual seed of this number's failed trials is {usual}."
                    yield Sign("chosen_seed", task_id, number, 0, message)
