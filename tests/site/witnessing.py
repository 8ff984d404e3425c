"""Witnessed runs whose transcripts are given, for tests of what follows from them."""

from itertools import count
from random import Random

from leaderboard.models import HostedRun, Job, Run
from leaderboard.services.jobs import marks, reruns
from tests import scripted

AGENT = "Quill Agent"
_numbers = count()
_SMALL_TALK = ["well", "so", "anyway", "really", "please", "now", "then", "right", "sorry", "thanks"]


def custom_file(fails=0, *, model=AGENT, agent="own_agent", trials=1, **names):
    """A run with an agent of its own on the 20 tasks of airline's test split, of which it fails the first few."""
    content = scripted.whole_run(fails=lambda index, trial: index < fails, trials=trials, model=model, **names)
    content["info"]["agent_info"] |= {"implementation": agent, "llm_args": {}}
    content["info"] |= {"num_trials": trials, "seed": next(_numbers)}
    for each in content["simulations"]:
        # Enough words of its own that it is no copy of another such run.
        chatter = Random(f"{content['info']['seed']} {each['trial']}").choices(_SMALL_TALK, k=40)
        each["messages"][1]["content"] += f" {' '.join(chatter)}."
    return content


def witnessed_run(store, player, fails=0, *, claim=None, starts=1, public=True, **options):
    """A hosted run that has been played to its end, to back `claim` if there is one."""
    content = custom_file(fails, agent="hosted", **options)
    for each in content["simulations"]:
        each["agent_cost"] = None
    run = store(content, public=public, origin=Run.Origin.HOSTED, owner=player, hosted_starts=starts)
    Run.objects.filter(pk=run.pk).update(file_name="")
    job = Job.objects.create(kind=Job.Kind.HOST, run=run, stored_specs={}, state=Job.State.DONE)
    board = {name: getattr(run, name) for name in ("domain", "edition", "split", "mode")}
    HostedRun.objects.create(owner=player, state="granted", agent_name=run.model_name, run=run, job=job, **board)
    if claim:
        reruns.back_claim(job, claim)
    marks.refresh(run)
    run.refresh_from_db()
    return run
