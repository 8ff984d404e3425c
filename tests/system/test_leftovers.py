"""A file as it was sent may hold keys, so a process that is killed must not leave one on the disk for good."""

import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from leaderboard.services.site.scratch import delete_abandoned, scratch_folder
from tests.processes import Site, wait_for
from tests.system.sender import Sender

SECRET = b"a key that its sender forgot "


@pytest.fixture
def site(tmp_path):
    (tmp_path / "temp").mkdir()
    with Site(tmp_path / "home", TMPDIR=str(tmp_path / "temp")) as site:
        yield site


def holding_the_secret(folder):
    return [path for path in folder.rglob("*") if path.is_file() and SECRET in path.read_bytes()]


def is_writing_to(process, folder):
    """Whether a process or its children have much written to an open file in a folder, with a name or without."""
    for each in psutil.Process(process.pid).children(recursive=True):
        for link in Path(f"/proc/{each.pid}/fd").glob("*"):
            with suppress(OSError):
                if link.readlink().parent == folder and link.stat().st_size > 2**20:
                    return True
    return False


def test_a_web_process_killed_while_it_receives_a_file(site, tmp_path):
    sender = Sender(site.serve("--no-worker"))
    head = (
        f"POST /api/v1/submissions/ HTTP/1.1\r\nHost: localhost\r\nAuthorization: {sender.headers['Authorization']}\r\n"
        "Content-Type: multipart/form-data; boundary=cut\r\nContent-Length: 9000000\r\n\r\n"
        '--cut\r\nContent-Disposition: form-data; name="file"; filename="run.json"\r\n\r\n'
    )
    with socket.create_connection(("127.0.0.1", urlsplit(site.url).port)) as connection:
        connection.sendall(head.encode() + SECRET * 100_000)
        wait_for(lambda: is_writing_to(site.server, tmp_path / "temp"))
        site.kill(site.server)
    assert holding_the_secret(tmp_path) == []


def test_an_import_killed_while_it_downloads(site, tmp_path):
    finished = threading.Event()

    class Stalling(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(SECRET * 100_000)
            finished.wait(90)

    with HTTPServer(("127.0.0.1", 0), Stalling) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        command = site.start("import_results", f"http://127.0.0.1:{server.server_port}/run.json")
        wait_for(lambda: holding_the_secret(tmp_path))
        site.kill(command)
        finished.set()
    site.run("reverify")
    assert holding_the_secret(tmp_path) == []


def test_a_folder_in_use_is_not_taken_for_an_abandoned_one(tmp_path):
    with scratch_folder(tmp_path) as folder:
        (folder / "upload").write_bytes(SECRET)
        delete_abandoned(tmp_path)
        assert holding_the_secret(tmp_path) == [folder / "upload"]
    assert list(tmp_path.iterdir()) == []
