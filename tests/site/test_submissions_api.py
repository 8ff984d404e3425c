from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from leaderboard.api import throttling
from leaderboard.models import Submission
from leaderboard.services.site.rates import BatchedRate, OverLimitError
from tests.site.sending import Person, as_file, run_bytes, work

API = "/api/v1/submissions/"
pytestmark = pytest.mark.django_db


def test_a_script_submits_polls_and_publishes(client):
    owner, staff = Person("owner"), Person("staff", is_staff=True)
    fields = {"model": "Script", "organization": "Lab", "claimed": '{"airline": {"1": "75.0"}}'}
    links = ["https://example.org/a", "https://example.org/b"]
    sent = owner.script.post(API, fields | {"file": as_file(), "files": as_file(b"x", "notes.txt"), "links": links})
    address, body = sent["Location"], sent.json()
    assert (sent.status_code, body["state"], body["runs"], body["links"]) == (201, "waiting", [], links)
    assert (body["page"], body["organisation"]) == (f"/submissions/{body['id']}/", "Lab")

    work()
    body = owner.script.get(address).json()
    [run] = body["runs"]
    assert (body["state"], [file["state"] for file in body["files"]]) == ("done", ["done", "refused"])
    assert (run["model"], run["status"], run["pass_k"]) == ("Script", "verified", {"1": 0.75})
    assert (body["reports"][0]["differing_name"], len(body["claims"])) == ("scripted-agent", 1)
    trials = f"/api/v1/runs/{run['id']}/trials/"
    assert [each.get(trials).status_code for each in (owner.script, client)] == [200, 404]

    seen = {"seen": owner.script.post(f"{address}publish/").json()["changed"]}
    assert owner.script.post(f"{address}approve/", seen).status_code == 403
    assert staff.script.post(f"{address}approve/", seen).json()["review"] == "published"
    [public] = client.get(API, {"review": "published", "owner": "owner", "run": run["id"]}).json()["results"]
    assert (public["runs"][0]["id"], "files" in public, "decisions" in public) == (run["id"], False, False)
    assert owner.script.post(f"{address}withdraw/").json()["review"] == "withdrawn"
    assert client.get(API).json()["results"] == []


def test_the_list_takes_the_same_few_queries_however_long(django_assert_num_queries):
    owner = Person("owner")
    for name in "abc":
        owner.act(owner.submit(as_file(run_bytes(f"scripted-{name}")), airline_pass_1="75"), "publish")
    with django_assert_num_queries(8):
        assert [len(each["runs"]) for each in owner.script.get(API).json()["results"]] == [1, 1, 1]


def test_a_patch_changes_only_what_it_names():
    owner = Person("owner")
    submission = owner.submit(notes="Kept.", airline_pass_1="75")
    body = owner.script.patch(f"{API}{submission.pk}/", {"model": "New"}, content_type="application/json").json()
    assert (body["runs"][0]["model"], body["notes"], body["claimed"]) == ("New", "Kept.", {"airline": {"1": "75"}})
    assert submission.claims.get().model_name == "New"


@pytest.mark.parametrize(
    "fields",
    [
        {"file": []},
        {"file": "run.json"},
        {"model": "m" * 201},
        {"organisation": "\0"},
        {"links": "ftp://example.org/"},
        {"domain": "moon"},
        {"claimed": "{"},
        {"claimed": "[1]"},
        {"claimed": '{"airline": {"1": 101}}'},
        {"claimed": '{"airline": {"0": 1}}'},
    ],
)
def test_an_error_names_its_field(fields):
    response = Person("owner").script.post(API, {"file": as_file(run_bytes())} | fields)
    assert (response.status_code, list(response.json())) == (400, list(fields))
    assert not Submission.objects.exists()


@pytest.mark.parametrize(
    ("address", "status", "field"),
    [
        (f"{API}?page=x", 400, "page"),
        (f"{API}?page=9", 404, "page"),
        (f"{API}?page_size=0", 400, "page_size"),
        (f"{API}?format=x", 400, "format"),
        (f"{API}?review=x", 400, "review"),
        (f"{API}?owner=%00", 400, "owner"),
        (f"{API}{10**30}/", 404, "detail"),
        ("/api/v1/nothing/", 404, "detail"),
        ("/api/v1/models/%00/", 400, "detail"),
        ("/api/v2/", 404, "detail"),
    ],
)
def test_a_bad_address_gets_json(client, address, status, field):
    response = client.get(address)
    assert (response.status_code, list(response.json())) == (status, [field])


def test_writing_takes_a_token_or_a_session_with_its_csrf_token(client):
    forged = Client(enforce_csrf_checks=True)
    forged.cookies = Person("owner").browser.cookies
    assert [each.post(API, {"file": as_file()}).status_code for each in (client, forged)] == [401, 403]


def test_calls_are_limited_by_account_or_address(client, settings, monkeypatch):
    monkeypatch.setattr(throttling, "_calls", BatchedRate("API calls"))
    settings.TAUBOARD_API_CALLS_PER_MINUTE = 3
    replies = [client.get(API) for _ in range(5)]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 429, 429]
    assert 0 < int(replies[-1]["Retry-After"]) <= 60
    assert client.get(API, REMOTE_ADDR="192.0.2.1").status_code == Person("owner").script.get(API).status_code == 200


def test_processes_share_a_limit_and_seldom_write(monkeypatch):
    monkeypatch.setattr("leaderboard.services.site.rates.time.monotonic", lambda: 1.0)
    processes, allowed = [BatchedRate("calls"), BatchedRate("calls")], 0
    with CaptureQueriesContext(connection) as queries:
        for _ in range(99):
            processes[0].spend("reader", 10_000)
    assert len(queries) == 0
    for call in range(3000):
        try:
            processes[call % 2].spend("flood", 1000)
            allowed += 1
        except OverLimitError:
            pass
    assert 1000 <= allowed <= 1020


def test_the_root_lists_the_collections_and_the_schema_has_no_warnings(client):
    root = client.get("/api/v1/").json()
    assert root["submissions"] == f"http://testserver{API}"
    assert {"runs", "boards", "claims", "schema", "docs"} <= set(root)
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=StringIO())
