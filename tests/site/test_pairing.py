"""Two runs are compared task by task, whatever numbers their editions give the tasks."""

import csv
import re
from html import unescape

import pytest

from harness.results import formats
from leaderboard.models import Run, Trial
from leaderboard.services.runs.publishing import publish
from leaderboard.services.runs.storing import audit_run, create_run
from tests.site.boards import rows

pytestmark = pytest.mark.django_db


def customers(trial):
    return set(re.findall(r"[a-z]+_[a-z]+_\d{4}", str(trial.task.definition.user_scenario)))


def test_renumbered_tasks_are_paired_in_the_page_the_api_the_csv_and_side_by_side(client, shared):
    for name in "airline-gpt-4o", "v1-airline-gpt-4o":
        audited = audit_run(next(formats.read(shared / "results" / f"{name}.json.gz")))
        publish(create_run(Run(origin=Run.Origin.IMPORT, model_name="gpt-4o"), audited)[0])
    new, old = Run.objects.order_by("pk")
    asked = {"a": new.pk, "b": old.pk}
    pairs = rows("compare/tasks", **asked)
    assert len({pair["b_task_id"] for pair in pairs}) == 50
    for pair in pairs:
        ours, theirs = new.trials.get(task_key=pair["task_id"]), old.trials.filter(task_key=pair["b_task_id"])
        assert customers(ours) & customers(theirs[0]) or not customers(ours) or not customers(theirs[0])
        assert (pair["a"]["passes"], pair["b"]["passes"]) == (ours.passed, sum(each.passed for each in theirs))

    lines = b"".join(client.get("/api/v1/compare/tasks/", asked | {"format": "csv"})).decode("utf-8-sig").splitlines()
    ids = [(pair["task_id"], pair["b_task_id"]) for pair in pairs]
    assert [(line["task_id"], line["b_task_id"]) for line in csv.DictReader(lines)] == ids

    page = client.get("/compare/", asked).text
    assert client.get("/api/v1/compare/", asked).json()["sentence"] in unescape(page)
    links = re.findall(r'href="([^"]+)">Side by side', page)
    for link in links[0], links[-1]:
        response = client.get(link, follow=True)
        trials = Trial.objects.filter(pk__in=re.findall(r"\d+", response.redirect_chain[0][0])).order_by("run_id")
        assert response.status_code == 200
        assert tuple(trial.task_key for trial in trials) in ids

    first, namesake, forerunner = (run.trials.filter(task_key=key)[0] for run, key in [(new, 0), (old, 0), (old, 49)])
    for prefix in "", "/api/v1":
        assert client.get(f"{prefix}/trials/{first.pk}/compare/{namesake.pk}/").status_code == 400
        assert client.get(f"{prefix}/trials/{first.pk}/compare/{forerunner.pk}/").status_code == 200
