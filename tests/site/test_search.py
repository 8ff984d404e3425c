import pytest

from leaderboard.queries.runs import search
from tests import viewing


def hits(client, **asked):
    return [(hit["trial"]["trial"], hit["turn"]) for hit in client.get("/api/v1/search/", asked).json()["results"]]


def test_each_filter_finds_its_trials_and_turns(client, store):
    run = store(viewing.booking_run()).pk
    cases = [
        ({"q": "ZÜRICH tag"}, [(1, 8)]),
        ({"q": "seems WISE"}, [(1, 6)]),
        ({"q": '"reservation_id": "nosuch"'}, [(1, 4)]),
        ({"q": "nosuch not found"}, [(1, 5)]),
        ({"q": "call_id"}, []),
        ({"q": "%"}, []),
        ({"tool": "book_reservation"}, [(0, 4), (1, 6)]),
        ({"tool": "book"}, []),
        ({"error": "get_reservation_details"}, [(1, 5)]),
        ({"error": "any"}, [(1, 5)]),
        ({"cause": "wrong_argument"}, [(1, 6)]),
        ({"ending": "user_stop", "passed": "true"}, [(0, 7)]),
        ({"ending": "max_steps"}, []),
        ({"flag": "idle_pass"}, []),
        ({"passed": "false", "q": "some help"}, [(1, 1), (2, 1)]),
    ]
    assert [(asked, hits(client, run=run, **asked)) for asked, _ in cases] == cases


def test_telecom_is_searched_by_persona_issue_and_fault(client, store):
    run = store(viewing.phone_run()).pk
    assert len(hits(client, run=run, persona="None", issue="mobile_data_issue", subtasks=2)) == 2
    assert hits(client, run=run, persona="Hard") == []
    assert hits(client, run=run, fault="airplane_mode_on") == [(1, None)]


def test_a_task_is_searched_across_the_runs_that_may_be_seen(client, store):
    first = store(viewing.booking_run(model="scripted-a"))
    reworded = viewing.booking_run(model="scripted-b")
    reworded["tasks"][0]["description"] = {"notes": "Reworded."}
    second = store(reworded)
    store(viewing.booking_run(model="scripted-private"), public=False)
    asked = {"task": first.trials.first().task_id, "q": "zürich"}
    found = client.get("/api/v1/search/", asked).json()
    assert [hit["trial"]["run"] for hit in found["results"]] == [first.pk, second.pk]
    page = client.get("/search/", asked).text
    assert page.count("<mark>Zürich</mark>") == 2
    assert "scripted-private" not in page


def test_a_changed_task_is_as_private_as_its_run(client, store):
    content = viewing.booking_run()
    content["tasks"][0]["user_scenario"]["persona"] = "Secret."
    task = store(content, public=False).trials.first().task_id
    assert client.get("/search/", {"task": task}).status_code == 404


@pytest.mark.parametrize(("page_size", "max_read"), [(1, 100), (2, 3), (30, 2)])
@pytest.mark.parametrize(("text", "numbers"), [("", [0, 1, 2, 0, 1, 2]), ("hathat", [0, 1, 0, 1])])
def test_following_next_gives_each_hit_once(client, store, monkeypatch, page_size, max_read, text, numbers):
    monkeypatch.setattr(search, "PAGE_SIZE", page_size)
    monkeypatch.setattr(search, "MAX_READ", max_read)
    store(viewing.booking_run(model="scripted-a"))
    task = store(viewing.booking_run(model="scripted-b")).trials.first().task_id
    address, found = f"/api/v1/search/?task={task}&q={text}", []
    while address:
        page = client.get(address).json()
        address, found = page["next"], found + [hit["trial"]["trial"] for hit in page["results"]]
    assert found == numbers


def test_nonsense_is_refused(client, store):
    run = store(viewing.booking_run()).pk
    nonsense = ["run=x", f"run={10**30}", "task=-1", "q=%00", f"q={'x' * 201}", "cause=no", "passed=2", "after=1.5"]
    for query in nonsense:
        for address in ("/search/", "/api/v1/search/"):
            assert client.get(f"{address}?run={run}&{query}").status_code == 400, query
    assert client.get("/api/v1/search/").status_code == 400
    assert f'<option value="{run}">' in client.get("/search/").text


def test_the_page_makes_few_queries(client, store, django_assert_max_num_queries):
    runs = [store(viewing.booking_run(model=f"scripted-{number}")) for number in range(4)]
    task = runs[0].trials.first().task_id
    with django_assert_max_num_queries(7):
        assert "is in 12 of 12 trials" in client.get("/search/", {"task": task, "q": "help"}).text
