"""An OpenAI-compatible server in a thread, whose replies come from a function."""

import json
import re
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

PROMPT_TOKENS, COMPLETION_TOKENS = 1000, 50
#: With these prices, a call costs $0.0011.
PRICES = {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6}
CALL_COST = 0.0011


class Failure(NamedTuple):
    status: int
    message: str = "Something went wrong."
    headers: tuple = ()


class Wire(NamedTuple):
    """A response in a provider's own format, sent as it is."""

    status: int
    body: dict


class Post(NamedTuple):
    path: str
    headers: object
    body: bytes


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """A worker that is killed hangs up."""


class Provider:
    """`answer` takes a request, and gives a message, a `Failure` or a `Wire`."""

    def __init__(self, answer, tls=None):
        self.answer, self.posts = answer, []
        self.requests, self.answered, self.keys = [], [], set()
        self.in_flight = self.most_in_flight = 0
        self._lock = threading.Lock()
        provider = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            wbufsize = -1

            def do_POST(self):
                provider.keys.add(self.headers.get("Authorization", "").removeprefix("Bearer "))
                post = Post(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
                provider.posts.append(post)
                status, headers, body = provider._respond(json.loads(post.body))
                content = json.dumps(body, indent=None if status == 200 else 2).encode()
                with suppress(ConnectionError):
                    self.send_response(status)
                    for header in (*headers, ("Content-Type", "application/json"), ("Content-Length", len(content))):
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write(content)

            def log_message(self, *_):
                pass

        self._server = _Server(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def flags(self):
        """What points `run_benchmark` here, at the models `agent` and `user`."""
        arguments = json.dumps({"api_base": self.url, "api_key": "scripted"})
        return [f"--{role}-llm{end}" for role in ("agent", "user") for end in (f"=openai/{role}", f"-args={arguments}")]

    def _respond(self, request):
        with self._lock:
            self.requests.append(request)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        answer = self.answer(request)
        with self._lock:
            self.in_flight -= 1
        if isinstance(answer, Wire):
            return answer.status, (), answer.body
        if isinstance(answer, Failure):
            return answer.status, answer.headers, {"error": {"message": answer.message, "type": "error"}}
        self.answered.append(request)
        message = {"role": "assistant"} | answer
        choice = {"index": 0, "finish_reason": message.pop("finish_reason", "stop"), "message": message}
        usage = {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": COMPLETION_TOKENS}
        usage["total_tokens"] = PROMPT_TOKENS + COMPLETION_TOKENS
        body = {"id": "reply", "object": "chat.completion", "created": 0, "model": request["model"]}
        return 200, (), body | {"choices": [choice], "usage": usage}


class Gate:
    """Holds every call after the first few, until it is opened."""

    def __init__(self, answer, after):
        self._answer, self._left, self.opened, self.held = answer, iter(range(after)), threading.Event(), []

    def __call__(self, request):
        if next(self._left, None) is None and not self.opened.is_set():
            self.held.append(request)
            self.opened.wait(120)
        return self._answer(request)


class Crowd:
    """Holds the calls after the first few until `size` of them wait, so that they overlap on a busy machine too."""

    def __init__(self, answer, size, after=0):
        self._gate, self._lacking, self._lock = Gate(answer, after), size + after, threading.Lock()

    def __call__(self, request):
        with self._lock:
            self._lacking -= 1
            if not self._lacking:
                self._gate.opened.set()
        return self._gate(request)


def says(text):
    return {"content": text}


def calls(name, arguments):
    written = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call = {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": {"name": name, "arguments": written}}
    return {"content": None, "tool_calls": [call]}


class Solver:
    """Plays both sides of these tasks by their expected actions, as the models `agent` and `user`, and is the `judge`.

    It keeps no state: the user names its task, and each side counts its own replies. Tasks must differ in scenario.
    """

    def __init__(self, tasks, *, idle_on=()):
        self.tasks = list(tasks)
        self.idle_on = set(idle_on)

    def __call__(self, request):
        messages = request["messages"]
        if request["model"] == "judge":
            return self.verdicts(request, met=True)
        side = "user" if request["model"] == "user" else "assistant"
        script = [reply for speaker, reply in self._script(self.task_of(request)) if speaker == side]
        return script[sum(message["role"] == "assistant" for message in messages) - (side == "assistant")]

    def task_of(self, request):
        if request["model"] == "user":
            return next(
                task for task in self.tasks if f"\n{task.user_scenario}\n<" in request["messages"][0]["content"]
            )
        return self.tasks[int(re.search(r"case (\d+)", request["messages"][2]["content"])[1])]

    def verdicts(self, request, *, met):
        question = request["messages"][1]["content"]
        asked = next(
            task.judged_assertions
            for task in self.tasks
            if str(task.judged_assertions or None) in question.rpartition("expectedOutcomes")[2]
        )
        results = [{"expectedOutcome": each, "reasoning": "Scripted.", "metExpectation": met} for each in asked]
        return says(json.dumps({"results": results}))

    def _script(self, task):
        yield "user", says(f"This is case {self.tasks.index(task)}.")
        floor = "assistant"
        is_idle = task.id in self.idle_on
        for action in [] if is_idle else task.actions:
            if action.requestor != floor:
                yield floor, says("Over to you.")
                floor = action.requestor
            yield floor, calls(action.name, action.arguments)
        if floor == "user":
            yield "user", says("I have done that.")
        yield "assistant", says("No." if is_idle else " ".join(["All done.", *(task.criteria.communicate_info or [])]))
        yield "user", says("###STOP###")
