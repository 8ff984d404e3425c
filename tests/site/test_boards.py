import csv
import io

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from domains import registry
from leaderboard.models import LanguageModel, Run
from leaderboard.services.runs.publishing import publish, unpublish
from tests.site.boards import charts_in, private_set, rows, scripted_run

TABS = ["/", "/reliability/", "/breakdown/", "/modes/", "/cost/", "/tasks/"]
API_TABS = ["ranking", "reliability", "breakdown", "faults", "cost", "modes", "tasks"]


def places(**query):
    return [(row["rank"], row["model_label"]) for row in rows("boards/ranking", **query)]


def test_only_verified_published_runs_rank(store, client):
    store(scripted_run("plain", 5))
    store(scripted_run("hidden"), public=False)
    store(scripted_run("Baseline: expected actions"), origin=Run.Origin.BASELINE)
    partial, forged = scripted_run("partial"), scripted_run("forged", 1)
    del partial["simulations"][0]
    forged["simulations"][0]["reward_info"]["reward"] = 1.0
    store(partial), store(forged)
    Run.objects.filter(pk=store(scripted_run("unfinished")).pk).update(status=Run.Status.INCOMPLETE)

    assert places() == [(1, "plain")]
    ranked, apart = client.get("/").text.split("Nonstandard runs", 1)
    assert "Baseline: expected actions" in ranked
    assert "partial" in apart
    assert "tasks missing" in apart
    assert "1 mismatched run" in apart
    assert not any(name in ranked + apart for name in ("hidden<", "forged", "unfinished"))
    assert rows("runs", status="incomplete")[0]["pass_k"] == {}


def test_runs_rank_apart_for_each_simulator_whatever_its_spelling(store):
    store(scripted_run("b", 4, user_model="openai/sim-4.1"))
    store(scripted_run("a", 2, user_model="Sim 4.1"))
    store(scripted_run("c", 0, user_model="sim-4.1-2025-04-14"))
    assert places() == [(1, "a"), (2, "b"), (1, "c")]
    assert [row["simulator"] for row in rows("boards/ranking")] == ["Sim 4.1", "sim-4.1", "sim-4.1-2025-04-14"]
    assert places(simulator="azure/SIM-4.1", q="B") == [(2, "b")]


def test_equal_scores_share_a_rank_and_close_ones_are_tied(store, client):
    runs = [store(scripted_run(name, failing)) for name, failing in (("a", 0), ("b", 2), ("c", 2), ("d", 12))]
    found = [(row["rank"], row["tied_with_above"]) for row in rows("boards/ranking")]
    assert found == [(1, False), (2, True), (2, True), (4, False)]
    page = client.get("/").text
    assert f"/compare/?a={runs[0].pk}&amp;b={runs[1].pk}" in page
    assert f"&amp;b={runs[3].pk}" not in page


def test_unknown_values_sort_last_and_are_never_zero(store, client):
    store(scripted_run("once", 0, cost=0))
    store(scripted_run("flaky", trials=2, fails=lambda index, trial: trial and index < 8, cost=0.5))
    store(scripted_run("steady", 5, trials=2, cost=0.1))
    store(scripted_run("hopeless", 20, trials=2, cost=0.01))
    assert places() == [(1, "once"), (2, "flaky"), (3, "steady"), (4, "hopeless")]
    assert places(k=2) == [(1, "steady"), (2, "flaky"), (3, "hopeless"), (None, "once")]
    assert [model for _, model in places(sort="cost")] == ["hopeless", "steady", "flaky", "once"]
    costs = [row["cost_per_pass"] for row in rows("boards/ranking", sort="cost_per_pass")]
    assert costs == pytest.approx([0.1 / 0.75, 0.5 / 0.8, None, None])
    assert "$0.00<" not in client.get("/").text
    flaky = rows("boards/reliability", run=Run.objects.get(model_name="flaky").pk)[0]
    assert (flaky["pass_k"], flaky["solved"]) == ({"1": 0.8, "2": 0.6}, {"always": 12, "sometimes": 8, "never": 0})


def test_the_floor_is_the_share_of_tasks_that_doing_nothing_passes(store, client):
    store(scripted_run("a", split="base"))
    domain = registry.get("airline", "2025")
    tools = domain.agent_tools.tools
    idle = [
        task
        for task in domain.tasks.values()
        if not task.criteria.communicate_info and all(tools[action.name].kind != "write" for action in task.actions)
    ]
    assert rows("boards")[0]["floor"] == len(idle) / 50 == 0.38
    page = client.get("/")
    assert "--floor: 38.0%" in page.text
    assert charts_in(page)[0]["layout"]["shapes"][0]["y0"] == 0.38


def test_home_opens_on_the_fullest_board_and_gives_an_overview(store, client):
    store(scripted_run("Baseline: do nothing", 50, split="base"), origin=Run.Origin.BASELINE)
    store(scripted_run("a", 1))
    for name in "ab":
        store(scripted_run(name, 2, name="telecom", split="small"))
    assert "<title>Ranking: telecom · 2025 · small" in client.get("/").text
    assert "<title>Ranking: airline · 2025 · test" in client.get("/?domain=airline").text
    cells = [
        (row["run"]["model"], row["board"]["domain"], row["run"]["pass_k"]["1"]) for row in rows("boards/overview")
    ]
    assert cells == [("a", "airline", 0.95), ("a", "telecom", 0.9), ("b", "telecom", 0.9)]


@pytest.mark.parametrize("with_baselines", [False, True])
def test_a_new_site_shows_every_tab(store, client, with_baselines):
    if with_baselines:
        floor = store(scripted_run("Baseline: do nothing", 20), origin=Run.Origin.BASELINE)
        store(scripted_run("Baseline: expected actions"), origin=Run.Origin.BASELINE)
        assert floor.get_absolute_url() in client.get("/").text
        assert f"/runs/{floor.pk}/tasks/" in client.get("/tasks/").text
    assert "No model is ranked" in client.get("/").text
    for path in [*TABS, "/overview/", "/runs/", "/compare/", "/method/", *(f"/api/v1/boards/{t}/" for t in API_TABS)]:
        assert client.get(path).status_code == 200, path


def test_the_board_is_never_stale(store, client):
    first, second = store(scripted_run("a", 2)), store(scripted_run("b", 1), public=False)
    assert places() == [(1, "a")]
    assert ">b</a>" not in client.get("/").text
    publish(second)
    assert places() == [(1, "b"), (2, "a")]
    assert ">b</a>" in client.get("/").text
    Run.objects.filter(pk=first.pk).update(rerun_verdict="reproduced")
    assert places(reproduced="true") == [(2, "a")]
    assert "✓✓ reproduced" in client.get("/").text
    LanguageModel.objects.filter(slug="a").update(name="Renamed")
    unpublish(second)
    assert places() == [(1, "Renamed")]
    first.delete()
    assert "Renamed" not in client.get("/").text


def test_the_pareto_frontier_and_the_best_within_a_budget(store, client):
    for name, failing, cost in ("cheap", 10, 0.01), ("mid", 4, 0.1), ("waste", 4, 0.2), ("top", 0, 1.0), ("free", 0, 0):
        store(scripted_run(name, failing, cost=cost))
    found = [(row["run"]["model"], row["on_frontier"], row["is_best"]) for row in rows("boards/cost", under=0.5)]
    assert found == [("cheap", True, False), ("mid", True, True), ("top", True, False), ("waste", False, False)]
    page = client.get("/cost/?under=0.5")
    assert "<b>mid</b></a>: 80.0% pass^1 for $0.100" in page.text
    assert charts_in(page)[0]["data"][1]["x"] == [0.01, 0.1, 1.0]
    assert "No run costs under" in client.get("/cost/?under=0.001").text


def test_modes_and_policies_stand_side_by_side(store, client):
    store(scripted_run("a", 10, name="telecom", split="small"))
    store(scripted_run("a", 6, name="telecom-workflow", split="small"))
    store(scripted_run("lonely", 0, name="telecom", split="small"))
    oracle = scripted_run("a", 1, name="telecom", split="small")
    oracle["info"]["agent_info"]["implementation"] = "llm_agent_gt"
    store(oracle)
    found = rows("boards/modes")
    assert [(row["by"], row["arm"], row["gain"] and row["gain"]["difference"]) for row in found] == [
        ("mode", "default", None),
        ("mode", "oracle-plan", 0.45),
        ("policy", "original", None),
        ("policy", "workflow", 0.2),
    ]
    assert rows("models/a/modes") == found
    assert all("+45.0" in client.get(path).text for path in ("/modes/", "/models/a/"))


def test_tasks_come_hardest_first_and_baselines_solve_none(store, client):
    keys = registry.get("airline", "2025").splits["test"]
    store(scripted_run("Baseline: expected actions"), origin=Run.Origin.BASELINE)
    store(scripted_run("a", 1))
    weak = store(scripted_run("b", trials=2, fails=lambda index, trial: index < 2 or (index, trial) == (2, 1)))
    tasks = rows("boards/tasks")
    found = [(task["task_id"], task["pass_1"], task["solved_by"]) for task in tasks[:3]]
    assert found == [(keys[0], 0, 0), (keys[1], 0.5, 1), (keys[2], 0.75, 2)]
    assert [task["task_id"] for task in rows("boards/tasks", unsolved="true")] == keys[:1]
    [heatmap] = charts_in(client.get("/tasks/"))[0]["data"]
    assert [line[:4] for line in heatmap["z"]] == [[0, 1, 1, 1], [0, 0, 0.5, 1], [1, 1, 1, 1]]
    assert client.get(heatmap["customdata"][1][2]).url == weak.trials.get(task_key=keys[2], number=1).get_absolute_url()


def test_a_private_set_has_a_board_of_scores_alone(store, client, admin_client):
    content = scripted_run("a", 5, name="telecom", split="small")
    content["info"] |= {"seed": 424242}
    content["info"]["agent_info"]["llm_args"]["seed"] = 424242
    run, public = store(content, task_set=private_set()), store(scripted_run("b", name="telecom", split="small"))
    other = store(scripted_run("c", name="telecom", split="small"), task_set=run.task_set)
    task = run.trials.first().task

    assert places(split="fresh") == [(1, "c"), (2, "a")]
    assert sum(row["tasks"] for row in rows(f"runs/{run.pk}/breakdown", by="persona")) == 20
    shown = [f"{tab}?split=fresh" for tab in TABS] + [f"/runs/{run.pk}/", f"/api/v1/runs/{run.pk}/"]
    for path in [*shown, f"/compare/?a={run.pk}&b={other.pk}", f"/api/v1/compare/?a={run.pk}&b={other.pk}"]:
        page = client.get(path)
        assert page.status_code == 200
        assert not any(word in page.text for word in ("424242", task.title, "/trials/", "PERSONA", "Airplane")), path
    hidden = [f"/tasks/{task.pk}/", f"/api/v1/tasks/{task.pk}/", f"/runs/{run.pk}/tasks/{task.pk}/"]
    hidden += [f"/api/v1/runs/{run.pk}/{part}/" for part in ("tasks", "findings", "causes", "faults")]
    hidden += [f"/api/v1/boards/{part}/?split=fresh" for part in ("tasks", "faults")]
    for path in [*hidden, f"/api/v1/compare/tasks/?a={run.pk}&b={other.pk}"]:
        assert admin_client.get(path).status_code in (200, 302), path
        assert client.get(path).status_code == 404, path
    assert task.title in admin_client.get("/tasks/?split=fresh").text
    assert task.title not in client.get("/tasks/?split=fresh").text
    # Pairing it with a public run would tell which tasks the two have in common.
    assert client.get(f"/api/v1/compare/?a={run.pk}&b={public.pk}").status_code == 400


def test_uploaded_names_stay_text(store, client):
    name = '=1+1<a href="x">%{q}'
    run = store(scripted_run("plain", trials=2), model_name=name, organisation="@SUM(1)")
    other = store(scripted_run("other", 3))
    for path in [*TABS, "/runs/", "/overview/", f"/runs/{run.pk}/", f"/compare/?a={run.pk}&b={other.pk}"]:
        page = client.get(path)
        assert '<a href="x">' not in page.text
        assert not any(part in str(charts_in(page)) for part in ("<a href", "%{q}")), path
    download = client.get("/api/v1/boards/ranking/?format=csv")
    first, second = csv.DictReader(io.StringIO(download.text))
    assert (first["model"], first["organisation"], first["pass_k.2"]) == (f"'{name}", "'@SUM(1)", "1.0")
    assert (second["pass_k.1"], second["pass_k.2"]) == ("0.85", "")


@pytest.mark.parametrize(
    "query",
    ["k=0", "k=x", "sort=x", "mode=x", "q=%00", "run=x", f"run={10**30}", "under=nan", "under=-1", "domain=x"],
)
def test_nonsense_is_refused(store, client, query):
    store(scripted_run("a"))
    for path in "/reliability/", "/api/v1/boards/reliability/":
        assert client.get(f"{path}?{query}").status_code in (400, 404)


def test_odd_but_sound_addresses_are_shown(store, client):
    store(scripted_run("a"))
    for tab in TABS:
        for query in "k=100", "page=999&columns=x", "q=&k=&under=&simulator=", "q=nobody", "domain=retail":
            assert client.get(f"{tab}?{query}").status_code == 200, (tab, query)


def test_the_number_of_queries_does_not_grow_with_the_runs(store, client):
    first, second = store(scripted_run("a", 1)), store(scripted_run("b", 2))
    run, task, pair = first.pk, first.trials.first().task_id, f"?a={first.pk}&b={second.pk}"
    paths = [*TABS, "/overview/", "/runs/", f"/runs/{run}/", f"/tasks/{task}/", "/models/a/", f"/compare/{pair}"]
    calls = ["boards/", "boards/overview/", *(f"boards/{tab}/" for tab in API_TABS), "runs/", f"runs/{run}/"]
    calls += [f"runs/{run}/{part}/" for part in ("breakdown", "tasks", "findings")]
    calls += [f"compare/{pair}", f"tasks/{task}/", f"tasks/{task}/runs/", "models/"]

    def counts():
        found = {}
        for path in paths + [f"/api/v1/{call}" for call in calls]:
            for when in "after publishing", "again":
                if when == "after publishing":
                    publish(second)
                with CaptureQueriesContext(connection) as queries:
                    assert client.get(path).status_code == 200
                # The count of API calls is written now and then.
                found[path, when] = sum("leaderboard_usage" not in each["sql"] for each in queries)
                assert not any("leaderboard_transcript" in each["sql"] for each in queries)
        return found

    counts()
    few = counts()
    for number in range(4):
        store(scripted_run("a" if number else "c", 3 + number, trials=2))
    assert {key: count for key, count in counts().items() if count > few[key]} == {}
    assert few["/api/v1/boards/ranking/", "again"] == 1
    assert max(count for (_, when), count in few.items() if when == "again") <= 10


def test_the_best_within_a_budget_is_set_against_doing_nothing(store, client):
    store(scripted_run("Baseline: do nothing", 14), origin=Run.Origin.BASELINE)
    store(scripted_run("cheap", 12, cost=0.01)), store(scripted_run("dear", 0, cost=1.0))
    assert "not clearly above doing nothing" in client.get("/cost/?under=0.5").text
    assert "not clearly above doing nothing" not in client.get("/cost/?under=2").text
    assert "cheap</a>, at $0.010" in client.get("/cost/?under=0.001").text


def test_a_board_with_only_baselines_is_chosen_for_having_both(store, client):
    store(scripted_run("Baseline: do nothing", 38, name="retail"), origin=Run.Origin.BASELINE)
    for name, failing in ("Baseline: do nothing", 20), ("Baseline: expected actions", 0):
        store(scripted_run(name, failing), origin=Run.Origin.BASELINE)
    assert "<title>Ranking: airline" in client.get("/").text


def test_every_page_that_shows_one_run_or_model_can_name_and_reach_it(store, client):
    run = store(scripted_run("lonely", 3))
    assert f'trials of <a href="/runs/{run.pk}/"><b>lonely</b>' in client.get("/breakdown/").text
    assert 'href="/models/lonely/"' in client.get("/overview/").text.split('id="models"')[1]
