"""A server of one's own is called without LiteLLM, and cannot tell."""

import json
import ssl
import subprocess

import msgspec
import pytest

from domains import registry
from domains.schemas import tool_schemas
from harness.live import answers, direct, llm
from harness.live.calls import CallError, Request, TransientError
from harness.live.specs import ModelSpec
from tests.provider import Failure, Provider, Wire, calls, says

CALL = {"id": "c", "name": "f", "function": {"name": "f", "arguments": '{"a": "é"}'}, "type": "function"}
MESSAGES = [
    {"role": "system", "content": 'Be "kind" \u2028 ☃\n\x7f'},
    {"role": "user", "content": "Hello"},
    {"role": "assistant", "content": None, "reasoning_content": "Hmm.", "tool_calls": [CALL]},
    {"role": "tool", "content": "", "tool_call_id": "c"},
]
SIDES = [("airline", "assistant"), ("retail", "assistant"), ("telecom", "assistant"), ("telecom", "user")]
TOOLS = [tool for domain, side in SIDES for tool in tool_schemas(registry.get(domain, "2025"), side)]
REQUEST = Request(MESSAGES, TOOLS, "auto", 7)
NAMES = ["openai/org/mine", "hosted_vllm/org/mine"]


@pytest.fixture(scope="module")
def shared_server():
    with Provider(None) as provider:
        yield provider


@pytest.fixture
def server(shared_server):
    shared_server.answer = lambda _: says("Hi")
    shared_server.posts.clear()
    return shared_server


def spec_at(url, name=NAMES[0], **fields):
    return ModelSpec(name=name, base_url=url, **fields)


def both_ways(spec):
    assert direct.route_to(spec)
    assert direct.is_plain(REQUEST)
    outcomes = []
    for call in (lambda: llm.complete(spec, REQUEST), lambda: answers.complete(llm._send, spec, REQUEST)):
        try:
            outcomes.append(msgspec.structs.replace(call(), seconds=None, timestamp=None))
        except CallError as error:
            outcomes.append((type(error), str(error), getattr(error, "retry_after", None)))
    return outcomes


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "arguments",
    [
        {"temperature": 0.0},
        {"top_p": 0.9, "max_tokens": 9, "stop": ["x"], "seed": 1, "presence_penalty": 1, "frequency_penalty": 0.5},
        {"reasoning_effort": "high", "max_completion_tokens": 9, "parallel_tool_calls": False, "timeout": 90},
        {"top_k": 20, "min_p": 0.1, "repetition_penalty": 1.1, "chat_template_kwargs": {"enable_thinking": False}},
        {"extra_body": {"guided": True}, "top_k": 2, "extra_headers": {"X-Team": "a"}},
    ],
)
def test_the_server_is_sent_what_litellm_sends(server, name, arguments):
    both_ways(spec_at(server.url, name, arguments=arguments))
    ours, theirs = server.posts
    assert json.loads(ours.body) == json.loads(theirs.body)
    if name.startswith("openai/"):
        assert ours.body == theirs.body
    assert ours.path == theirs.path
    assert all(ours.headers[each] == theirs.headers[each] for each in ("Authorization", "X-Team", "Content-Type"))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "answer",
    [
        says("<think>Hmm.</think>\nHi"),
        says("<think>Hmm.</think>Hi") | {"reasoning_content": None},
        says("Hi") | {"reasoning": "Hmm."},
        says("Hi") | {"reasoning": "Hmm.", "reasoning_content": "Hmm."},
        says("I wou\ud83d") | {"finish_reason": "length"},
        says(None) | {"finish_reason": "content_filter"},
        says("Hi") | {"tool_calls": []},
        says('{"type": "function", "name": "calculate", "arguments": {"expression": "1"}}'),
        calls("f", "{broken"),
        says(None) | {"tool_calls": [CALL | {"function": {"name": "f", "arguments": {"a": 1}}}]},
        Failure(429, "Slow down.", [("Retry-After", "7")]),
        Failure(400, "The input (9 tokens) is longer than the model's context length (8 tokens)."),
        Failure(400, "Bad tools."),
        Failure(404, "No such thing."),
    ],
)
def test_an_answer_means_what_it_means_through_litellm(server, name, answer):
    server.answer = lambda _: answer
    ours, theirs = both_ways(spec_at(server.url, name))
    assert ours == theirs


@pytest.mark.parametrize("body", [[], {"choices": [{}]}, {"choices": [{"message": {"content": 1}}]}, {"error": "Busy"}])
def test_what_is_no_completion_is_tried_again(server, body):
    server.answer = lambda _: Wire(200, body)
    with pytest.raises(TransientError):
        llm.complete(spec_at(server.url), REQUEST)


@pytest.mark.parametrize(
    "fields",
    [
        {"name": "openai/gpt-4.1"},
        {"name": "openai/my-gpt-5"},
        {"name": "anthropic/mine"},
        {"base_url": "https://eu.api.openai.com/v1", "keyless": True},
        {"arguments": {"thinking": {"type": "enabled"}}},
    ],
)
def test_what_litellm_would_change_is_left_to_it(fields):
    assert direct.route_to(ModelSpec(**{"name": NAMES[0], "base_url": "http://127.0.0.1:1/v1"} | fields)) is None


@pytest.mark.parametrize("name", [*NAMES, "openai/gpt-4.1", "gpt-4.1"])
def test_openais_key_goes_only_to_the_address_that_it_is_set_with(server, monkeypatch, name):
    monkeypatch.setenv("OPENAI_API_KEY", "the-real-one")
    llm.complete(spec_at(server.url, name), REQUEST)
    assert "the-real-one" not in str(server.posts[0].headers)
    monkeypatch.setenv("OPENAI_API_BASE", server.url)
    llm.complete(ModelSpec(name=NAMES[0]), REQUEST)
    assert server.posts[1].headers["Authorization"] == "Bearer the-real-one"


def test_a_redirect_is_not_followed(server):
    moved = Failure(307, headers=[("Location", f"{server.url}/chat/completions")])
    with Provider(lambda _: moved) as first, pytest.raises(CallError, match="redirects"):
        llm.complete(spec_at(first.url), REQUEST)
    assert server.posts == []


def test_a_proxy_is_used_unless_the_address_is_exempt(server, monkeypatch):
    with Provider(lambda _: says("By proxy")) as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1").replace("//", "//me:p%40ss@"))
        assert direct.route_to(spec_at(server.url))
        assert llm.complete(spec_at(server.url), REQUEST).content == "By proxy"
        [post] = proxy.posts
        assert (post.path, post.headers["Proxy-Authorization"]) == (
            f"{server.url}/chat/completions",
            "Basic bWU6cEBzcw==",
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert llm.complete(spec_at(server.url), REQUEST).content == "Hi"


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_VERIFY"])
def test_a_certificate_is_checked_against_the_ca_that_is_set(tmp_path, monkeypatch, variable):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Provider(lambda _: says("Hi"), tls=context) as server:
        with pytest.raises(TransientError, match="SSL_CERT_FILE"):
            llm.complete(spec_at(server.url), REQUEST)
        assert server.posts == []
        monkeypatch.setenv(variable, str(certificate))
        assert llm.complete(spec_at(server.url), REQUEST).content == "Hi"
