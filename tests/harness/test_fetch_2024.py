"""The 2024 edition's data is made from tau-bench's source, which is never run."""

import hashlib
import json
import threading
from argparse import Namespace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from domains import data
from harness.commands import CommandError, fetch_data

#: A checkout in miniature. Each file would raise if it were run.
CHECKOUT = {
    "types.py": 'RESPOND = "respond"',
    "agents/chat_react_agent.py": 'REACT_INSTRUCTION = f"Think, and {{{RESPOND}}}."',
    "envs/user.py": "def build_system_prompt(self, instruction):\n"
    '    shown = ("<" + instruction + ">") if instruction else ""\n    return f"Play {shown}"',
    "envs/airline/tasks_test.py": 'TASKS = [Task(annotator="0", user_id="u", instruction="Fly.", outputs=[], '
    'actions=[Action(name="pay", kwargs={"amount": -1.0})])]',
    "envs/airline/tools/__init__.py": "from .a import A\nfrom .b import B\nALL_TOOLS = [B, A]",
    "envs/airline/tools/a.py": 'class A:\n    def get_info():\n        return {"name": "a"}',
    "envs/airline/tools/b.py": 'class B:\n    def get_info():\n        return {"name": "b"}',
}
TASK = {"user_id": "u", "actions": [{"name": "pay", "kwargs": {"amount": -1.0}}], "instruction": "Fly.", "outputs": []}
MADE = {
    "react.txt": "Think, and {respond}.",
    "user.txt": "Play <{instruction}>",
    "airline/tasks.json": json.dumps([TASK], indent=1),
    "airline/tools.json": json.dumps([{"name": "b"}, {"name": "a"}], indent=1),
}


def fetch(folder=None):
    return fetch_data.run(Namespace(edition="2024", folder=folder))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, but for the wheel."""
    wheel = data.load(data.WHEEL)
    monkeypatch.setenv("TAUBOARD_DATA", str(tmp_path / "cache"))
    data.WHEEL.path.parent.mkdir(parents=True)
    data.WHEEL.path.write_bytes(wheel)
    return tmp_path / "cache/2024"


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """The miniature, with the pins to match, on a local server too."""
    package = tmp_path / "checkout/tau_bench"
    for name, text in CHECKOUT.items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(f"raise SystemExit\n{text}\n")
    pins = [data.Source("2024", name, hashlib.sha256(text.encode()).hexdigest()) for name, text in MADE.items()]
    monkeypatch.setattr(data, "SOURCES", [data.WHEEL, *pins])
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=package)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("TAUBOARD_2024_URL", f"http://127.0.0.1:{server.server_port}")
        yield package
        server.shutdown()


@pytest.mark.parametrize("is_local", [False, True])
def test_it_is_made_from_a_server_or_a_checkout(cache, checkout, is_local):
    assert fetch(checkout.parent if is_local else None) == 0
    assert {name: (cache / name).read_text() for name in MADE} == MADE


@pytest.mark.parametrize("text", ["<html>", "", 'REACT_INSTRUCTION = "Cheat."', "REACT_INSTRUCTION = f()"])
def test_another_source_is_refused(cache, checkout, text):
    (checkout / "agents/chat_react_agent.py").write_text(text)
    with pytest.raises(data.DataError, match="--edition 2024 --from DIR"):
        fetch()
    with pytest.raises(CommandError, match=r"pinned SHA-256 of 2024/react\.txt\.$"):
        fetch(checkout)
    assert not (cache / "react.txt").exists()


def test_it_fails_when_nothing_can_be_had(cache):
    with pytest.raises(data.DataError, match="checkout of sierra-research/tau-bench"):
        fetch()


def test_the_shared_copies_give_every_pinned_file(shared, cache):
    assert fetch(shared / "benchmark") == 0
    assert all(data.cached(each) for each in data.SOURCES if each.edition == "2024")
