"""Backups of a SQLite site, made and restored when things have gone wrong."""

import random
import re
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest

from domains import registry
from leaderboard.services.site.backups import fault_of
from tests.fixtures.make_site import HERE
from tests.processes import Site, wait_for
from tests.provider import Gate, Provider, Solver

FILE = "tauboard.sqlite3"


def query(home, statement):
    with closing(sqlite3.connect(home / FILE)) as database, database:
        return database.execute(statement).fetchall()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A home that holds a site with one account, and its backup."""
    folder = tmp_path_factory.mktemp("original")
    with Site(folder / "home", DATABASE_URL="") as site:
        site.add_user("kept")
        site.run("backup", folder / "site.zip")
    return folder


@pytest.fixture
def copy(original, tmp_path):
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    with Site(tmp_path / "home", from_scratch=True, DATABASE_URL="") as site:
        yield site


def cut_short(file):
    file.write_bytes(file.read_bytes()[:50_000])


def overwritten(file):
    file.write_bytes(b"not a database" * 1000)


def rotted(file):
    """Spoils one table, which opening the file does not read."""
    [(page,)] = query(file.parent, "SELECT rootpage FROM sqlite_master WHERE name = 'leaderboard_trial'")
    [(size,)] = query(file.parent, "PRAGMA page_size")
    with file.open("r+b") as stream:
        stream.seek((page - 1) * size)
        stream.write(b"\xff" * size)


def gone_but_for_its_log(file):
    with closing(sqlite3.connect(file)) as database:
        with database:
            database.execute("UPDATE auth_user SET username = 'stale'")
        log = file.with_name(f"{FILE}-wal").read_bytes()
    file.unlink()
    file.with_name(f"{FILE}-wal").write_bytes(log)


@pytest.mark.parametrize("damage", [cut_short, overwritten, rotted, gone_but_for_its_log])
def test_a_damaged_site_replaces_no_backup_and_is_restored_from_one(copy, tmp_path, damage):
    backup = tmp_path / "site.zip"
    whole = backup.read_bytes()
    damage(copy.home / FILE)
    remains = {path.name: path.read_bytes() for path in copy.home.glob(f"{FILE}*")}

    refused = copy.run("backup", backup, check=False)
    assert (refused.returncode, backup.read_bytes()) == (2, whole), refused.stderr
    assert "is damaged" in refused.stderr or "There is no site" in refused.stderr

    copy.run("restore", backup)
    assert query(copy.home, "SELECT username FROM auth_user") == [("kept",)]
    assert query(copy.home, "PRAGMA integrity_check") == [("ok",)]
    [kept] = copy.home.glob("before-restore-*")
    assert {name: (kept / name).read_bytes() for name in remains} == remains


def test_any_damage_is_a_finding_and_never_an_error(original, tmp_path):
    whole, luck, faults = (original / "home" / FILE).read_bytes(), random.Random(1), set()
    # The file's header, and then the text of its schema.
    places = [*range(100), *(found.start() + 1 for found in re.finditer(b"REFERENCES", whole))]
    for place in places:
        file = tmp_path / str(place)
        file.write_bytes(whole[:place] + bytes([luck.randrange(128, 256)]) + whole[place + 1 :])
        faults.add(fault_of(file))
        file.unlink()
    assert faults >= {"file is not a database", "unsupported file format", "its schema is not text"}


def test_a_backup_of_the_first_release_is_restored_over_a_damaged_site(copy):
    cut_short(copy.home / FILE)
    copy.run("restore", HERE / "site-format-1.zip")
    assert "operator" in copy.shell("print(User.objects.get(), list(Run.objects.all()))")


def test_a_job_that_was_running_comes_back_paused_and_calls_nobody_until_it_is_resumed(copy, tmp_path):
    gate = Gate(Solver(registry.get("airline", "2025").tasks.values()), after=3)
    with Provider(gate) as provider:
        # On a busy machine, a late heartbeat must not look like a dead worker.
        copy.environment |= {"OPENAI_API_BASE": provider.url, "OPENAI_API_KEY": "any", "TAUBOARD_LEASE_SECONDS": "20"}
        copy.start("worker", "--queue=models")
        wait_for(lambda: query(copy.home, "SELECT 1 FROM leaderboard_heartbeat"))
        flags = ["--domain=airline", "--edition=2025", "--num-tasks=2", "--agent-llm=openai/agent"]
        command = copy.start("run_benchmark", *flags, "--user-llm=openai/user")
        wait_for(lambda: len(gate.held) == 2)
        copy.run("backup", tmp_path / "during.zip")
        gate.opened.set()
        assert command.wait(120) == 0, copy.log.read_text()
        calls = len(provider.requests)

        assert "run 1 was running, and is now paused" in copy.run("restore", tmp_path / "during.zip").stdout
        copy.shell("from leaderboard.services.jobs import control; control.sweep('models')")
        assert query(copy.home, "SELECT state, queue FROM leaderboard_job") == [("paused", "models")]
        assert query(copy.home, "SELECT DISTINCT state, lease FROM leaderboard_play") == [("waiting", "")]
        assert len(provider.requests) == calls
        assert "pass^1 100.0%" in copy.run("run_benchmark", "--resume=1").stdout
    assert len(provider.requests) == 2 * calls - 3


WITH_A_FAULT_IN_SCRUBBING = """
from unittest.mock import patch
from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from django.core.management import call_command
from leaderboard.models import Submission, Upload
submission = Submission.objects.create(owner=User.objects.get())
Upload.objects.create(submission=submission, name="run.json", size=7, file=ContentFile(b"hunter2", "sent"))
with patch("leaderboard.services.submissions.scrubbing.of_whole", side_effect=OSError("No space left on device")):
    call_command("backup", {0!r})
    print(Upload.objects.get().state, Upload.objects.get().file.read())
    call_command("restore", {0!r})
"""


def test_an_upload_that_cannot_be_scrubbed_is_named_and_asked_for_again(copy, tmp_path):
    ended = copy.run("shell", "-c", WITH_A_FAULT_IN_SCRUBBING.format(str(tmp_path / "site.zip")))
    assert "waiting b'hunter2'" in ended.stdout
    assert ended.stderr.count("waiting upload run.json") == 2
    with zipfile.ZipFile(tmp_path / "site.zip") as archive:
        assert not [name for name in archive.namelist() if b"hunter2" in archive.read(name)]
    [(state, file, reason)] = query(tmp_path / "home", "SELECT state, file, reason FROM leaderboard_upload")
    assert (state, file, reason.endswith("Please send it again.")) == ("failed", "", True)
