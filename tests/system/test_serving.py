"""`serve` as an operator meets it: its addresses, its health and its end."""

import re
import socket
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from django.core.exceptions import ImproperlyConfigured

from tauboard.address import public_address
from tests.processes import Site, wait_for
from tests.servers import free_port
from tests.system.sender import is_healthy


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("host", ["0.0.0.0", "127.0.0.2"])
def test_the_printed_link_opens_and_health_answers_to_any_name(site, host):
    site.serve("--no-worker", f"--host={host}")
    link = wait_for(lambda: re.search(r"http://127\S+/setup/\S+", site.log.read_text()))[0]
    assert requests.get(link).status_code == 200
    by_address = {"Host": "192.0.2.7:8000"}
    assert requests.get(f"{site.url}/health/", headers=by_address).json()["database"] is True
    assert requests.get(link, headers=by_address).status_code == 400


def test_a_damaged_broker_is_replaced_and_a_killed_serve_takes_its_children_with_it(site):
    (site.home / "broker.sqlite3").write_bytes(b"not a database" * 1000)
    site.serve(f"--port={free_port()}")
    wait_for(lambda: is_healthy(site))
    children = psutil.Process(site.server.pid).children(recursive=True)
    assert len(children) >= 5
    site.server.kill()
    wait_for(lambda: not any(map(is_alive, children)), 30)
    socket.create_server(("127.0.0.1", urlsplit(site.url).port)).close()


@pytest.mark.parametrize(
    "text",
    ["https://example.org/tau", "example.org", "ftp://example.org", "https://", "http://a.org?x", "http://me:pw@a.org"],
)
def test_a_public_address_that_would_not_open_is_refused(text):
    with pytest.raises(ImproperlyConfigured, match="TAUBOARD_URL"):
        public_address(text)


def test_a_public_address_is_read_as_a_browser_writes_it():
    given = ["", " HTTPS://Tau.Example.org/ ", "http://[::1]:8000"]
    assert list(map(public_address, given)) == ["", "https://tau.example.org", "http://[::1]:8000"]


def test_serve_refuses_an_address_with_a_path_in_one_line(tmp_path):
    site = Site(tmp_path, from_scratch=True, DATABASE_URL="", TAUBOARD_URL="https://example.org/tau")
    done = site.run("serve", "--port=0", check=False)
    assert (done.returncode, done.stderr.count("\n"), "under a path" in done.stderr) == (2, 1, True)
