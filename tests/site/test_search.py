import pytest
from django.contrib.auth.models import AnonymousUser
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal

from harness.results.formats.stored import pack
from leaderboard import text_index
from leaderboard.models import Run, Trial
from leaderboard.queries.runs import search
from leaderboard.queries.runs.trials import neighbours_of
from leaderboard.services.runs.indexing import index_stored_trials
from leaderboard.services.runs.reverifying import reverify
from leaderboard.services.runs.storing import save_trials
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
        ({"q": "Booked, with a Zür"}, [(1, 8)]),
        ({"q": "ooked**, wi"}, [(1, 8)]),
        ({"q": "reservation_id: NOSUCH"}, [(1, 4)]),
        ({"q": "ü"}, [(1, 8)]),
        ({"q": "wise seems"}, []),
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


@pytest.mark.parametrize(("page_size", "most_read"), [(1, 1), (2, 2000), (30, 2000)])
def test_the_whole_site_is_searched_as_far_as_the_visitor_may_see(
    client, admin_client, store, monkeypatch, page_size, most_read
):
    monkeypatch.setattr(search, "PAGE_SIZE", page_size)
    monkeypatch.setattr(search, "MAX_READ", most_read)
    monkeypatch.setattr(search, "_MOST_IDS", 2)
    first, private, last = (store(viewing.booking_run(model=name), public=name != "b").pk for name in "abc")
    phone = store(viewing.phone_run()).pk
    store(viewing.booking_run(model="floor"), origin="baseline")

    def runs(query, visitor=client):
        address, found = f"/api/v1/search/?{query}", []
        while address:
            page = visitor.get(address).json()
            address, found = page["next"], found + [hit["trial"]["run"] for hit in page["results"]]
        return found

    assert (runs("q=rich+tag"), runs("q=rich+tag", admin_client)) == ([first, last], [first, private, last])
    assert runs("q=help&domain=telecom") == runs("domain=telecom") == [phone, phone]
    assert runs("q=e&cause=wrong_argument") == [first, last]
    assert (runs("q=qqqq"), runs("q=rich+tag&passed=true"), len(runs(""))) == ([], [], 8)
    # The index cannot rule this out, as it keeps no hyphens.
    assert runs("q=need-some") == []
    assert ("searched so far" in client.get("/search/?q=need-some").text) == (most_read == 1)
    page = client.get("/search/?q=zürich").text
    assert (f"run {first} ·" in page, f"run {private} ·" in page) == (True, False)
    assert 'class="hits"' not in client.get("/search/").text


def test_a_changed_task_is_as_private_as_its_run(client, store):
    content = viewing.booking_run()
    content["tasks"][0]["user_scenario"]["persona"] = "Secret."
    task = store(content, public=False).trials.first().task_id
    assert client.get("/search/", {"task": task}).status_code == 404


@pytest.mark.parametrize(("page_size", "batch"), [(1, 100), (2, 3), (30, 1)])
@pytest.mark.parametrize(("text", "numbers"), [("", [0, 1, 2, 0, 1, 2]), ("hathat", [0, 1, 0, 1])])
def test_following_next_gives_each_hit_once(client, store, monkeypatch, page_size, batch, text, numbers):
    monkeypatch.setattr(search, "PAGE_SIZE", page_size)
    monkeypatch.setattr(search, "_BATCH", batch)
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


def test_the_page_makes_few_queries(client, store, django_assert_max_num_queries):
    runs = [store(viewing.booking_run(model=f"scripted-{number}")) for number in range(4)]
    task = runs[0].trials.first().task_id
    with django_assert_max_num_queries(7):
        assert "is in 12 of 12 trials" in client.get("/search/", {"task": task, "q": "help"}).text


def indexed(text):
    return text_index.may_hold(text, 0, 2**62, None, 100)


def test_the_index_follows_what_is_stored(client, store):
    first, second, third = (store(viewing.booking_run(model=f"scripted-{name}")) for name in "abc")
    tagged = [run.trials.get(number=1) for run in (first, second, third)]
    assert indexed("Zürich tag") == [trial.pk for trial in tagged]
    assert indexed("I need some help") != []
    assert indexed("help you today with a Zürich need some booked") == []
    reverify(first)
    assert hits(client, run=first.pk, q="Zürich tag") == [(1, 8)]

    rewritten = tagged[0].transcript.trajectory
    rewritten.messages[8].content = "A Geneva label."
    save_trials(first, [(tagged[0], pack(rewritten))], {})
    assert (indexed("Geneva"), indexed("Zürich tag")) == ([tagged[0].pk], [tagged[1].pk, tagged[2].pk])
    first.trials.filter(number=1).delete()
    second.delete()
    assert (indexed("Geneva"), indexed("Zürich tag")) == ([], [tagged[2].pk])
    Run.objects.all().delete()
    assert indexed("help") == []


@pytest.mark.django_db(transaction=True)
def test_a_flush_empties_the_index_and_a_migration_does_not(store):
    tagged = store(viewing.booking_run()).trials.get(number=1)
    emit_post_migrate_signal(0, False, "default")
    assert indexed("Zürich tag") == [tagged.pk]
    call_command("flush", interactive=False)
    phoned = store(viewing.phone_run())
    assert (indexed("Zürich tag"), indexed("help")) == ([], sorted(phoned.trials.values_list("pk", flat=True)))


def test_a_site_with_no_index_is_given_one_even_if_that_is_interrupted(client, store, monkeypatch):
    run = store(viewing.booking_run())
    monkeypatch.setattr(text_index, "TABLE", "later_index")
    monkeypatch.setattr(text_index, "DRAFT", "later_index_draft")
    text_index.open_draft()
    text_index.add(run.trials.values_list(*text_index.ENTRY)[:1], text_index.DRAFT)
    index_stored_trials()
    assert hits(client, run=run.pk, q="some help") == [(0, 1), (1, 1), (2, 1)]


def test_a_failure_is_compared_with_a_pass_that_had_a_user(store):
    def run(model, trial, mode):
        content = viewing.booking_run(model=model)
        stored = store(content | {"simulations": [content["simulations"][trial]]})
        Run.objects.filter(pk=stored.pk).update(mode=mode)
        return Trial.objects.get(run=stored)

    failure, planned, _ = run("a", 1, "default"), run("b", 0, "oracle-plan"), run("c", 0, "no-user")
    assert neighbours_of(failure, AnonymousUser()).counterpart == planned.pk
    alike, _ = run("d", 0, "default"), run("e", 0, "oracle-plan")
    assert neighbours_of(failure, AnonymousUser()).counterpart == alike.pk
