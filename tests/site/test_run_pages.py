import gzip
from collections import Counter

import pytest
import scipy
from django.urls import reverse

from domains import registry
from harness.results import formats
from leaderboard.models import StoredTask
from leaderboard.services.runs.storing import audit_run, save_run
from tests import scripted
from tests.site.boards import charts_in, rows, scripted_run

AIRLINE = registry.get("airline", "2025")
TELECOM = registry.get("telecom", "2025")


def test_a_run_lists_its_settings_causes_tasks_and_trials(store, client):
    run = store(scripted_run("a", trials=2, fails=lambda index, trial: index < 2 + trial))
    [listed] = rows("runs")
    assert (listed["id"], listed["model"], listed["status"]) == (run.pk, "a", "verified")
    assert listed["pass_k"] == {"1": 0.875, "2": 0.85}
    page = client.get(listed["page"]).text
    assert all(f'href="{trial.get_absolute_url()}"' in page for trial in run.trials.all())
    assert all(words in page for words in ("87.5%", "temperature = 0.0", "Limit reached", "have no personas"))
    assert [(row["cause"], row["trials"]) for row in rows(f"runs/{run.pk}/causes")] == [("limit_reached", 5)]
    assert [row["task_id"] for row in rows(f"runs/{run.pk}/tasks", solved="sometimes")] == [AIRLINE.splits["test"][2]]
    assert rows(f"runs/{run.pk}/breakdown", by="persona") == []
    assert "no write" in [row["group"] for row in rows(f"runs/{run.pk}/breakdown", by="issue")]


def test_a_finding_leads_to_its_trial_and_turn(store, client):
    content = scripted_run("a", trials=2)
    edited = next(each for each in content["simulations"][20:] if each["messages"][3]["role"] == "tool")
    edited["messages"][3]["content"] = "<b>edited</b>"
    run = store(content)
    address = f"{run.trials.get(task_key=edited['task_id'], number=1).get_absolute_url()}#turn-3"
    page = client.get(run.get_absolute_url()).text
    assert f'href="{address}"' in page
    assert "<b>edited" not in page
    assert [(row["code"], row["page"]) for row in rows(f"runs/{run.pk}/findings")] == [("output_differs", address)]


def test_breakdowns_agree_with_the_task_ids_and_lead_to_their_trials(store, client):
    keys = TELECOM.splits["test"]
    run = store(scripted_run("a", name="telecom", fails=lambda index, trial: index % 3 == 0))
    groupings = {
        "persona": lambda key: key.rpartition(":")[2][:-1],
        "issue": lambda key: key[1:].partition("]")[0],
        "subtasks": lambda key: key.count("|") + 1,
    }
    for by, group_of in groupings.items():
        tasks, passes = Counter(map(group_of, keys)), Counter(group_of(key) for at, key in enumerate(keys) if at % 3)
        found = rows(f"runs/{run.pk}/breakdown", by=by)
        assert {row["group"]: row["tasks"] for row in found} == tasks
        for row in found:
            expected = scipy.stats.binomtest(passes[row["group"]], row["tasks"])
            assert row["pass_k"]["1"] == pytest.approx(expected.statistic)
            assert row["intervals"]["1"] == pytest.approx(list(expected.proportion_ci(method="wilson")), abs=1e-9)
    easy = charts_in(client.get("/breakdown/"))[0]["data"][0]["customdata"][0]
    assert len(client.get(f"/api/v1{easy}").json()["results"]) == sum("Easy" in key for key in keys)


def test_a_fault_counts_as_fixed_even_in_a_trial_that_fails(store, client):
    key = next(key for key in TELECOM.splits["base"] if key.startswith("[mobile_data_issue]airplane_mode_on|data_"))
    task = TELECOM.tasks[key]
    half = scripted.simulation(TELECOM, task, scripted.actions_of(task)[:1], trial=1, reward=0.0)
    run = store(scripted.results(TELECOM, [scripted.simulation(TELECOM, task), half]))
    found = {row["fault"]: (row["fixed"], row["trials"]) for row in rows(f"runs/{run.pk}/faults")}
    assert found.pop("airplane_mode_on") == (2, 2)
    assert set(found.values()) == {(1, 2)}
    assert "Airplane mode is on" in client.get(run.get_absolute_url()).text


def test_verifying_a_run_again_moves_every_figure(store, client, tmp_path):
    run = store(scripted_run("a", 2))
    assert "90.0" in client.get("/").text
    assert run.scores.solved.never == 2
    [results] = formats.read(scripted.write(tmp_path / "again.json", scripted_run("a", 7)), name="again.json")
    assert save_run(run, audit_run(results)).scores.solved.never == 7
    assert "<b>65.0</b>" in client.get("/").text
    assert len(rows("boards/tasks", unsolved="true")) == 7


def test_two_runs_are_paired_by_task(store, client):
    other = scripted_run("b", fails=lambda index, trial: 1 <= index < 10, user_model="another-user")
    other["simulations"].reverse()
    other["info"]["agent_info"]["llm_args"]["temperature"] = 0.7
    a, b = store(scripted_run("a", 1)), store(other)
    found = client.get("/api/v1/compare/", {"a": a.pk, "b": b.pk}).json()
    assert (found["difference"], found["won"], found["lost"], found["tied"]) == (0.4, 9, 1, 10)
    assert found["p_value"] == pytest.approx(scipy.stats.binomtest(9, 10).pvalue)
    assert 0 < found["interval"][0] < 0.4 < found["interval"][1]
    assert found["sentence"].startswith("On 20 shared tasks, a scores 40.0 points above b in pass^1, which is more")
    assert found["warnings"] == [
        "Not the same user simulator: scripted-user against another-user.",
        "Not the same agent's arguments: temperature = 0.0 against temperature = 0.7.",
    ]
    assert rows("compare/tasks", a=a.pk, b=b.pk)[-1]["task_id"] == AIRLINE.splits["test"][0]
    assert found["sentence"] in client.get("/compare/", {"a": a.pk, "b": b.pk}).text
    assert client.get("/api/v1/compare/", {"a": a.pk, "b": a.pk}).json()["p_value"] == 1


def test_runs_that_cannot_be_paired_say_why(store, client):
    airline, retail = store(scripted_run("a")), store(scripted_run("a", name="retail"))
    for query, reason in (f"b={retail.pk}", "share no task"), (f"b={airline.pk}&k=2", "fewer than 2"), ("b=x", "valid"):
        for path in "/compare/", "/api/v1/compare/":
            page = client.get(f"{path}?a={airline.pk}&{query}")
            assert (page.status_code, reason in page.text) == (400, True)


def test_a_task_shows_what_it_expects_and_every_runs_trials(store, client):
    key = next(
        key for key in AIRLINE.splits["test"] if AIRLINE.facets(AIRLINE.tasks[key]).issue == "cancel reservation"
    )
    runs = [store(scripted_run("a", 20)), store(scripted_run("b")), store(scripted_run("c"), public=False)]
    task = StoredTask.objects.get(key=key)
    changes = client.get(f"/api/v1/tasks/{task.pk}/").json()["expected_changes"]
    assert any(each["path"].endswith(".status") and each["after"] == "cancelled" for each in changes)
    page = client.get(task.get_absolute_url()).text
    assert all(
        words in page for words in ("cancel_reservation", "<ins>&#34;cancelled&#34;</ins>", "1 of 2 ranked runs")
    )
    assert "<b>1</b> pass in" in page
    assert ">2 trials</a>" in page
    assert [f'"{run.trials.get(task=task).get_absolute_url()}"' in page for run in runs] == [True, True, False]
    assert [row["run"]["model"] for row in rows(f"tasks/{task.pk}/runs")] == ["b", "a"]


def test_known_faults_of_tasks_are_told(store, client):
    store(scripted_run("a", name="retail", split="base")), store(scripted_run("a"))

    def faults(**which):
        return " ".join(client.get(f"/api/v1/tasks/{StoredTask.objects.filter(**which)[0].pk}/").json()["known_faults"])

    assert "fails, and the reference ignores that" in faults(domain="retail", key="64")
    assert "price and options of the last" in faults(domain="retail", key="100")
    assert "does nothing passes" in faults(domain="airline", idle_passes=True)


def test_a_private_run_and_the_tasks_that_it_changed_are_its_owners(store, client, django_user_model):
    owner, content = django_user_model.objects.create_user("owner"), scripted_run("secret-model")
    content["tasks"][0]["user_scenario"]["instructions"]["known_info"] = "Secret words"
    run, public = store(content, public=False, owner=owner), store(scripted_run("a"))
    task = StoredTask.objects.get(is_official=False)
    pages = [f"/runs/{run.pk}/", f"/tasks/{task.pk}/", f"/compare/?a={public.pk}&b={run.pk}"]
    paths = [*pages, *(f"/api/v1{page}" for page in pages), f"/api/v1/runs/{run.pk}/breakdown/"]
    assert {client.get(path).status_code for path in paths} == {404}
    assert not any("secret-model" in client.get(path).text for path in ("/runs/", "/compare/", "/api/v1/runs/"))
    client.force_login(owner)
    assert {client.get(path).status_code for path in paths} == {200}
    assert "<ins>Secret words" in client.get(task.get_absolute_url()).text
    assert "secret-model" not in client.get("/").text


def test_runs_are_filtered_and_bad_addresses_refused(store, client):
    store(scripted_run("openai/a-1")), store(scripted_run("b", name="telecom", split="small"))
    assert [row["model"] for row in rows("runs", model="A.1")] == ["openai/a-1"]
    assert [row["model"] for row in rows("runs", domain="telecom")] == ["b"]
    for path in "runs/?status=x", "runs/?q=%00", f"runs/{10**30}/", f"tasks/{10**30}/", "models/%00/", "models/x/":
        assert {client.get(f"{root}{path}").status_code for root in ("/", "/api/v1/")} <= {400, 404}, path
    assert client.get(f"/runs/{10**30}/tasks/{StoredTask.objects.first().pk}/").status_code == 404


def test_plotly_is_served_compressed_and_for_good(client, db):
    plain, packed = client.get(reverse("plotly")), client.get(reverse("plotly"), headers={"Accept-Encoding": "gzip"})
    assert gzip.decompress(packed.content) == plain.content
    assert b"plotly.js" in plain.content[:200]
    assert "immutable" in packed["Cache-Control"]
    assert "charts.js" not in client.get("/method/").text


def test_every_real_run_has_a_page(store, client, shared):
    names = ["v1-airline-gpt-4o", "telecom-solo-gpt-4.1", "retail-gpt-4o-partial", "airline-grok-4-fast-interrupted"]
    for name in [*names, "odd/duplicate-trials", "odd/all-infrastructure-errors"]:
        run = store(shared / "results" / f"{name}.json.gz")
        page = client.get(run.get_absolute_url())
        assert run.trials.last().get_absolute_url() in page.text
        if name == "v1-airline-gpt-4o":
            assert all(words in page.text for words in ("42.0%", "s.e. 5.2"))
        if task := run.trials.first().task:
            assert client.get(task.get_absolute_url()).status_code == 200


def test_a_mismatched_run_says_how_far_off_its_file_is(store, client):
    forged = scripted_run("forged", 5)
    for simulation in forged["simulations"][:3]:
        simulation["reward_info"]["reward"] = 1.0
    page = client.get(store(forged).get_absolute_url()).text
    assert "<b>18</b> of 20 trials passed, and the replay finds <b>15</b>" in page


def test_a_comparison_is_suggested_and_leads_to_a_failure_beside_a_pass(store, client):
    worse = store(scripted_run("worse", 10, trials=2))
    better = store(scripted_run("better", trials=2, fails=lambda index, trial: (index, trial) == (0, 0)))
    page = client.get("/compare/").text
    assert f'<a href="?a={better.pk}&amp;b={worse.pk}">better against worse</a>' in page
    assert "97.5 and 50.0" in page
    assert "worse against better" in client.get(f"/compare/?a={worse.pk}").text

    failed = worse.trials.first()
    beside = f"/runs/{worse.pk}/tasks/{failed.task_id}/?b={better.pk}"
    assert beside in client.get(f"/compare/?a={better.pk}&b={worse.pk}").text
    passed = better.trials.get(task=failed.task, number=1)
    assert client.get(beside).url == reverse("side-by-side", args=[failed.pk, passed.pk])
    hidden = store(scripted_run("hidden"), public=False)
    assert client.get(f"/runs/{worse.pk}/tasks/{failed.task_id}/?b={hidden.pk}").status_code == 404
    assert (
        f'cause={failed.cause}" >{failed.cause.replace("_", " ")} (3)</a>.'
        in client.get(f"/tasks/{failed.task_id}/").text
    )


def test_only_a_provider_is_cut_from_a_name(store):
    names = ["openrouter/azure/script-1", "Script A/B test", "Other A/B test"]
    labels = [store(scripted.whole_run(model=name)).name for name in names]
    assert labels == ["script-1", *names[1:]]
