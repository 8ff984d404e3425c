import gzip
import io
import json
import re
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests

from tests import scripted
from tests.processes import PASSWORD, Site, wait_for
from tests.site.sending import OFFICIAL
from tests.site.test_uploads import zipped
from tests.system.sender import Sender, uploaded_counts


def on_sqlite(home, **environment):
    return Site(home, DATABASE_URL="", **environment)


def unpacked(content):
    """The innermost files of an archive."""
    if not content.startswith(b"PK"):
        return [gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content]
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return [each for name in archive.namelist() for each in unpacked(archive.read(name))]


def test_a_live_site_is_backed_up_and_restored_with_its_files(tmp_path, small_run):
    backup = tmp_path / "site.zip"
    with on_sqlite(tmp_path / "first") as site, on_sqlite(tmp_path / "second") as elsewhere:
        sender = Sender(site.serve("--no-worker"))
        keyed = small_run.replace(b'"temperature"', b'"api_key": "hunter2-hunter2", "temperature"')
        beside = {"submission.json": json.dumps(OFFICIAL), ".env": "KEY=hunter2-hunter2", "cut.json": keyed[:-9]}
        waiting, unreadable = sender.send(zipped({"a.json": keyed} | beside)), sender.send(keyed[:-9])
        site.run("backup", backup)
        assert b"hunter2" in keyed
        assert [b"hunter2" in each for each in unpacked(backup.read_bytes())] == [False] * 4
        assert backup.stat().st_mode & 0o077 == 0
        site.start("worker", "--queue=small-uploads")
        later = sender.send(small_run.replace(b"scripted-agent", b"scripted-later"))
        assert sender.outcome(later)[0] == sender.outcome(waiting)[0] == "done"
        assert sender.outcome(unreadable)[0] == "refused"
        told = [sender.file_of(each) | {"runs": None} for each in (waiting, unreadable)]

        replaced = re.search(r"is in (\S+\.zip)", site.run("restore", backup).stdout)[1]
        assert [each["id"] for each in sender.get("submissions/")["results"]] == [unreadable, waiting]
        assert sender.outcome(waiting) == ("done", [("verified", 0.75)])
        assert sender.get(f"submissions/{waiting}/")["model"] == OFFICIAL["model_name"]
        assert [sender.file_of(each) | {"runs": None} for each in (waiting, unreadable)] == told
        assert uploaded_counts(site) == [1, 20, 20]

        elsewhere.run("restore", replaced)
        assert uploaded_counts(elsewhere) == [2, 40, 40]
        assert (elsewhere.home / "secret_key").read_text() == (site.home / "secret_key").read_text()


def test_a_damaged_backup_changes_nothing(tmp_path):
    with on_sqlite(tmp_path / "home") as site:
        site.add_user("kept")
        site.run("backup", tmp_path / "whole.zip")
        (tmp_path / "cut.zip").write_bytes((tmp_path / "whole.zip").read_bytes()[:-500])
        with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
            archive.writestr("tauboard.sqlite3", "not a database")
        for name in ("cut.zip", "other.zip"):
            done = site.run("restore", tmp_path / name, check=False)
            assert (done.returncode, "Nothing was changed" in done.stderr) == (2, True)
        assert site.shell("print(User.objects.get().username)") == "kept"


def test_reverify_reports_what_moved_and_keeps_addresses_and_labels(site, tmp_path):
    site.run("import_results", scripted.write(tmp_path / "run.json", scripted.whole_run()))
    summary = "run = Run.objects.get(); print(run.pass_k, run.simulator, list(run.trials.values_list('pk', 'reward')))"
    site.shell("Run.objects.update(simulator='corrected')")
    right = site.shell(summary)
    assert "1 run verified again; 0 moved" in site.run("reverify").stdout
    # As an earlier grader might have left it.
    site.shell("Run.objects.update(pass_k={'1': 0.95}); Trial.objects.filter(position=0).update(reward=0)")
    report = site.run("reverify", "--dry-run").stdout
    assert "pass^1: 0.95 → 1.0" in report
    assert "trial 0: reward: 0.0 → 1.0" in report
    assert site.shell(summary) != right
    site.run("reverify")
    assert site.shell(summary) == right


def test_import_takes_a_url_and_export_gives_it_back(site, tmp_path, small_run):
    (tmp_path / "run.json").write_bytes(small_run)
    with serving(tmp_path) as address:
        assert "verified, pass^1 75.0% (run.json)" in site.run("import_results", f"{address}/run.json?sig=abc").stdout
        assert "cannot be downloaded" in site.run("import_results", f"{address}/absent.json", check=False).stderr
    assert "already stored" in site.run("import_results", tmp_path / "run.json").stdout
    site.run("export_results", 1, tmp_path / "out.json.gz")
    report = json.loads(site.run("verify", "--json", tmp_path / "out.json.gz").stdout)
    assert (report["status"], report["pass_k"]) == ("verified", {"1": 0.75})


@pytest.fixture
def new_site(tmp_path):
    with Site(tmp_path, from_scratch=True) as site:
        yield site


@pytest.mark.database
def test_the_link_to_the_first_admin_works_once(new_site):
    site = new_site.serve("--no-worker")
    link = wait_for(lambda: re.search(r"http\S+/setup/\S+", site.log.read_text()))[0]
    session = requests.Session()
    assert session.get(link[:-3] + "xx/").status_code == 404
    session.get(link)
    fields = {"username": "first", "password1": PASSWORD, "password2": PASSWORD}
    session.post(link, fields | {"csrfmiddlewaretoken": session.cookies["csrftoken"]})
    assert session.get(f"{site.url}/admin/", allow_redirects=False).status_code == 200
    assert requests.get(link).status_code == 404


def test_logs_hold_no_secrets(tmp_path):
    with Site(tmp_path, SOME_API_KEY="swordfish-4821") as site:
        error = "Exception('swordfish-4821 at redis://me:hunter2@cache/0, /setup/abc.def/')"
        log = site.run(
            "shell", "-c", f"import logging; logging.getLogger('any').error('Failed', exc_info={error})"
        ).stderr
    assert "[removed] at redis://[removed]@cache/0, /setup/[removed]" in log


@contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
