"""What the tests of boards and runs share."""

import json
import re

from django.test import Client

from domains import registry
from harness.results.formats.stored import pack
from leaderboard.models import TaskSet
from tests import scripted


def scripted_run(model, failing=0, *, cost=0.02, trials=1, fails=None, name="airline", split="test", **names):
    """By default it fails its first `failing` tasks. Airline's test split has 20."""
    fails = fails or (lambda index, trial: index < failing)
    content = scripted.whole_run(name, split, trials=trials, fails=fails, model=model, **names)
    for simulation in content["simulations"]:
        simulation["agent_cost"] = cost
    return content


def private_set(slug="fresh"):
    domain = registry.get("telecom", "2025")
    tasks = [domain.tasks[key] for key in domain.splits["small"]]
    return TaskSet.objects.create(name="Fresh", slug=slug, domain="telecom", edition="2025", packed_tasks=pack(tasks))


def charts_in(page):
    return [json.loads(each) for each in re.findall(r'<script type="application/json">(.*?)</script>', page.text)]


def rows(path, **query):
    """The results of a list in the API, as a visitor gets them."""
    response = Client().get(f"/api/v1/{path}/", query)
    assert response.status_code == 200, response.text
    return response.json()["results"]


def lead_in(page):
    """The words with which a board opens."""
    words = re.sub("<[^>]*>", "", page.text.split('id="lead">')[1].split("</div>")[0])
    return " ".join(words.split())
