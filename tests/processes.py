"""A real Tauboard, in a home and a database of its own."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

from tests import databases
from tests.cache import ROOT, built_once, fingerprint

MANAGE = [sys.executable, str(ROOT / "manage.py")]
DATA = os.environ.get("TAUBOARD_DATA")
PASSWORD = "correct-horse-9-battery"


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return value


def install_hotel(folder):
    """Gives the folder to put on PYTHONPATH."""
    # From a copy, because a build leaves files beside its source.
    source = shutil.copytree(ROOT / "examples" / "hotel", folder / "source")
    install = ["-m", "pip", "install", "--disable-pip-version-check", "--target", folder / "site", source]
    pip = subprocess.run([sys.executable, *install], capture_output=True, text=True)
    assert pip.returncode == 0, pip.stderr
    return folder / "site"


def installed_hotel():
    """As `install_hotel`, but installed only when the example has changed."""
    return built_once(f"hotel_{fingerprint('examples/hotel/**/*', also=sys.version)}", install_hotel) / "site"


class Site:
    """Its database is copied from a template at its first command. With `from_scratch`, that command creates it."""

    def __init__(self, home, *, from_scratch=False, **environment):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.log = self.home / "output.log"
        self.environment = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
        self.environment |= {"DJANGO_SETTINGS_MODULE": "tauboard.settings", "TAUBOARD_HOME": str(home)}
        self.environment |= {"TAUBOARD_LEASE_SECONDS": "4", "WEB_CONCURRENCY": "1"}
        self._processes = []
        self._database = None
        self._wants_template = not from_scratch
        if databases.SERVER and "DATABASE_URL" not in environment:
            self._database = f"site_{uuid.uuid4().hex}"
            self.environment["DATABASE_URL"] = f"{databases.SERVER}/{self._database}"
            if from_scratch:
                databases.execute(f"CREATE DATABASE {self._database}")
        self.environment |= environment

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            self.kill(process)
        if self._database:
            databases.execute(f"DROP DATABASE IF EXISTS {self._database} WITH (FORCE)")

    def run(self, *arguments, check=True):
        done = subprocess.run(self._command(arguments), env=self.environment, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def shell(self, code):
        """What some Python prints, when it is run on this site's database."""
        return self.run("shell", "--verbosity=0", "--command", code).stdout.strip()

    def wait_until(self, condition):
        """Waits for some Python to be true on this site's database. One process does all the asking."""
        self.shell(f"from tests.processes import wait_for; wait_for(lambda: {condition})")

    def start(self, *arguments):
        """A command in the background, in a process group of its own."""
        with self.log.open("a") as log:
            command = self._command(arguments)
            process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log, start_new_session=True)
        self._processes.append(process)
        return process

    def kill(self, process):
        """kill -9, of a command and all that it started."""
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def serve(self, *arguments):
        earlier = len(self.log.read_text()) if self.log.exists() else 0
        self.server = self.start("serve", "--port=0", *arguments)

        def address():
            assert self.server.poll() is None, self.log.read_text()
            return re.search(r"Tauboard is at (\S+)/ ", self.log.read_text()[earlier:])

        self.url = wait_for(address)[1]
        return self

    def serve_uploads(self):
        """As `serve`, but with only the one of its three workers that verifies small files."""
        self.serve("--no-worker").start("worker", "--queue=small-uploads")
        return self

    def load_baselines(self, *, most_tasks):
        """For a site that is used before it is served, where playing all the baselines would take many seconds."""
        self.shell(f"from leaderboard.services.boards import baselines as b; b.MAX_TASKS = {most_tasks}; b.load()")

    def add_user(self, name, *, admin=False):
        create = "create_superuser" if admin else "create_user"
        self.shell(f"User.objects.{create}({name!r}, '{name}@example.org', {PASSWORD!r})")

    def _command(self, arguments):
        if self._wants_template:
            self._wants_template = False
            starts_as_usual = arguments[0] == "serve" and self.environment.get("TAUBOARD_DATA") == DATA
            self._copy(databases.STARTED if starts_as_usual else databases.MIGRATED)
        return [*MANAGE, *map(str, arguments)]

    def _copy(self, template):
        file = self.home / databases.SQLITE_FILE
        if self._database:
            databases.execute(f"CREATE DATABASE {self._database} TEMPLATE {databases.on_server(template)}")
        elif not self.environment.get("DATABASE_URL") and not file.exists():
            databases.copy_to_file(template, file)
