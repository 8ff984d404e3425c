"""A script's uploads, over HTTP to the real server and worker."""

import json
from concurrent.futures import ThreadPoolExecutor

import requests

from tests.processes import Site, wait_for
from tests.system.sender import Sender

VERIFIED = ("done", [("verified", 0.75)])


def test_a_script_uploads_within_its_limits(tmp_path, small_run):
    with Site(tmp_path, TAUBOARD_QUOTA_MB="1", TAUBOARD_UPLOAD_MB="2", TAUBOARD_UPLOADS_PER_HOUR="3") as site:
        sender = Sender(site.serve_uploads())

        def call(method, path, **options):
            return requests.request(method, f"{site.url}/api/v1/submissions/{path}", headers=sender.headers, **options)

        assert requests.post(f"{site.url}/api/v1/submissions/", files={"file": b"{}"}).status_code == 401
        assert sender.post(b" " * (2 * 2**20 + 1)).status_code == 413

        # Any one of these fits the quota, and no two do.
        with ThreadPoolExecutor(4) as pool:
            first, *others = sorted(pool.map(sender.post, [small_run.ljust(600_000)] * 4), key=lambda r: r.status_code)
        assert [each.status_code for each in (first, *others)] == [201, 429, 429, 429]
        assert "quota of 1 MB" in others[0].json()["detail"]
        pk = first.json()["id"]
        assert sender.outcome(pk) == VERIFIED

        emptied = call("DELETE", f"{pk}/files/{sender.file_of(pk)['id']}/").json()
        assert (emptied["files"], emptied["runs"]) == ([], [])
        trials = json.dumps(json.loads(small_run)["simulations"]).encode().ljust(600_000)
        assert call("PATCH", f"{pk}/", files={"file": ("trials.json", trials)}).status_code == 200
        assert sender.outcome(pk) == ("refused", [])
        assert call("PATCH", f"{pk}/", json={"domain": "airline"}).status_code == 200
        assert sender.outcome(pk) == ("done", [("nonstandard", 0.75)])
        [run] = sender.file_of(pk)["runs"]
        assert call("DELETE", f"{pk}/runs/{run}/").json()["files"] == []

        assert sender.outcome(sender.send(small_run)) == VERIFIED
        late = sender.post(b"{}")
        assert (late.status_code, "3 files an hour" in late.json()["detail"]) == (429, True)
        assert 0 < int(late.headers["Retry-After"]) <= 3600
        wait_for(lambda: not [path for path in (tmp_path / "uploads").rglob("*") if path.is_file()])
        assert "Traceback" not in site.log.read_text()
