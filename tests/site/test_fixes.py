"""Violations, the clean pass rate and what to fix first, on the pages and in the API."""

from domains import registry
from harness.explain.violations import rulebook
from leaderboard.models import Run, Trial
from leaderboard.services.runs.upgrading import audit_outdated_runs
from tests import scripted
from tests.site.boards import private_set, rows, scripted_run

AIRLINE = registry.get("airline", "2025")
GROUP = "cancel_reservation against the cancellation rule"


def run_that_cancels(model, *keys):
    """It passes airline's 20 test tasks, but on these it cancels a ticket that is not refundable."""
    content = scripted_run(model)
    wrong = [("assistant", "cancel_reservation", {"reservation_id": "Q69X3R"})]
    for at, each in enumerate(content["simulations"]):
        if each["task_id"] in keys:
            content["simulations"][at] = scripted.simulation(AIRLINE, AIRLINE.tasks[each["task_id"]], wrong, reward=0.0)
        # Or a site takes one model's passes for copies of another's.
        content["simulations"][at]["messages"][1]["content"] += "".join(f" {model * size}" for size in range(1, 30))
    return content


def test_a_run_says_what_to_fix_and_each_link_opens_those_trials(store, client):
    run = store(run_that_cancels("a", "6", "13", "26"))
    assert rows(f"runs/{run.pk}/fixes")[0]["others_pass"] is None
    better, _ = store(run_that_cancels("b", "6")), store(run_that_cancels("c"))
    [fix] = rows(f"runs/{run.pk}/fixes")
    assert (fix["group"], fix["trials"], fix["points"], fix["others_pass"]) == (GROUP, 3, 15, 2)
    page = client.get(run.get_absolute_url()).text
    assert f"{GROUP}</a>: 3 trials, <b>15.0 points</b>" in page
    assert "2 on tasks that most other runs pass" in page
    assert sorted(hit.trial.task_key for hit in client.get(fix["page"]).context["found"].hits) == ["13", "26", "6"]

    [change] = rows("compare/groups", a=better.pk, b=run.pk)
    assert change == {"group": GROUP, "blame": "agent", "a": 5, "b": 15, "change": -10}
    assert "Shrank: 1 group" in client.get("/compare/", {"a": better.pk, "b": run.pk}).text

    trial = run.trials.get(task_key="6")
    page = client.get(trial.get_absolute_url()).text
    passage = rulebook(AIRLINE).passages["cancellation"]
    assert "Rule broken: cancellation" in page
    assert passage.splitlines()[-1] in page
    given = client.get(f"/api/v1/trials/{trial.pk}/").json()
    assert ([(each["rule"], each["turn"]) for each in given["violations"]], given["passages"]) == (
        [("cancellation", 2)],
        {"cancellation": passage},
    )


def test_a_task_that_demands_a_breach_says_so_and_an_upgrade_finds_it(store, client):
    run = store(scripted_run("a"))
    Run.objects.update(clean_pass=None, audit_version=3)
    Trial.objects.update(violations=[], broken_rules="")
    audit_outdated_runs()
    # The scripted agent makes the expected calls, and three of these tasks are defective.
    dirty = rows(f"runs/{run.pk}/trials", rule="any")
    assert sorted(each["task_id"] for each in dirty) == ["2", "29", "37"]
    assert all(each["violations"][0]["message"].endswith("a defect of the task.") for each in dirty)
    assert rows("runs")[0]["clean_pass"] == 0.85
    assert f'href="{run.get_absolute_url()}#rules">85.0<' in client.get("/", {"sort": "clean_pass"}).text
    assert "flown trip rule" in client.get(run.trials.get(task_key="37").task.get_absolute_url()).text


def test_the_groups_of_a_private_task_set_are_private(store, client):
    run = store(scripted_run("a", 2, name="telecom", split="small"), task_set=private_set())
    assert run.breakdowns.fixes
    assert "What to fix first" not in client.get(run.get_absolute_url()).text
    assert client.get(f"/api/v1/runs/{run.pk}/fixes/").status_code == 404
    assert client.get("/api/v1/compare/groups/", {"a": run.pk, "b": run.pk}).status_code == 404
