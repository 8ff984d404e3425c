"""What a request for a hosted run would have played."""

from harness.live.agents import standard_agent
from harness.live.plan import RunPlan
from leaderboard.models import HostedRun


def plan_for(hosted: HostedRun, trials: int) -> RunPlan:
    """On the set or the split that was asked for. A request for a new set is planned on `base`."""
    return RunPlan(
        domain_name=hosted.domain,
        edition=hosted.edition,
        split=hosted.split if hosted.split and not hosted.task_set else "base",
        task_set=hosted.task_set.for_audit() if hosted.task_set else None,
        agent=standard_agent(hosted.mode),
        trials=trials,
    )
