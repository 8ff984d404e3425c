"""What a submission's page tells its sender and staff to do, and that doing it works."""

import gzip
import json
import re
import zipfile

import pytest
from django.utils import timezone

from leaderboard.models import Claim, Run
from leaderboard.services.claims import lifecycle
from leaderboard.services.submissions import intake, uploads
from tests.site.rerunning import rerun
from tests.site.sending import OFFICIAL, Person, as_file, run_bytes, work
from tests.site.test_uploads import zipped

PRIMARY = re.compile(r'<(?:button|a)[^>]*class="[^"]*primary"[^>]*>\s*(.*?)\s*<')


@pytest.fixture
def owner(db, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    return Person("owner")


@pytest.fixture
def staff(db):
    return Person("staff", is_staff=True)


def mismatched():
    content = json.loads(run_bytes("scripted-wrong"))
    content["simulations"][7]["reward_info"]["reward"] = 0.0
    return as_file(content, "wrong.json")


def without_domain():
    return as_file(json.loads(run_bytes())["simulations"], "list.json")


def publish(owner, staff, submission):
    owner.act(submission, "publish")
    staff.act(submission, "approve")
    return submission


def test_publishing_is_the_next_step_only_once_the_mismatched_run_is_removed(owner):
    submission = owner.submit(as_file(), mismatched())
    page = owner.page(submission)
    assert PRIMARY.findall(page) == ["Edit or add files"]
    assert "1 run would not be ranked with verified runs (1 mismatched)." in page
    assert page.count("What to do:") == 1
    page = owner.act(submission, "remove-run", id=Run.objects.get(status="mismatched").pk).text
    assert PRIMARY.findall(page) == ["Ask to publish"]
    assert (Run.objects.get().status, submission.uploads.get().name) == ("verified", "run.json")
    assert submission.model_name == "scripted-agent"


def test_every_status_but_verified_says_what_to_do(owner):
    submission, said = owner.submit(), set()
    for status in ("mismatched", "doubtful", "nonstandard", "unchecked"):
        Run.objects.update(status=status)
        said.add(re.search(r"What to do:</strong>\s*(\w.*?)</p>", owner.page(submission))[1])
    assert len(said) == 4


def test_a_refusal_is_in_the_sites_terms(owner):
    page = owner.page(owner.submit(as_file({"simulations": [{"task_id": []}]}), as_file({"a": 1}), without_domain()))
    assert ("`" in page, "--domain" in page) == (False, False)
    assert "<code>simulations</code>" in page
    assert "Add the results file" in page
    assert "Choose its domain" in page


def test_choosing_a_domain_on_edit_reads_the_file_again(owner, tmp_path):
    submission = owner.submit(without_domain())
    assert intake.stored_bytes(owner.user) == submission.uploads.get().size
    uploads.sweep()
    owner.browser.post(f"/submissions/{submission.pk}/edit/", {"domain": "airline"})
    work()
    assert (submission.runs.get().domain, submission.uploads.get().reason) == ("airline", "")
    assert list(tmp_path.iterdir()) == []
    other = owner.browser.post(f"/submissions/{submission.pk}/edit/", {"domain": "retail"})
    assert "keeps the domain that it was read with" in other.text


def test_what_waits_for_a_domain_holds_no_secret(owner, tmp_path, django_capture_on_commit_callbacks):
    content = json.loads(run_bytes())
    del content["info"]["environment_info"]["domain_name"]
    content["info"]["agent_info"]["llm_args"] = {"api_key": "hunter2-hunter2"}
    content["simulations"][0]["messages"][1]["content"] += " hunter2-hunter2"
    files = {"a/run.json": json.dumps(content), "a/submission.json": json.dumps(OFFICIAL), "b/run.json": run_bytes("b")}
    submission = owner.submit(as_file(zipped(files | {".env": "KEY=hunter2-hunter2", "c.json": "{"}), "all.zip"))
    deleted = owner.submit(as_file(content))
    assert b"hunter2" not in gzip.decompress((tmp_path / deleted.uploads.get().file.name).read_bytes())
    with django_capture_on_commit_callbacks(execute=True):
        owner.act(deleted, "delete")
    [kept] = tmp_path.iterdir()
    with zipfile.ZipFile(kept) as archive:
        assert (archive.namelist(), b"hunter2" in archive.read("a/run.json")) == (["a/run.json"], False)

    owner.browser.post(f"/submissions/{submission.pk}/edit/", {"domain": "airline"})
    work()
    assert [(run.model_name, run.status) for run in submission.runs] == [
        ("b", "verified"),
        ("Scripted Official", "verified"),
    ]
    upload = submission.uploads.get()
    assert ([each["name"] for each in upload.passed_over], upload.lacks) == ([".env"], [])
    assert upload.reason.startswith("all.zip/c.json: ")
    assert list(tmp_path.iterdir()) == []


def test_a_lost_copy_is_asked_for_again(owner, tmp_path):
    submission = owner.submit(without_domain())
    next(tmp_path.iterdir()).unlink()
    assert "is not kept" in owner.browser.post(f"/submissions/{submission.pk}/edit/", {"domain": "airline"}).text


def test_a_domain_and_then_an_edition_give_the_run_that_they_would_have_at_first(owner, shared):
    trials = json.loads(gzip.decompress((shared / "vectors/airline-2026.json.gz").read_bytes()))["simulations"]
    unscored = [{name: value for name, value in each.items() if name != "reward_info"} for each in trials]
    submission = owner.submit(as_file(unscored))
    for field, value in (("domain", "airline"), ("edition", "2026")):
        page = owner.page(submission)
        assert (f"Choose its {field}" in page, f"--{field}" in page) == (True, False)
        owner.browser.post(f"/submissions/{submission.pk}/edit/", {field: value})
        work()
    sent = {"file": as_file(unscored), "domain": "airline", "edition": "2026"}
    assert owner.script.post("/api/v1/submissions/", sent).json()["state"] == "waiting"
    work()
    run = Run.objects.get()
    assert (run.edition, run.file_name, run.uploads.count()) == ("2026", "run.json", 2)


def test_removal_spares_other_runs_and_other_submissions(owner, staff):
    public = publish(owner, staff, owner.submit(as_file(run_bytes("scripted-a"))))
    archive = zipped({f"{name}.json": run_bytes(f"scripted-{name}") for name in "abc"})
    submission = owner.submit(as_file(archive, "all.zip"))
    a, b, c = submission.runs
    assert "Withdraw it first" in owner.act(public, "remove-run", id=a.pk).text
    assert staff.act(submission, "remove-run", id=b.pk).status_code == 403
    assert owner.act(submission, "remove-file", id=public.uploads.get().pk).status_code == 404
    owner.act(submission, "remove-run", id=b.pk)
    assert list(submission.runs) == list(Run.objects.order_by("pk")) == [a, c]
    page = owner.act(submission, "remove-file", id=submission.uploads.get().pk).text
    assert (list(Run.objects.all()), list(public.runs)) == ([a], [a])
    assert "Add a results file" in page
    assert intake.stored_bytes(owner.user) == len(run_bytes("scripted-a"))


@pytest.mark.parametrize("kind", ["run", "file"])
def test_removal_sheds_no_failed_rerun(owner, staff, shared, kind):
    content = (shared / "results" / "airline-gpt-4.1-test-split.json.gz").read_bytes()
    submission = publish(owner, staff, owner.submit(as_file(content)))
    rerun(submission.runs.get(), 0)
    assert "What to do:</strong> This site played" in " ".join(owner.act(submission, "withdraw").text.split())
    owner.act(submission, f"remove-{kind}", id=(submission.runs if kind == "run" else submission.uploads).get().pk)
    assert not submission.runs
    owner.browser.post(f"/submissions/{submission.pk}/edit/", {"file": as_file(content), "model_name": "Renamed"})
    work()
    run = publish(owner, staff, submission).runs.get()
    assert (run.is_public, run.rerun_verdict, run.ranks) == (True, "not_reproduced", False)


def test_a_withdrawn_submission_says_when_its_run_stays_public(owner, staff):
    first, second = (publish(owner, staff, owner.submit()) for _ in range(2))
    page = owner.act(first, "withdraw").text
    assert "Only you" not in page
    assert f'published in <a href="{second.get_absolute_url()}">' in page
    assert "private until then" not in owner.act(first, "publish").text
    page = owner.act(second, "withdraw").text
    assert ("Only you" in page, "public all the same" in page) == (True, False)


def test_staff_withdraw_with_a_reason_that_the_owner_sees(owner, staff):
    submission = publish(owner, staff, owner.submit())
    chosen = {"_selected_action": submission.pk, "seen": timezone.now().isoformat(), "action": "withdraw"}
    in_admin = staff.browser.post("/admin/leaderboard/submission/?review=all", chosen, follow=True)
    for page in (in_admin, staff.act(submission, "withdraw")):
        assert "Give its owner a reason" in page.text
    assert submission.review == "published"
    staff.act(submission, "withdraw", note="It names another model.")
    assert "Staff withdrew it: “It names another model.”" in owner.page(submission)


def test_staff_see_what_waits_and_are_asked_to_vouch(owner, staff):
    def waiting():
        site, admin = (re.findall(r"(\d+) waiting", staff.browser.get(page).text) for page in ("/method/", "/admin/"))
        assert site == admin
        return site

    assert waiting() == []
    submission = owner.submit(organisation="Other Lab")
    owner.act(submission, "publish")
    claim = Claim(model_name="scripted-agent", organisation="Lab", domain="airline", figures={"1": "75.0"})
    claim.measured_by, claim.split = "vendor", "test"
    lifecycle.propose(claim, owner.user)
    assert waiting() == ["2"]
    assert "waiting" not in owner.browser.get("/method/").text
    assert "Vouch for this account" in staff.page(submission)
    assert "owner speaks for Other Lab." in staff.act(submission, "vouch").text
    staff.act(submission, "approve")
    lifecycle.decide(claim, "approved")

    bystander = Person("bystander")
    for person, run in [(owner, submission.runs.get()), (bystander, bystander.submit().runs.get())]:
        person.browser.post(f"{claim.get_absolute_url()}attach/", {"run": run.pk})
    assert waiting() == ["2"]
    for page in (staff.page(claim), staff.browser.get("/review/").text):
        assert page.count("Does this account speak for Lab?") == 2
    yes, no = (f"/review/attachments/{each.pk}/" for each in claim.attachments.all())
    assert owner.browser.post(yes, {"speaks": "yes"}).status_code == 403
    staff.browser.post(no, {"speaks": "no"})
    verdict = f"/api/v1/claims/{claim.pk}/"
    assert staff.script.get(verdict).json()["verdict"] == "unverified"
    staff.browser.post(yes, {"speaks": "yes"})
    assert staff.script.get(verdict).json()["verdict"] == "confirmed"
    assert (waiting(), bystander.user.organisations.count()) == ([], 0)
