"""The ranking of custom agents, and the witnessed mark."""

import csv
import io
import re

import pytest

from harness.audit.auditor import audit
from harness.commands.terminal import print_report
from harness.results import formats
from leaderboard.models import Run, StoredTask
from leaderboard.services.runs import publishing, signs
from tests import scripted
from tests.site import claiming
from tests.site.boards import lead_in, private_set, rows, scripted_run
from tests.site.sending import Person
from tests.site.witnessing import AGENT, custom_file, witnessed_run

pytestmark = pytest.mark.django_db
CUSTOM = "domain=airline&edition=2025&split=test&mode=default&agents=custom"
MARK = "witnessed, 3 starts"


def with_prompt(content):
    content["info"]["environment_info"]["policy"] += "\nThink before each call."
    return content


def ranks(**query):
    return [(row["rank"], row["model"]) for row in rows("boards/ranking", **query)]


def words_of(page):
    return " ".join(re.sub("<[^>]*>", " ", page.text.split("<main")[1]).split())


def test_only_runs_that_differ_in_agent_or_prompt_rank_among_custom_agents(client, store):
    store(scripted_run("standard", 0))
    store(custom_file(2, model="scaffold"))
    store(with_prompt(scripted_run("prompted", 2)))
    witnessed_run(store, Person("player").user, 14, starts=3)
    store(custom_file(model="private"), public=False)
    partial, patient = custom_file(model="partial"), custom_file(model="patient")
    del partial["simulations"][0]
    patient["info"]["max_steps"] = 500
    store(partial), store(patient)
    doubtful, failed = store(custom_file(1, model="doubtful")), store(custom_file(model="failed"))
    Run.objects.filter(pk=doubtful.pk).update(status="doubtful")
    Run.objects.filter(pk=failed.pk).update(rerun_verdict="not_reproduced")

    assert ranks() == [(1, "standard")]
    assert ranks(agents="custom") == [(1, "scaffold"), (1, "prompted"), (3, AGENT)]
    assert [row["tied_with_above"] for row in rows("boards/ranking", agents="custom")] == [False, True, False]
    assert ranks(agents="custom", witnessed="true") == [(3, AGENT)]
    assert "/hosted/?board=airline/2025/test&amp;mode=default" in client.get("/?agents=custom").text
    assert [(board["ranked"], board["page"]) for board in rows("boards", agents="custom")] == [(3, f"/?{CUSTOM}")]

    page = client.get("/?agents=custom")
    assert lead_in(page).startswith("scaffold shares the lead among custom agents at 90.0% pass^1, level with prompted")
    assert f"The best witnessed run in that ranking is {AGENT}, at 30.0% and rank 3. ◉ {MARK}" in lead_in(page)
    assert "failed" in page.text.split('id="not-reproduced"')[1]
    assert "1 of the doubtful runs" in words_of(page)
    assert not any(name in words_of(page) for name in ("partial", "patient", "private", "Modes"))
    escaped = CUSTOM.replace("&", "&amp;")
    assert f'href="/?{escaped}"' in client.get("/").text
    for tab in "reliability", "breakdown", "cost", "tasks":
        assert f'href="/{tab}/?{escaped}"' in page.text
        shown = client.get(f"/{tab}/?{CUSTOM}")
        assert "scaffold" in words_of(shown), tab
        assert "not ranked" not in words_of(shown), tab
        assert 'name="agents" value="custom"' in shown.text, tab
    assert [client.get(path).status_code for path in (f"/modes/?{CUSTOM}", "/?agents=other")] == [404, 400]

    signs.clear(Run.objects.get(pk=doubtful.pk), "We watched it.")
    assert ranks(agents="custom")[0] == (1, "doubtful")
    parameters = client.get("/api/v1/schema/?format=json").json()["paths"]["/api/v1/boards/ranking/"]["get"][
        "parameters"
    ]
    assert {"agents", "witnessed"} <= {each["name"] for each in parameters}


def test_a_board_with_only_custom_runs_points_to_them_and_a_private_one_shows_no_task(client, store):
    assert "No custom agent is ranked" in client.get("/?agents=custom").text
    task_set = private_set()
    run = store(custom_file(3, name="telecom", split="small"), task_set=task_set)
    assert "Only custom agents are ranked on this board so far" in words_of(client.get("/"))
    assert ranks(agents="custom", split="fresh") == [(1, AGENT)]
    assert client.get("/api/v1/boards/tasks/?agents=custom").status_code == 404
    keys = list(run.task_scores.values_list("task_key", flat=True))
    for tab in "", "reliability/", "breakdown/", "cost/", "tasks/":
        page = client.get(f"/{tab}?agents=custom&split=fresh")
        assert page.status_code == 200
        assert not any(key in page.text for key in keys), tab


def test_a_custom_agents_run_is_told_where_it_ranks(client, store, tmp_path, capsys):
    run = store(custom_file())
    page = client.get(run.get_absolute_url())
    assert "is ranked among custom agents" in words_of(page)
    assert CUSTOM.replace("&", "&amp;") in page.text
    partial = custom_file()
    del partial["simulations"][0]
    assert "among custom agents" not in client.get(store(partial).get_absolute_url()).text
    for content, is_told in (custom_file(), True), (partial, False), (scripted_run("standard"), False):
        [results] = formats.read(scripted.write(tmp_path / "own.json", content), name="own.json")
        print_report(audit(results))
        assert ("among custom agents" in capsys.readouterr().out) is is_told


def test_the_mark_and_its_count_stand_wherever_the_score_does(client, store):
    claim = claiming.made(model_name=AGENT, agent="custom", trials=4)
    run = witnessed_run(store, claiming.speaker().user, 1, claim=claim, starts=3)
    other = store(custom_file(4, model="uploaded"))
    task = StoredTask.objects.filter(scores__run=run).first()
    for path in (
        *(f"/{tab}?{CUSTOM}" for tab in ("", "reliability/", "breakdown/", "tasks/")),
        "/",
        "/runs/",
        run.get_absolute_url(),
        run.model.get_absolute_url(),
        f"/tasks/{task.pk}/",
        f"/compare/?a={run.pk}&b={other.pk}",
        f"/runs/{run.pk}/badge.svg",
        "/claims/",
        claim.get_absolute_url(),
        f"/claims/{claim.pk}/badge.svg",
    ):
        assert MARK in client.get(path).text, path
    assert "witnessed," not in client.get(other.get_absolute_url()).text
    assert not re.search(r"\bfile\b", words_of(client.get(run.get_absolute_url())))

    for path in "runs/?", f"boards/ranking/?{CUSTOM}&":
        sheet = csv.DictReader(io.StringIO(client.get(f"/api/v1/{path}format=csv").text))
        found = {row["model"]: (row["witnessed"], row["hosted_starts"]) for row in sheet}
        assert found == {AGENT: ("True", "3"), "uploaded": ("False", "")}
    assert [[row["id"] for row in rows("runs", witnessed=each)] for each in ("true", "false")] == [[run.pk], [other.pk]]
    assert "uploaded" not in words_of(client.get("/runs/?witnessed=true"))

    # Its claim still counts the starts of a run that is no longer public.
    publishing.unpublish(run)
    assert MARK in client.get(claim.get_absolute_url()).text
    Run.objects.filter(pk=run.pk).update(hosted_starts=4)
    assert claiming.seen(client, claim)["measured"]["hosted_starts"] == 4
    Run.objects.filter(pk=run.pk).update(is_public=True, status="incomplete")
    assert not rows("runs", witnessed="true")
