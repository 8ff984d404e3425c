"""How far a hosted run has come, with nothing of how well, and what staff should know before they grant one."""

from collections import Counter
from typing import Literal, NamedTuple

from django.contrib.auth.models import User
from django.db.models import Count

from harness.wording import counted
from leaderboard.models import HostedRun, Job, ModelAlias, Organisation, Run, TaskSet
from leaderboard.models.runs import Viewer
from leaderboard.queries.hosting.episodes import EpisodeState, job_of, state_of

RunState = Literal["open", "held", "grading", "done", "cancelled"]
_ENDED: dict[str, RunState] = {Job.State.DONE: "done", Job.State.CANCELLED: "cancelled"}


class HostingPanel(NamedTuple):
    """What a hosted run's page says of its playing."""

    hosted: HostedRun
    is_players: bool
    #: How many hosted runs its owner has started in its domain, on any board.
    starts_in_domain: int
    #: Empty once its job has been deleted.
    state: RunState | Literal[""] = ""
    episodes: dict[EpisodeState, int] = {}

    @property
    def is_in_play(self) -> bool:
        return self.state in ("open", "held")

    @property
    def is_to_play(self) -> bool:
        return self.is_players and self.is_in_play

    @property
    def total(self) -> int:
        return sum(self.episodes.values())

    @property
    def in_play(self) -> int:
        return self.episodes.get("your_turn", 0) + self.episodes.get("waiting", 0)


def episode_states(hosted: HostedRun) -> list[EpisodeState]:
    return [state_of(state) for state in job_of(hosted).plays.order_by("position").values_list("state", flat=True)]


def run_state(hosted: HostedRun, episodes: list[EpisodeState]) -> RunState:
    state = job_of(hosted).state
    if state in _ENDED:
        return _ENDED[state]
    return "held" if state != Job.State.RUNNING else "grading" if set(episodes) == {"done"} else "open"


def hosting_panel_of(run: Run, viewer: Viewer) -> HostingPanel | None:
    hosted = HostedRun.objects.select_related("job", "owner").filter(run=run).first()
    if hosted is None:
        return None
    in_domain = HostedRun.objects.started().filter(owner=hosted.owner_id or 0, domain=hosted.domain).count()
    panel = HostingPanel(hosted, viewer.is_authenticated and viewer.pk == hosted.owner_id, in_domain)
    if hosted.job is None:
        return panel
    states = episode_states(hosted)
    return panel._replace(state=run_state(hosted, states), episodes=dict(Counter(states)))


def players_of(task_set: TaskSet) -> list[str]:
    """Who has been granted a set's tasks, under this name or another, each with their number of runs."""
    granted = HostedRun.objects.filter(state=HostedRun.State.GRANTED, task_set__digest=task_set.digest)
    seen = granted.started() | granted.in_play()
    counts = seen.order_by("owner__username").values_list("owner__username").annotate(Count("pk"))
    return [f"{name or 'a deleted account'} ({counted(runs, 'run')})" for name, runs in counts]


def cautions_for(hosted: HostedRun, owner: User) -> list[str]:
    """What staff would vouch for by granting a request, though the site knows nothing to bear it out."""
    own, claim, found = {each.name.casefold() for each in owner.organisations.all()}, hosted.claim, []
    model = ModelAlias.objects.model_for(hosted.agent_name)
    if model and model.organisation and model.organisation.name.casefold() not in own:
        found.append(
            f"Its name is that of {model.name} by {model.organisation}, so it will be listed on that model’s page. "
            "The site cannot see which model plays."
        )
    known = Organisation.objects.filter(name__iexact=hosted.organisation).values_list("name", flat=True)
    names = dict.fromkeys([*known, *([claim.claimant] if claim and claim.claimant else [])])
    found += [f"{owner} is not known to speak for {name}." for name in names if name.casefold() not in own]
    unscored = HostedRun.objects.started().filter(claim=claim or 0).exclude(job__state=Job.State.DONE).count()
    if unscored:
        found.append(f"The claim has {counted(unscored, 'hosted run')} that began and gave no score.")
    return found
