"""A PostgreSQL and a Redis of a test's own, on loopback, that it may stop and start."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
import redis

from tests.processes import wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self):
        control = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
        if not control:
            pytest.skip("PostgreSQL is not installed")
        self._control, self._port = control, free_port()
        self.url = f"postgres://tauboard@127.0.0.1:{self._port}/postgres"

    def __enter__(self):
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        self._folder = tempfile.mkdtemp(prefix="tauboard-postgres-")
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-o", "--username=tauboard --auth=trust --no-sync --encoding=UTF8 --locale=C")
        self.start()
        return self

    def __exit__(self, *_):
        self._run("stop", "-m", "immediate", check=False)
        shutil.rmtree(self._folder)

    def start(self):
        self._run("start", "-l", f"{self._folder}/log", "-o", f"-p {self._port} -h 127.0.0.1 -k {self._folder}")

    def crash(self):
        self._run("stop", "-m", "immediate")

    def _run(self, *arguments, check=True):
        command = [self._control, "-D", self._folder, *arguments]
        subprocess.run(command, user=self._user, cwd="/", check=check, capture_output=True)


class Redis:
    def __init__(self):
        if not shutil.which("redis-server"):
            pytest.skip("redis-server is not installed")
        self._port = free_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()

    def start(self):
        """It saves nothing, so it always starts empty."""
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(self._answers)

    def crash(self):
        self._process.kill()
        self._process.wait()

    def length(self, queue):
        return redis.Redis.from_url(self.url).llen(queue)

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0
