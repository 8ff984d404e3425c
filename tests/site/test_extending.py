"""A new domain and fresh tasks, from the command line to the viewer, on real processes."""

import re
from pathlib import Path

import pytest
import requests

from domains.tasks import decode_tasks
from domains.telecom import MANUAL
from tests.processes import Site
from tests.provider import Provider, Solver

EXAMPLE = Path(__file__).parents[2] / "examples" / "hotel"


@pytest.fixture(scope="module")
def site(tmp_path_factory, hotel_installed):
    with Site(tmp_path_factory.mktemp("home"), PYTHONPATH=str(hotel_installed)) as site:
        yield site.serve("--no-worker")


def play(site, solver, *flags):
    """Gives the run, as the API has it."""
    with Provider(solver) as provider:
        done = site.run("run_benchmark", *flags, *provider.flags, "--max-concurrency=8", "--publish")
    return get(site, f"/api/v1/runs/{re.match(r'Run ([0-9]+)', done.stdout)[1]}/").json()


def get(site, address):
    return requests.get(site.url + address, timeout=60)


def test_the_installed_example_is_run_and_ranked_and_shows_its_diff(site):
    tasks = decode_tasks((EXAMPLE / "tauboard_hotel" / "tasks.json").read_bytes())
    run = play(site, Solver(tasks, idle_on=["cancel-late"]), "--domain=hotel")
    assert (run["status"], run["split"], run["pass_k"]) == ("verified", "base", {"1": 0.9})
    [entry] = get(site, "/api/v1/boards/ranking/?domain=hotel").json()["results"]
    assert (entry["rank"], entry["id"]) == (1, run["id"])
    assert f'href="{run["page"]}"' in get(site, "/?domain=hotel").text
    [failed] = get(site, f"/api/v1/runs/{run['id']}/trials/?passed=false").json()["results"]
    diff = re.search(r'<table class="differences">.*?</table>', get(site, failed["page"]).text, re.S)[0]
    assert re.search(r'B203</span> cancellation_fee</th>\s*<td class="expected"[^>]*>190<', diff)


def test_generated_tasks_run_in_private_and_show_their_faults_once_public(site, tmp_path):
    file = tmp_path / "seed-11.json"
    site.run("generate_tasks", "--seed=11", "--count=4", "--issue=mms_issue", "--faults=3", f"--out={file}")
    tasks = decode_tasks(file.read_bytes())
    run = play(site, Solver(tasks, idle_on=[tasks[0].id]), f"--tasks-file={file}")
    assert (run["status"], run["pass_k"]) == ("verified", {"1": 0.75})
    slug, trials = run["split"], f"/api/v1/runs/{run['id']}/trials/"
    assert re.fullmatch("own-[0-9a-f]{6}", slug)
    grid = f"/tasks/?domain=telecom&split={slug}"

    def is_shown():
        return get(site, trials).status_code == 200, tasks[0].id[-9:-1] in get(site, grid).text

    assert is_shown() == (False, False)
    site.shell("TaskSet.objects.update(is_private=False)")
    assert is_shown() == (True, True)
    for task, trial in zip(tasks, get(site, trials).json()["results"], strict=True):
        checklist = re.search(r'<ul class="faults" data-only="all">.*?</ul>', get(site, trial["page"]).text, re.S)[0]
        assert all(fault.label in checklist for fault in MANUAL.faults(task))
        assert checklist.count("fixed by the") == (0 if task is tasks[0] else 3)
    site.shell("TaskSet.objects.update(is_private=True)")
    assert is_shown() == (False, False)
