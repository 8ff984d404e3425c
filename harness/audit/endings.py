"""Counts the trials that the agent's own play did not decide: those that its simulator or its provider cut short."""

from collections import Counter
from collections.abc import Iterator

from harness.audit.findings import Finding
from harness.results.trajectory import INFRASTRUCTURE_ENDINGS, Settings, Trajectory
from harness.wording import counted

#: A run with more of its trials than this ended by the simulator says too little about its agent.
MAX_SIMULATOR_PERCENT = 5
#: How the reference records a trial that it gave up for the user's empty replies.
_EMPTY_USER = "UserMessage must have either content or tool"
_WHOSE = {"user": "the simulated user", "judge": "the judge", "agent": "a refusal by the agent's provider"}


class Endings:
    """Is shown each trial of a run, and then gives its findings."""

    def __init__(self, settings: Settings) -> None:
        self._has_user = not settings.solo
        self._total = self._by_simulator = self._refused = 0
        self._restarts: Counter[str] = Counter()
        self._restart_costs: list[float | None] = []

    def add(self, trajectory: Trajectory) -> None:
        self._total += 1
        self._by_simulator += self._has_user and _is_simulators_fault(trajectory)
        self._refused += trajectory.refused
        if trajectory.restarts:
            self._restarts.update(restart.role for restart in trajectory.restarts)
            self._restart_costs.append(trajectory.discarded_cost)

    def findings(self) -> Iterator[Finding]:
        of_all = f"of {counted(self._total, 'trial')}"
        if failed := self._by_simulator:
            message = f"{failed:,} {of_all} ended by the simulated user's fault, and count as failed."
            if failed * 100 > self._total * MAX_SIMULATOR_PERCENT:
                yield Finding("simulator_failed", f"{message} That is over {MAX_SIMULATOR_PERCENT}%.")
            else:
                yield Finding("simulator_errors", message)
        if refused := self._refused:
            message = f"The agent's provider kept refusing {refused:,} {of_all}, which count as failed."
            yield Finding("provider_refused", message)
        if costs := self._restart_costs:
            why = ", ".join(f"{counted(times, 'time')} for {_WHOSE[role]}" for role, times in self._restarts.items())
            known = [cost for cost in costs if cost is not None]
            spent = f"cost ${sum(known):,.4f}" if len(known) == len(costs) else "have an unknown cost"
            yield Finding("trials_restarted", f"{len(costs):,} {of_all} restarted: {why}. The lost replies {spent}.")


def _is_simulators_fault(trajectory: Trajectory) -> bool:
    if trajectory.ending in INFRASTRUCTURE_ENDINGS:
        return (trajectory.error or "").startswith(_EMPTY_USER)
    if trajectory.ending == "context_window_exceeded":
        last = next((each for each in reversed(trajectory.messages) if each.role in ("assistant", "user")), None)
        # The user is asked after the agent's words, and after the results of its own calls.
        return last is not None and (last.role == "user") == bool(last.calls)
    return trajectory.ending == "user_error"
