"""Faults on real processes. Nothing may be lost, doubled or stuck."""

import gzip
import os
import signal
import subprocess

import pytest
import requests

from tests import processes
from tests.processes import Site, wait_for
from tests.system.sender import Sender, is_healthy, uploaded_counts
from tests.system.turnstile import TRIALS

PERFECT, THREE_QUARTERS = ("done", [("verified", 1.0)]), ("done", [("verified", 0.75)])


@pytest.mark.database
def test_a_worker_killed_during_a_verification(site, held_run):
    site.environment |= held_run.variables
    sender = Sender(site.serve("--no-worker"))
    worker = site.start("worker", "--queue=small-uploads")
    submission = sender.send(gzip.compress(held_run.content))
    sender.wait_until_under_way(submission)
    site.kill(worker)
    held_run.release()
    [working_copy] = site.home.glob("*/upload")
    assert uploaded_counts(site) == [0, 0, 0]
    site.start("worker", "--queue=small-uploads")
    assert sender.outcome(submission) == PERFECT
    assert (uploaded_counts(site), working_copy.exists()) == ([1, TRIALS, TRIALS], False)


@pytest.mark.database
def test_redis_restarted_empty(tmp_path, broker, small_run):
    with Site(tmp_path, CELERY_BROKER_URL=broker.url) as site:
        sender = Sender(site.serve("--no-worker"))
        lost = sender.send(small_run)
        assert broker.length("small-uploads") == 1
        broker.crash()
        never_sent = sender.send(small_run.replace(b"scripted-agent", b"scripted-second"))
        broker.start()
        site.start("worker", "--queue=small-uploads")
        assert [sender.outcome(lost), sender.outcome(never_sent)] == [THREE_QUARTERS] * 2

        broker.crash()
        broker.start()
        assert sender.outcome(sender.send(small_run.replace(b"scripted-agent", b"scripted-third"))) == THREE_QUARTERS
        assert uploaded_counts(site) == [3, 60, 60]


def test_the_database_away_for_longer_than_a_lease(tmp_path, postgres, held_run):
    with Site(tmp_path, DATABASE_URL=postgres.started_url, **held_run.variables) as site:
        sender = Sender(site.serve())
        submission = sender.send(gzip.compress(held_run.content))
        sender.wait_until_under_way(submission)
        postgres.crash()
        assert requests.get(f"{site.url}/health/").json()["database"] is False
        wait_for(lambda: site.log.read_text().count("Housekeeping failed") >= 18)
        held_run.release()
        postgres.start()
        wait_for(lambda: is_healthy(site))
        assert sender.outcome(submission) == PERFECT
        assert uploaded_counts(site) == [1, TRIALS, TRIALS]


def test_a_full_disk_during_an_upload(site, small_run, monkeypatch):
    uploads = site.home / "uploads"
    uploads.mkdir()
    on_a_small_disk = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o size=1m disk "$0" && exec "$@"',
    ]
    if subprocess.run(["sh", "-c", '"$@"', "-", *on_a_small_disk, uploads, "true"], capture_output=True).returncode:
        pytest.skip("this system does not let a process mount a small disk for itself")
    with monkeypatch.context() as patch:
        patch.setattr(processes, "MANAGE", [*on_a_small_disk, str(uploads), *processes.MANAGE])
        site.serve()
    sender = Sender(site)
    refused = sender.post(small_run.ljust(2 * 1024**2))
    assert (refused.status_code, sender.get("submissions/")["count"]) == (507, 0)
    # This fits only if the refused file left nothing behind.
    assert sender.outcome(sender.send(small_run.ljust(900 * 1024))) == THREE_QUARTERS


def test_a_large_upload_holds_up_no_small_one(site, small_run, held_run):
    site.environment |= held_run.variables | {"TAUBOARD_LEASE_SECONDS": "60"}
    sender = Sender(site.serve("--no-worker"))
    site.start("worker", "--queue=small-uploads")
    slow_worker = site.start("worker", "--queue=large-uploads")
    large = sender.send(gzip.compress(held_run.content.ljust(65 * 1024**2), 1))
    sender.wait_until_under_way(large)
    assert sender.outcome(sender.send(small_run)) == THREE_QUARTERS
    assert (slow_worker.poll(), sender.file_of(large)["state"]) == (None, "waiting")
    held_run.release()
    assert sender.outcome(large) == PERFECT
    assert site.shell("print(*Upload.objects.values_list('is_large', flat=True))") == "True False"


def test_serve_replaces_a_dead_worker_and_leaves_nothing_on_ctrl_c(site):
    def children():
        found = subprocess.run(["pgrep", "-g", str(site.server.pid), "-f", "celery"], capture_output=True, text=True)
        return set(map(int, found.stdout.split()))

    site.serve()
    wait_for(lambda: is_healthy(site))
    before = children()
    os.kill(min(before), signal.SIGKILL)
    wait_for(lambda: len(children() - before) == 1)
    os.killpg(site.server.pid, signal.SIGINT)
    assert site.server.wait() == 0
    wait_for(lambda: subprocess.run(["pgrep", "-g", str(site.server.pid), "-r", "RSD"]).returncode == 1, 10)
