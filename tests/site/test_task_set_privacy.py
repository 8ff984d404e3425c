"""Every route, searched for anything of a private telecom set that has ranked, partial and mismatched runs."""

import html
import re
from urllib.parse import unquote_plus

from django.urls import reverse

from domains.telecom import MANUAL
from leaderboard.models import Job, Rerun, Trial
from leaderboard.services.jobs import marks
from tests import scripted
from tests.site.task_sets import act, make, played
from tests.site.test_walk import ROUTES

SEED, RUN_SEED, SAID = "9182736450", "5647382", "zzsaid"


def build(admin_client, store):
    task_set = make(admin_client, "seed", seed=SEED, like="test")
    contents = [played(task_set, lambda index, _: index < 3, model=model) for model in ("one", "two", "part", "false")]
    for content in contents:
        content["info"]["seed"] = content["info"]["agent_info"]["llm_args"]["seed"] = int(RUN_SEED)
        for trial in content["simulations"]:
            trial["messages"][1]["content"] += f" hello {SAID}"
    del contents[2]["simulations"][5:]
    contents[3]["simulations"][0] = scripted.simulation(MANUAL, task_set.for_audit().tasks[0], [])
    runs = [store(content, task_set=task_set) for content in contents]
    assert [run.status for run in runs] == ["verified", "verified", "nonstandard", "mismatched"]
    job = Job.objects.create(run=runs[1], state=Job.State.DONE, stored_specs={}, queue="models", concurrency=1)
    Rerun.objects.create(job=job, original=runs[0])
    marks.upgrade()
    return task_set, runs


def marks_of(task_set, runs):
    """By kind."""
    tasks = task_set.for_audit().tasks
    return {
        "seed": {SEED, RUN_SEED},
        "transcript": {SAID},
        "id": {task.id[-9:-1] for task in tasks},
        "customer": {task.start.initialization_actions[0].arguments["phone_number"] for task in tasks},
        "fault": {words for task in tasks for fault in MANUAL.faults(task) for words in (fault.name, fault.label)},
        "cause": set(Trial.objects.exclude(explanation="").values_list("explanation", flat=True)),
        "finding": {finding.message for run in runs for finding in run.findings.all()},
    }


def addresses_of(task_set, runs):
    found = set()
    for run in runs[0], *runs[2:], task_set.runs.earliest("pk"):
        trial = run.trials.first()
        ids = {"run": run.pk, "trial": trial.pk, "task": trial.task_id, "model": runs[0].model.slug}
        ids["other_trial"] = runs[1].trials.first().pk
        for name, route in ROUTES.items():
            if route.post is None and name not in ("plotly", "api-schema", "health"):
                path = reverse(name, args=[ids.get(kind, kind if kind == "own" else 1) for kind in route.ids.split()])
                queries = [""]
                if route.query:
                    queries += [f"a={run.pk}&b={runs[1].pk}", f"run={run.pk}&q=hello", f"task={trial.task_id}"]
                    queries.append("domain=telecom&split=own&nonstandard=true&by=issue")
                formats = ("", "&format=csv") if path.startswith("/api/") else ("",)
                found |= {f"{path}?{query}{ending}" for query in queries for ending in formats}
    return sorted(found)


def kinds_seen(client, addresses, marks):
    seen = {}
    for address in addresses:
        response = client.get(address)
        text = f"{response.headers} {response.getvalue().decode()}"
        text = re.sub(r"\\(?=[\"'])", "", html.unescape(unquote_plus(text)))
        for kind, words in marks.items():
            if any(each in text for each in words):
                seen.setdefault(kind, []).append(address)
    return seen


def test_only_scores_show_until_it_is_public_and_again_once_it_is_private(admin_client, client, store):
    task_set, runs = build(admin_client, store)
    marks, addresses = marks_of(task_set, runs), addresses_of(task_set, runs)
    act(admin_client, "make_public", task_set)
    assert set(kinds_seen(client, addresses, marks)) == set(marks), "or their absence would prove nothing"

    act(admin_client, "make_private", task_set)
    # What staff see must not be remembered for others.
    assert "id" in kinds_seen(admin_client, ["/tasks/?domain=telecom&split=own&nonstandard=true&by=issue"], marks)
    assert kinds_seen(client, addresses, marks) == {}
    assert "92.5" in client.get(task_set.board_page).text
