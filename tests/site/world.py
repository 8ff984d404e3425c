"""A site with one of everything: in public, in private, and published on a private task set.

Whatever is not for the public is marked, so that a test can tell a leak wherever it shows.
"""

import json
from dataclasses import dataclass

import msgspec

from domains import registry
from harness.results.formats.stored import pack
from leaderboard.models import Claim, Job, Play, Rerun, Run, TaskSet
from leaderboard.services.claims import lifecycle
from leaderboard.services.jobs import marks
from tests import scripted
from tests.site.sending import Person, as_file

#: For the owner and staff, and for staff alone. Each is a word and a number, since seeds are numbers.
PRIVATE, SEALED = ("zzprivate", "7770001"), ("zzsealed", "7770002")
PUBLIC = ("zzpublic", "7770003")
#: A word that stands beside each mark in a dialogue, to search for.
NEEDLE = "needle"


@dataclass
class World:
    people: dict[str, Person]
    #: The ids of what each scene has, by kind.
    scenes: dict[str, dict[str, object]]


def build(store):
    people = {name: Person(name) for name in ("other", "owner")}
    people["staff"] = Person("staff", is_staff=True, is_superuser=True)
    owner, staff = people["owner"], people["staff"]
    public = owner.submit(as_file(_official()), as_file(b"", PRIVATE[0]), airline_pass_1="75")
    owner.act(public, "publish")
    staff.act(public, "approve", note=PRIVATE[0])
    # What is said of a public run in private stays private too.
    words = dict.fromkeys(("model_name", "organisation", "user_model", "notes"), PRIVATE[0])
    owner.submit(as_file(_official(), PRIVATE[0]), **words)
    private = owner.submit(as_file(_made_up(PRIVATE)[1], PRIVATE[0]), airline_pass_1="50", **words)
    tasks, content = _made_up(SEALED)
    task_set = TaskSet.objects.create(
        name="Own", slug="own", domain="airline", edition="2025", packed_tasks=pack(tasks)
    )
    runs = {
        "public": public.runs.get(),
        "private": private.runs.get(),
        "sealed": store(content, task_set=task_set, owner=owner.user),
    }
    assert [run.status for run in runs.values()] == ["verified", "mismatched", "mismatched"]

    public_claim = public.claims.get()
    proposal = Claim(model_name=PRIVATE[0], domain="airline", figures={"1": "90"}, source=PRIVATE[0])
    lifecycle.propose(proposal, owner.user)
    lifecycle.attach(public_claim, runs["private"], owner.user)
    lifecycle.attach(public_claim, runs["sealed"], staff.user, on_behalf=True)
    scenes = {name: _ids(run) for name, run in runs.items()}
    scenes["public"] |= {"submission": public.pk, "claim": public_claim.pk, "model": runs["public"].model.slug}
    scenes["private"] |= {"submission": private.pk, "claim": proposal.pk, "token": owner.user.tokens.get().pk}
    Rerun.objects.create(job_id=scenes["private"]["job"], original=runs["public"])
    marks.refresh(runs["public"])
    return World(people, scenes)


def _ids(run: Run):
    first, second = run.trials.filter(task_key=run.trials.first().task_key)
    job = Job.objects.create(run=run, state=Job.State.PAUSED, stored_specs={}, queue="models", concurrency=1)
    for trial, state in [(first, Play.State.DONE), (second, Play.State.FAILED)]:
        job.plays.create(position=trial.position, task_key=trial.task_key, number=trial.number, state=state)
    return {"run": run.pk, "trial": first.pk, "other_trial": second.pk, "task": first.task_id, "job": job.pk}


def _official():
    content = scripted.whole_run(trials=2, fails=lambda index, trial: index < 5)
    content["simulations"][-1]["messages"][1]["content"] = f"{NEEDLE} {PUBLIC[0]}"
    return content


def _made_up(words):
    """Tasks and a run of them, marked in ids, scenarios, dialogues, calls, findings and seeds."""
    word, number = words
    domain = registry.get("airline", "2025")
    content = scripted.results(domain, [])
    tasks = []
    for key in ("22", "29"):
        stated = msgspec.json.decode(msgspec.json.encode(domain.tasks[key]))
        stated["id"] = f"{word}-{key}"
        stated["user_scenario"]["instructions"]["reason_for_call"] = word
        content["tasks"].append(stated)
        tasks.append(task := msgspec.json.decode(json.dumps(stated), type=type(domain.tasks[key])))
        for trial in (0, 1):
            # The second trial claims a pass that it does not earn.
            calls = [("assistant", f"{word}_tool", {"what": word})] if trial else None
            played = scripted.simulation(domain, task, calls, trial=trial, last=f"{NEEDLE} {word} ###STOP###")
            content["simulations"].append(played | {"seed": int(number)})
    content["info"]["seed"] = int(number)
    content["info"]["agent_info"]["llm_args"]["seed"] = int(number)
    return tasks, content
