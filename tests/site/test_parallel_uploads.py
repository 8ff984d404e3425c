"""Limits and duplicates under parallel requests, on two real web processes and a real worker."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.processes import Site, wait_for
from tests.site.sending import run_bytes
from tests.system.sender import Sender

pytestmark = pytest.mark.database


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    limits = {"TAUBOARD_UPLOADS_PER_HOUR": "20", "TAUBOARD_QUOTA_MB": "8"}
    with Site(tmp_path_factory.mktemp("home"), WEB_CONCURRENCY="2", **limits) as site:
        yield site.serve_uploads()


def send_at_once(site, name, contents):
    headers = Sender(site, name).headers
    address = f"{site.url}/api/v1/submissions/"

    def send(content):
        return requests.post(address, files={"file": ("run.json", content)}, headers=headers).status_code

    def finished():
        found = requests.get(address, headers=headers).json()["results"]
        return all(each["state"] != "waiting" for each in found) and found

    with ThreadPoolExecutor(len(contents)) as pool:
        statuses = Counter(pool.map(send, contents))
    return statuses, wait_for(finished)


def test_twenty_at_once_pass_and_the_identical_are_one_run(served):
    statuses, submissions = send_at_once(served, "eager", [run_bytes(f"scripted-{n % 2}") for n in range(24)])
    assert statuses == {201: 20, 429: 4}
    runs = {(run["id"], run["model"], run["status"]) for each in submissions for run in each["runs"]}
    assert sorted(run[1:] for run in runs) == [("scripted-0", "verified"), ("scripted-1", "verified")]
    assert {each["state"] for each in submissions} == {"done"}
    wait_for(lambda: not list((served.home / "uploads").iterdir()))


def test_the_quota_holds(served):
    statuses, _ = send_at_once(served, "hoarder", [run_bytes().ljust(2 * 1024**2)] * 10)
    assert statuses == {201: 4, 429: 6}
