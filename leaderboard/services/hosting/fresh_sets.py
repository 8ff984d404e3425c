"""A newly generated private task set for one grant, since playing a set shows its problems to the player."""

import secrets

from django.utils import timezone

from domains import registry
from domains.telecom import MANUAL, WORKFLOW, compose
from leaderboard.models import HostedRun, TaskSet
from leaderboard.services.boards import task_sets


def can_generate(hosted: HostedRun) -> bool:
    return (hosted.domain, hosted.edition) in ((each.name, each.edition) for each in (MANUAL, WORKFLOW))


def draft_like(hosted: HostedRun) -> task_sets.Draft:
    """One with the mix of the tasks that were asked for or, if they have no official mix, with as many."""
    seed, asked = secrets.randbits(63), hosted.task_set
    if like := asked.like_split if asked else hosted.split or "base":
        tasks, flags = compose.generate_like(seed, like), f"--like {like}"
    else:
        count = asked.task_count if asked else 0
        tasks, flags = compose.generate(seed, count), f"--count {count}"
    slug = f"fresh-{timezone.now():%Y%m%d}-{secrets.token_hex(2)}"
    domain = registry.get(hosted.domain, hosted.edition)
    return task_sets.draft(TaskSet(name=slug, slug=slug), domain, tasks, f"generate_tasks --seed {seed} {flags}")
