"""A board in the official layout, and a server for it on loopback."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def add_entry(board, name, model, figures, files=None, **fields):
    """Lists the entry in the manifest. `files` gives each domain's name and run; a run of None is not written."""
    submission = {
        "model_name": model,
        "model_organization": "Quill Labs",
        "results": {domain: {"pass_1": figure} for domain, figure in figures.items()},
        "trajectories_available": bool(files),
        "trajectory_files": {domain: file for domain, (file, _) in (files or {}).items()},
    }
    put(board / name / "submission.json", submission | fields)
    for file, run in (files or {}).values():
        if run:
            (put_voice if fields.get("modality") == "voice" else put)(board / name / "trajectories" / file, run)
    list_entries(board, name)


def put_voice(folder, run):
    trials = [trial | {"id": f"trial-{number}"} for number, trial in enumerate(run["simulations"])]
    index = [{"id": trial["id"], "task_id": trial["task_id"], "agent_cost": float("nan")} for trial in trials]
    put(folder / "results.json", {name: run[name] for name in ("info", "tasks")} | {"simulation_index": index})
    for trial in trials:
        put(folder / "simulations" / f"{trial['id']}.json", trial)


def list_entries(board, *names):
    manifest = board / "manifest.json"
    listed = json.loads(manifest.read_text())["submissions"] if manifest.exists() else []
    put(manifest, {"submissions": [*listed, *names]})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, unquote(self.path)
        server.requests.append((self.command, path, self.headers["Range"]))
        file = server.root / path.lstrip("/")
        if file.name in server.redirects:
            return self._answer(302, b"", {"Location": server.redirects[file.name]})
        if not file.is_file():
            return self._answer(403, b"", {})
        content = file.read_bytes()
        tag = f'"{hashlib.sha256(content).hexdigest()}"'
        start = int(self.headers["Range"][6:-1]) if self.headers["If-Range"] == tag else 0
        return self._answer(206 if start else 200, content[start:], {"ETag": tag}, server.cuts.get(file.name))

    def do_HEAD(self):
        self.do_GET()

    def _answer(self, status, body, headers, cut=None):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:cut])

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def downloads(self):
        """The transcripts that were asked for since the last call, each with its range."""
        asked, self.requests = self.requests, []
        return [(path.rpartition("/")[2], part) for verb, path, part in asked if verb == "GET" and "/traj" in path]


@contextmanager
def served(board):
    """Serves the board's parent too. By a file's name, `cuts` ends its answers early and `redirects` moves it."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.root, server.requests, server.cuts, server.redirects = board.parent, [], {}, {}
        server.address = f"http://127.0.0.1:{server.server_port}/{board.name}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
