"""What a request for a hosted run would have played."""

from harness.live.agents import standard_agent
from harness.live.plan import RunPlan
from leaderboard.models import HostedRun, TaskSet


def plan_for(hosted: HostedRun, task_set: TaskSet | None, trials: int) -> RunPlan:
    """On that set or, with none, on the split that was asked for. A request for a new set is planned on `base`."""
    return RunPlan(
        domain_name=hosted.domain,
        edition=hosted.edition,
        split=hosted.split if hosted.split and not hosted.task_set else "base",
        task_set=task_set.for_audit() if task_set else None,
        agent=standard_agent(hosted.mode),
        trials=trials,
    )
