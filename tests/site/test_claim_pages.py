"""Proposing and approving claims, their lists, badges, and the download of a run."""

import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest
from django.contrib.admin.models import LogEntry
from django.db import connection
from django.test.utils import CaptureQueriesContext

from harness.audit.auditor import Audit
from harness.results import formats
from leaderboard.models import Claim, LanguageModel, Organisation, Run, TaskSet
from leaderboard.services.claims import built_in
from tests.site.claiming import attach, made, run_failing, seen, speaker
from tests.site.sending import OFFICIAL, Person, as_file

pytestmark = pytest.mark.django_db
PROPOSAL = {
    **{"model_name": "Secret 9", "organisation": "Hush", "domain": "Telecom", "pass_1": "98.0 %"},
    **{"measured_by": "vendor", "source": "A post", "source_url": "https://example.org/post", "date": "2026-01-02"},
}


def test_a_proposal_is_private_until_staff_approve_it(client):
    proposer, other, staff = Person("proposer"), Person("other"), Person("staff", is_staff=True)
    assert client.post("/claims/propose/", PROPOSAL).url.startswith("/accounts/login/")
    page = proposer.browser.post("/claims/propose/", PROPOSAL | {"state": "approved"}).url

    def shown_to(browser):
        pages = [page, f"{page}badge.svg", f"/api/v1{page}", "/claims/", "/api/v1/claims/?q=secret"]
        return {"Secret 9" in browser.get(each).text for each in pages}

    assert [shown_to(each) for each in (client, other.browser)] == [{False}] * 2
    assert [shown_to(each) for each in (proposer.browser, staff.browser)] == [{True}] * 2
    assert not LanguageModel.objects.exists()
    assert not Organisation.objects.exists()

    decisions = [each.browser.post(f"{page}decide/", {"state": "approved"}) for each in (other, proposer, staff)]
    assert [each.status_code for each in decisions] == [404, 403, 302]
    assert shown_to(client) == {True}
    claim = Claim.objects.get()
    assert (claim.figures, claim.domain, claim.model.organisation.name) == ({"1": "98.0"}, "telecom", "Hush")
    assert LogEntry.objects.get().user == staff.user
    assert proposer.browser.post(f"{page}retract/").status_code == 403


def test_a_figure_is_shown_with_the_digits_that_its_source_gave():
    owner = Person("owner")

    def shown(claim):
        return re.search(r"<b>([\d.]+)%</b>", owner.page(claim))[1]

    def sent(figure):
        claimed = json.dumps({"airline": {"1": figure}})
        answer = owner.script.post("/api/v1/submissions/", {"file": as_file(), "claimed": claimed})
        return shown(Claim.objects.get(pk=answer.json()["claims"][0]))

    assert [sent(figure) for figure in (98.0, 74, "74", "98.0")] == ["98.0", "74", "74", "98.0"]
    assert [shown(owner.submit(airline_pass_1=text).claims.get()) for text in ("74", "98.0")] == ["74", "98.0"]
    filed = owner.submit(as_file(), as_file(OFFICIAL, "submission.json")).claims.get()
    assert (shown(filed), filed.figures) == ("75.0", {"1": "75"})
    built_in.load()
    assert shown(Claim.objects.get(source="τ²-bench paper", model_name="gpt-4.1", domain="retail")) == "74"
    assert shown(Claim.objects.get(model_name="GPT-5.5")) == "98.0"


def test_a_proposer_can_delete_what_is_not_public():
    proposer = Person("proposer")
    proposer.browser.post(proposer.browser.post("/claims/propose/", PROPOSAL).url + "retract/")
    assert not Claim.objects.exists()


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"pass_1": ""}, "pass_1"),
        ({"pass_1": "101"}, "pass_1"),
        ({"pass_2": "NaN"}, "pass_2"),
        ({"source_url": "javascript:alert(1)"}, "source_url"),
        ({"measured_by": "independent"}, "measurer"),
        ({"edition": "2024"}, "edition"),
        ({"trials": "0"}, "trials"),
        ({"date": "2999-01-01"}, "date"),
        ({"model_name": "a\0b"}, "model_name"),
    ],
)
def test_a_faulty_proposal_names_its_field(given, field):
    response = Person("proposer").browser.post("/claims/propose/", PROPOSAL | given)
    assert list(response.context["form"].errors) == [field]


def test_the_admin_approves_edits_and_attaches(client, admin_client, store):
    claim, run = made("proposed"), store(run_failing(5))
    admin_client.post("/admin/leaderboard/claim/", {"action": "approve", "_selected_action": claim.pk})
    assert "unverified" in admin_client.get("/admin/leaderboard/claim/").text
    fields = {"state": "approved", "model_name": "Quill 1", "domain": "airline", "split": "test", "source": "A post"}
    fields |= {"measured_by": "vendor", "attachments-TOTAL_FORMS": 1, "attachments-INITIAL_FORMS": 0}
    fields |= {"attachments-0-run": run.pk, "attachments-0-on_behalf": "on"}
    change = f"/admin/leaderboard/claim/{claim.pk}/change/"
    for bad in ("[]", '{"1": "high"}', '{"0": 3}', "7"):
        assert list(admin_client.post(change, fields | {"figures": bad}).context["adminform"].errors) == ["figures"]
    assert admin_client.post(change, fields | {"figures": '{"1": 80}'}).status_code == 302
    assert seen(client, claim)["verdict"] == "contradicted"


def test_staff_reach_a_rerun_from_the_list_and_from_the_claim(client, admin_client):
    claim = made()
    page = admin_client.post("/admin/leaderboard/claim/", {"action": "rerun", "_selected_action": claim.pk}).url
    assert admin_client.get(page).status_code == 200
    assert [page in each.get(claim.get_absolute_url()).text for each in (admin_client, client)] == [True, False]


@pytest.mark.parametrize("query", ["verdict=maybe", "measured_by=x", "q=%00", "checks=2"])
def test_a_nonsense_filter_is_named(client, query):
    assert list(client.get(f"/api/v1/claims/?{query}").json()) == [query.partition("=")[0]]
    assert client.get(f"/claims/?{query}").status_code == 400


def test_a_huge_id_is_not_found(client):
    for page in ("/claims/{}/", "/claims/{}/badge.svg", "/api/v1/claims/{}/", "/runs/{}/download/"):
        assert client.get(page.format(10**30)).status_code == 404


def test_names_stay_text_in_pages_badges_and_spreadsheets(client):
    name = '=<script>"&\x01'
    claim = made(model_name=name, source=name, notes=name, simulator=name)
    made(model_name=name, measured_by="independent", measurer=name, figures={"1": "50"})
    for page in ("/claims/", claim.get_absolute_url()):
        assert "<script>" not in client.get(page).text
    badge = client.get(f"/claims/{claim.pk}/badge.svg")
    assert '=<script>"&' in ElementTree.fromstring(badge.content).get("aria-label")
    assert "no-cache" in badge["Cache-Control"]
    [row] = csv.DictReader(io.StringIO(client.get("/api/v1/claims/gaps/?format=csv").text))
    assert (row["model"], row["gap"]) == (f"'{name}", "-0.25")


def test_pages_make_as_many_queries_for_many_claims_as_for_one(client, store):
    vendor = speaker()
    run = store(run_failing(5), owner=vendor.user)

    def queries_after_adding(count):
        for _ in range(count):
            attach(vendor, claim := made(), run)
        client.get("/runs/")
        with CaptureQueriesContext(connection) as queries:
            for page in ("/claims/", claim.get_absolute_url(), "/api/v1/claims/", "/models/quill-1/"):
                assert client.get(page).status_code == 200
        return len(queries)

    queries_after_adding(1)
    assert queries_after_adding(1) == queries_after_adding(10)


def test_a_runs_badge_shows_its_present_status(client, store):
    run = store(run_failing(5))

    def label():
        return ElementTree.fromstring(client.get(f"/runs/{run.pk}/badge.svg").content).get("aria-label")

    assert label() == "τ-bench airline 2025, test split · quill-1 · pass^1 75.0%: verified"
    Run.objects.update(rerun_verdict="reproduced")
    assert label().endswith(": reproduced")


def report_of(path):
    [results] = formats.read(path)
    report = Audit(results).run()
    return report.status, report.edition, report.split, report.pass_k, report.findings, report.trials


def downloaded(client, run, folder):
    response = client.get(f"/runs/{run.pk}/download/")
    assert response.streaming
    (folder / "download.json").write_bytes(b"".join(response.streaming_content))
    return folder / "download.json"


@pytest.mark.parametrize("reward", [0.0, 1.0])
def test_a_download_verifies_as_its_file_did(client, store, tmp_path, reward):
    first, *rest = run_failing(5)["simulations"]
    run = store(run_failing(5) | {"simulations": [first | {"reward_info": {"reward": reward}}, *rest]})
    assert run.status == ("mismatched" if reward else "verified")
    assert report_of(downloaded(client, run, tmp_path)) == report_of(tmp_path / "run.json")


@pytest.mark.parametrize("name", ["telecom-gpt-4.1", "v1-airline-react-grok-4-fast"])
def test_a_real_download_verifies_as_its_file_did(client, store, shared, tmp_path, name):
    path = shared / "results" / f"{name}.json.gz"
    assert report_of(downloaded(client, store(path), tmp_path)) == report_of(path)


def test_private_runs_and_private_tasks_are_not_given_out(client, store):
    owner = Person("owner")
    run = store(run_failing(5), public=False, owner=owner.user)

    def answers(browser):
        return [browser.get(f"/runs/{run.pk}/{part}").status_code for part in ("badge.svg", "download/")]

    assert (answers(client), answers(owner.browser)) == ([404, 404], [200, 200])
    Run.objects.update(is_public=True, task_set=TaskSet.objects.create(name="Held out", slug="held-out"))
    assert answers(client) == answers(owner.browser) == [200, 404]
