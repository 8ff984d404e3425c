import errno
import gzip
import html
import io
import json
import os
import re
import resource
import sqlite3
import zipfile
from contextlib import contextmanager

import pytest
from django.db import OperationalError

from leaderboard.models import Run, StoredTask, Submission, Upload
from leaderboard.services.submissions import spool, uploads
from tests.site.sending import OFFICIAL, Person, as_file, run_bytes, work


@pytest.fixture
def owner(db, stored):
    return Person("owner")


@pytest.fixture
def stored(settings, tmp_path):
    """Lists the files that the site holds, and those that it is receiving."""
    settings.MEDIA_ROOT = settings.FILE_UPLOAD_TEMP_DIR = tmp_path
    return lambda: sorted(path.name for path in settings.MEDIA_ROOT.glob("*"))


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@contextmanager
def files_limited_to(size):
    """The system refuses to write past this size, as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_file_becomes_a_private_run_and_fills_the_fields(owner, stored):
    submission = owner.submit()
    run = submission.runs.get()
    assert (run.status, run.pass_k, run.is_public, run.owner) == ("verified", {"1": 0.75}, False, owner.user)
    assert (submission.model_name, submission.user_model) == ("scripted-agent", "scripted-user")
    assert "75.0%" in owner.page(submission)
    assert stored() == []


def test_files_of_two_models_keep_their_own_names(owner):
    submission = owner.submit(as_file(run_bytes("scripted-a")), as_file(run_bytes("scripted-b")))
    assert [run.model_name for run in submission.runs] == ["scripted-a", "scripted-b"]
    assert submission.model_name == ""


def test_a_name_that_differs_from_the_files_is_shown(owner):
    assert "The file names the model “scripted-agent”" in owner.page(owner.submit(model_name="Grander Script"))
    assert "The file names the model" not in owner.page(owner.submit(model_name="azure/Scripted Agent"))


def test_a_mismatch_links_to_its_trial(owner):
    content = json.loads(run_bytes())
    content["simulations"][7]["reward_info"]["reward"] = 0.0
    submission = owner.submit(as_file(content))
    page = owner.page(submission)
    assert "mismatched" in page
    assert submission.runs.get().trials.get(position=7).get_absolute_url() in page


@pytest.mark.parametrize("content", [b"", b"hello", b'{"a": 1}', b"\x1f\x8b\x08broken", b"PK\x03\x04cut", b"\0\xff"])
def test_what_is_no_results_file_gets_a_reason_and_leaves_nothing(owner, stored, content):
    submission = owner.submit(as_file(content))
    upload = submission.uploads.get()
    assert (upload.state, submission.state) == ("refused", "refused")
    assert len(upload.reason) > 10
    assert upload.reason in html.unescape(re.sub("</?code>", "`", owner.page(submission)))
    assert (Run.objects.count(), StoredTask.objects.count(), stored()) == (0, 0, [])


def test_a_2024_file_takes_its_models_and_domain_from_the_sender(owner):
    trial = {
        "task_id": 0,
        "reward": 0.0,
        "info": {"task": {"instruction": "Say hello."}},
        "traj": [{"role": "system", "content": "Ours."}, {"role": "user", "content": "Hi"}],
    }
    unplaced = owner.submit(as_file([trial]))
    assert "does not name its domain" in unplaced.uploads.get().reason
    submission = owner.submit(as_file([trial]), domain="retail")
    assert "needs a model name" in owner.act(submission, "publish").text
    owner.browser.post(f"/submissions/{submission.pk}/edit/", {"model_name": "Script", "user_model": "Scripted User"})
    run = submission.runs.get()
    assert (run.domain, run.model_name, run.simulator) == ("retail", "Script", "scripted-user")


def test_the_sender_cannot_overrule_the_files_simulator(owner):
    submission = owner.submit(user_model="a-kinder-script")
    assert submission.runs.get().simulator == "scripted-user"
    assert "The file names the user simulator" in owner.page(submission)


@pytest.mark.parametrize("in_zip", [False, True])
def test_an_official_submission_file_fills_what_is_empty(owner, in_zip):
    members = {"x/submission.json": json.dumps(OFFICIAL).encode(), "x/trajectories/run.json": run_bytes()}
    loose = [as_file(content, name.rpartition("/")[2]) for name, content in members.items()]
    submission = owner.submit(*([as_file(zipped(members), "x.zip")] if in_zip else loose), notes="Mine.")
    assert (submission.model_name, submission.organisation) == ("Scripted Official", "Script Runners")
    assert (submission.links, submission.notes) == ("https://example.org/report", "Mine.")
    assert submission.runs.get().model_name == "Scripted Official"
    assert [(claim.domain, claim.figures) for claim in submission.claims.all()] == [("airline", {"1": "75"})]


def test_an_official_file_alone_or_broken_is_refused(owner):
    alone = owner.browser.post("/submit/", {"file": as_file(OFFICIAL, "submission.json")})
    broken = owner.browser.post("/submit/", {"file": [as_file(), as_file({}, "submission.json")]})
    assert "at least one results file" in alone.text
    assert "model_name" in broken.context["form"].errors["file"][0]
    assert not Submission.objects.exists()


def test_every_real_official_file_fills_a_valid_form(owner, shared):
    paths = sorted((shared / "published" / "submissions").glob("*.json"))
    assert len(paths) == 65
    for path in paths:
        inputs = owner.browser.post("/submit/fill/", {"file": as_file(path.read_bytes())}).json()
        assert inputs["model_name"] == json.loads(path.read_bytes())["model_name"]
        assert owner.browser.post("/submit/", inputs | {"file": as_file(b"")}).status_code == 302


@pytest.mark.parametrize(
    "fields",
    [{"links": "javascript:alert(1)"}, {"airline_pass_1": "101"}, {"domain": "x"}, {"notes": "\0"}, {"file": []}],
)
def test_the_form_names_a_wrong_field(owner, stored, fields):
    response = owner.browser.post("/submit/", {"file": as_file()} | fields)
    assert list(response.context["form"].errors) == list(fields)
    assert (Submission.objects.count(), stored()) == (0, [])


@pytest.mark.parametrize("pack", [gzip.compress, lambda plain: zipped({"run.json.gz": gzip.compress(plain)})])
def test_a_small_archive_that_unpacks_large_moves_to_the_large_queue(owner, monkeypatch, pack):
    sent = []
    monkeypatch.setattr(uploads, "send", lambda task, pk, queue: sent.append(queue))
    monkeypatch.setattr(uploads, "LARGE_BYTES", len(run_bytes()) - 1)
    owner.browser.post("/submit/", {"file": as_file(pack(run_bytes()))})
    upload = Upload.objects.get()
    uploads.announce(upload)
    uploads.verify(upload.pk)
    assert (sent, Run.objects.count()) == (["small-uploads", "large-uploads"], 0)
    uploads.verify(upload.pk)
    assert Run.objects.get().status == "verified"


def test_an_upload_over_the_limit_is_refused_unread(owner, settings):
    settings.TAUBOARD_UPLOAD_MB = 1
    for client, address in [(owner.browser, "/submit/"), (owner.script, "/api/v1/submissions/")]:
        response = client.post(address, {"file": as_file(b" " * 2**20)})
        assert response.status_code == 413
        assert "The limit is 1 MB" in response.text
        assert not response.wsgi_request._read_started


def test_the_quota_is_freed_by_deleting(owner, settings, stored):
    settings.TAUBOARD_QUOTA_MB = 1
    padded = run_bytes().ljust(600_000)
    first = owner.submit(as_file(padded))
    response = owner.browser.post("/submit/", {"file": as_file(padded)})
    assert (response.status_code, "quota of 1 MB" in response.text, stored()) == (429, True, [])
    owner.act(first, "delete")
    assert not Run.objects.exists()
    assert owner.submit(as_file(padded)).state == "done"


def test_the_rate_limit_counts_files_and_outlasts_their_deletion(owner, settings):
    settings.TAUBOARD_UPLOADS_PER_HOUR = 2
    owner.act(owner.submit(as_file(b""), as_file(b"")), "delete")
    response = owner.script.post("/api/v1/submissions/", {"file": as_file()})
    assert response.status_code == 429
    assert 3500 < int(response["Retry-After"]) <= 3600
    assert Person("other").submit(as_file(b"")).state == "refused"


# Django keeps a request of under 2.5 MB in memory, and spools a larger one as it is read.
@pytest.mark.parametrize("size", [2_000_000, 4_000_000])
@pytest.mark.parametrize("by", ["browser", "script"])
def test_a_full_disk_refuses_the_whole_upload_and_leaves_nothing(owner, stored, size, by):
    client, address = getattr(owner, by), "/submit/" if by == "browser" else "/api/v1/submissions/"
    client.raise_request_exception = False
    with files_limited_to(1_900_000):
        response = client.post(address, {"file": [as_file(), as_file(b" " * size)]})
    assert (response.status_code, "disk is full" in response.text) == (507, True)
    assert (Submission.objects.count(), stored()) == (0, [])
    assert owner.submit().state == "done"


def full_sqlite():
    with sqlite3.connect(":memory:") as database:
        try:
            database.executescript("PRAGMA max_page_count = 1; CREATE TABLE t (x)")
        except sqlite3.OperationalError as error:
            raise OperationalError(*error.args) from error


def full_folder():
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("fail", [full_sqlite, full_folder])
def test_a_disk_that_fills_under_the_worker_ends_the_upload(owner, stored, monkeypatch, fail):
    monkeypatch.setattr(uploads, "create_run", lambda *_: fail())
    upload = owner.submit().uploads.get()
    assert (upload.state, "disk is full" in upload.reason, stored()) == ("failed", True, [])


def test_the_file_of_a_dead_worker_is_taken_over(owner, monkeypatch):
    monkeypatch.setattr(uploads, "send", lambda task, pk, queue: uploads.verify(pk))
    owner.browser.post("/submit/", {"file": as_file()})
    Upload.objects.update(lease="of-the-dead", attempts=1, trials_done=7)
    uploads.sweep()
    assert (Upload.objects.get().state, Run.objects.get().trial_count) == ("done", 20)


def test_a_file_that_keeps_killing_its_worker_ends_as_failed(owner, stored):
    owner.browser.post("/submit/", {"file": as_file()})
    Upload.objects.update(attempts=uploads.MAX_ATTEMPTS)
    work()
    upload = Upload.objects.get()
    assert (upload.state, "cut off" in upload.reason, stored()) == ("failed", True, [])


def test_only_old_files_that_no_upload_needs_are_swept(owner, stored, settings):
    owner.browser.post("/submit/", {"file": as_file()})
    [waiting] = stored()
    for name in ("a" * 32, "b" * 32, "notes.txt"):
        (settings.MEDIA_ROOT / name).touch()
    for name in ("a" * 32, "notes.txt", waiting):
        os.utime(settings.MEDIA_ROOT / name, (0, 0))
    spool.delete_orphans()
    assert stored() == sorted([waiting, "b" * 32, "notes.txt"])
