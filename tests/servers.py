"""A PostgreSQL, a Redis and an nginx of a test's own, on loopback."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import redis

from tests import databases
from tests.cache import ROOT, built_once, fingerprint
from tests.processes import wait_for

_TEMPLATES = (databases.MIGRATED, databases.STARTED)
_claims = []


def free_port():
    """A port that stays free, even while a test has stopped the server on it.

    It is below those that the system hands out by itself, and other tests pass it over while we hold its UDP twin.
    """
    for port in range(20_000, 30_000):
        with suppress(OSError), ExitStack() as stack:
            stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
            _claims.append(stack.pop_all())
            return port
    raise OSError("No port is free.")


def answers(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


class Postgres:
    """It has a database of each template: at `url` with empty tables, and at `started_url` as `serve` fills them."""

    def __init__(self):
        control = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
        if not control:
            pytest.skip("PostgreSQL is not installed")
        self._control = control
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None

    def __enter__(self):
        self._folder = tempfile.mkdtemp(prefix="tauboard-postgres-")
        if self._user:
            shutil.chown(self._folder, self._user)
        made_from = (databases.name_of(databases.STARTED), self._control, os.geteuid())
        packed = built_once(f"cluster_{fingerprint(also=made_from)}", self._build)
        subprocess.run(["tar", "-xzf", packed / "cluster.tar.gz", "-C", self._folder], check=True)
        self._listen()
        self.url, self.started_url = (f"{self._server}/{template}" for template in _TEMPLATES)
        return self

    def _build(self, folder):
        self._run("initdb", "-o", "--username=tauboard --auth=trust --no-sync --encoding=UTF8 --locale=C")
        self._listen()
        try:
            for template, name in {each: databases.on_server(each, self._server) for each in _TEMPLATES}.items():
                databases.execute(f"ALTER DATABASE {name} RENAME TO {template}", self._server)
        finally:
            self._run("stop")
        subprocess.run(["tar", "-czf", folder / "cluster.tar.gz", "-C", self._folder, "."], check=True)

    def _listen(self):
        self._port = free_port()
        self._server = f"postgres://tauboard@127.0.0.1:{self._port}"
        self.start()

    def __exit__(self, *_):
        self._run("stop", "-m", "immediate", check=False)
        shutil.rmtree(self._folder)

    def start(self):
        # Only the server is ever made to crash, and never the machine, so nothing needs to reach the disk.
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder} -c fsync=off"
        self._run("start", "-l", f"{self._folder}/log", "-o", options)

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
        wait_for(lambda: answers("127.0.0.1", self._port))

    def crash(self):
        self._process.kill()
        self._process.wait()

    def length(self, queue):
        return redis.Redis.from_url(self.url).llen(queue)


class Nginx:
    """Ends TLS in front of `site_port`, with the configuration that the docs give and a certificate of its own."""

    # Not an address that a site would answer to anyway.
    HOST = "127.0.0.2"

    def __init__(self, folder):
        self._program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
        if not self._program:
            pytest.skip("nginx is not installed")
        self._folder, self._port, self.site_port = folder, free_port(), free_port()
        self.url, self.certificate = f"https://{self.HOST}:{self._port}", folder / "certificate.pem"

    def __enter__(self):
        sign = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key.pem -out certificate.pem -subj /CN=test"
        name = f"subjectAltName=IP:{self.HOST}"
        subprocess.run([*sign.split(), "-addext", name], cwd=self._folder, check=True, capture_output=True)
        server = (
            re.search(r"```nginx(.*?)```", (ROOT / "docs" / "deploying.md").read_text(), re.S)[1]
            .replace("443", f"{self.HOST}:{self._port}")
            .replace(":8000", f":{self.site_port}")
            .replace("/etc/tauboard", str(self._folder))
        )
        paths = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        settings = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {paths} {server} }}"
        (self._folder / "nginx.conf").write_text(settings)
        self._process = subprocess.Popen([self._program, "-p", self._folder, "-c", "nginx.conf", "-e", "stderr"])
        wait_for(lambda: answers(self.HOST, self._port))
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
