import os
import resource
import socket
import sys
import time
from argparse import ArgumentParser
from contextlib import closing, suppress
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.db import Error, connection
from django.urls import reverse

from domains import data
from leaderboard import places, queues
from leaderboard.management.base import SiteCommand
from leaderboard.services.jobs.workers import beat_for_web, worker_command
from leaderboard.services.site import first_start
from leaderboard.services.site.supervisor import Supervisor, tied_to_this_process

OPEN_FILES = 8192


class Command(SiteCommand):
    help = "Start the web server and the Celery workers. Ctrl-C stops them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="0 takes any free port (default: 8000)")
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
        parser.add_argument("--no-worker", action="store_true", help="leave the queues to `tauboard worker`")

    def handle(self, *, port: int, host: str, no_worker: bool, **_: Any) -> None:
        data.load(data.WHEEL)
        first_start.load_built_ins()
        queues.prepare_broker()
        _allow_many_open_files()
        listener = _listen(host, port)
        local = _local_address(host, listener)
        commands = [_web_command(listener), *(worker_command(queue) for queue in queues.THREADS if not no_worker)]
        variables = tied_to_this_process() | {"TAUBOARD_LISTENS_AT": local}
        with listener, Supervisor(commands, pass_fds=(listener.fileno(),), variables=variables) as supervisor:
            address = settings.TAUBOARD_URL or local
            self.stdout.write(f"Tauboard is at {address}/ (Ctrl-C stops it)")
            if _is_on_every_address(listener) and not settings.TAUBOARD_URL:
                self.stdout.write("To open it from other machines, set TAUBOARD_URL to the address that they use.")
            if first_start.needs_admin():
                link = address + reverse("setup", args=[first_start.setup_token()])
                self.stdout.write(f"Create the first admin with this one-time link: {link}")
            self.stdout.flush()
            connection.close()
            supervisor.watch(_WebHeartbeat())


class _WebHeartbeat:
    """Says now and then that the site is being served, since hosted runs' clocks go only while it is."""

    def __init__(self) -> None:
        self._due = 0.0

    def __call__(self) -> None:
        if time.monotonic() >= self._due:
            # A missed beat only gives time back.
            with suppress(Error), closing(connection):
                beat_for_web()
            self._due = time.monotonic() + settings.TAUBOARD_LEASE_SECONDS / 5


def _allow_many_open_files() -> None:
    """Each request that waits over MCP holds four, and the usual limit is 1,024, or 256 on macOS."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < soft < OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(OPEN_FILES, hard) if hard > 0 else OPEN_FILES, hard))


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on port {port} of {host} ({error}). Change --port or --host.") from error


def _local_address(host: str, listener: socket.socket) -> str:
    """Where a browser on this machine finds the site."""
    is_ipv6 = listener.family == socket.AF_INET6
    if _is_on_every_address(listener):
        host = "::1" if is_ipv6 else "127.0.0.1"
    return f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}"


def _is_on_every_address(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_unspecified


def _web_command(listener: socket.socket) -> list[str]:
    processes = os.environ.get("WEB_CONCURRENCY") or min(os.cpu_count() or 1, 4)
    return [
        *(sys.executable, "-m", "gunicorn", "tauboard.wsgi", f"--bind=fd://{listener.fileno()}", "--preload"),
        *(f"--workers={processes}", f"--threads={places.WORKING + places.WAITING}"),
        *("--graceful-timeout=2", "--log-level=warning"),
        *("--config=python:tauboard", "--no-control-socket", "--limit-request-line=8190"),
    ]
