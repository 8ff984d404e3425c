"""Databases for tests, copied from templates. They are on SQLite, or on the server in TAUBOARD_TEST_POSTGRES."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from importlib.metadata import version

from domains import data
from tests.cache import ROOT, built_once, fingerprint, locked

SERVER = os.environ.get("TAUBOARD_TEST_POSTGRES")
SQLITE_FILE = "tauboard.sqlite3"
#: Files whose tests are of wording, or of what is worked out in Python, and only happen to store a run.
NOT_REPEATED = {
    f"site/test_{name}.py" for name in ("board_lead", "counted_links", "crowded_board", "jobs_2024", "task_set_privacy")
}
#: The templates: empty tables, and the tables as the first `serve` fills them.
MIGRATED, STARTED = "migrated", "started"
_CODE = {
    MIGRATED: "pass",
    STARTED: "from leaderboard.services.site import first_start; first_start.load_built_ins()",
}
# As it is before any test patches it.
_ENVIRONMENT = os.environ | {"DJANGO_SETTINGS_MODULE": "tauboard.settings"}


def copy_to_file(template, path):
    folder = built_once(name_of(template), lambda home: _fill(template, home, ""))
    shutil.copyfile(folder / SQLITE_FILE, path)


def on_server(template, server=SERVER):
    """The name of the template's database on the server, where it is made if it is missing."""
    name = name_of(template)
    source = on_server(MIGRATED, server) if template == STARTED else "template1"
    with locked(f"{name}_{fingerprint(also=server)}"):
        if not execute(f"SELECT FROM pg_database WHERE datname = '{name}'", server):
            execute(f"DROP DATABASE IF EXISTS draft_{name} WITH (FORCE)", server)
            execute(f"CREATE DATABASE draft_{name} TEMPLATE {source}", server)
            with tempfile.TemporaryDirectory() as home:
                _fill(template, home, f"{server}/draft_{name}")
            execute(f"ALTER DATABASE draft_{name} RENAME TO {name}", server)
    return name


def execute(statement, server=SERVER):
    """Runs a statement on the server, and gives its count of rows."""
    import psycopg

    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        return connection.execute(statement).rowcount


def name_of(template):
    if template == MIGRATED:
        return f"{MIGRATED}_{_schema()}"
    at_hand = [source.sha256 for source in data.SOURCES if source.path.exists()]
    return f"{STARTED}_{fingerprint(also=(_schema(), _source(), at_hand))}"


@cache
def _schema():
    libraries = (version("django"), version("django-axes"))
    return fingerprint(
        "leaderboard/migrations/*.py", "leaderboard/text_index.py", "tauboard/settings.py", also=libraries
    )


@cache
def _source():
    return fingerprint("domains/**/*", "harness/**/*", "leaderboard/**/*")


def _fill(template, home, url):
    # Closing the connection moves SQLite's log into the one file that is copied.
    code = f"{_CODE[template]}; from django.db import connection; connection.close()"
    command = [sys.executable, ROOT / "manage.py", "shell", "--verbosity=0", "--command", code]
    environment = _ENVIRONMENT | {"TAUBOARD_HOME": str(home), "DATABASE_URL": url}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
