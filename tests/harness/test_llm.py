"""LiteLLM against a real server that misbehaves."""

import socket
from functools import partial

import pytest

from harness.live import llm
from harness.live.calls import CallError, FatalError, Request, TransientError
from harness.live.prices import Price, list_price
from harness.live.retries import call_patiently
from harness.live.specs import ModelSpec
from tests.provider import CALL_COST, Failure, Gate, Provider, Wire, says

HELLO = Request([{"role": "user", "content": "Hello"}])
KEY = "a-private-value"


@pytest.fixture(scope="module")
def server():
    with Provider(None) as provider:
        yield provider


@pytest.fixture
def ask(server, monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    server.requests.clear()
    server.keys.clear()
    waits = []

    def ask(*answers, request=HELLO, **fields):
        script = iter(answers)
        server.answer = lambda _: next(script)
        spec = ModelSpec(**{"name": "openai/agent", "base_url": server.url, "key_variable": "TEST_KEY"} | fields)
        return call_patiently(partial(llm.complete, spec), request, waits.append, spec.retries)

    ask.waits = waits
    return ask


def test_a_call_is_retried_with_backoff_and_retry_after(ask, server):
    reply = ask(Failure(500), Failure(503), Failure(429, headers=[("Retry-After", "7")]), Failure(502), says("Hi"))
    assert (reply.content, len(server.requests)) == ("Hi", 5)
    assert ask.waits[0] <= 0.25 <= ask.waits[1] <= 0.5
    assert 7.5 <= ask.waits[2] <= 8
    assert 1 <= ask.waits[3] <= 2


def test_retries_come_to_an_end(ask, server):
    with pytest.raises(CallError, match="tried 3 times"):
        ask(*[Failure(500)] * 3, retries=2)
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("failure", "kind", "words"),
    [
        (Failure(401, f"Not a key: {KEY}"), FatalError, "key for openai/agent is missing or was refused"),
        (Failure(404, "No such thing"), FatalError, "model openai/agent is unknown"),
        (Failure(429, "insufficient_quota"), FatalError, "out of credit"),
        (Failure(400, "Bad tools"), CallError, "refused the call"),
    ],
)
def test_what_cannot_succeed_is_not_retried(ask, server, failure, kind, words):
    with pytest.raises(CallError, match=words) as raised:
        ask(failure)
    assert (raised.type, len(server.requests)) == (kind, 1)
    assert KEY not in str(raised.value)


def test_an_overflow_is_a_lost_reply_and_is_not_retried(ask, server):
    reply = ask(Failure(400, "This model's maximum context length is 8192 tokens"))
    assert (reply.fault, len(server.requests)) == ("overflow", 1)
    assert "8192" in reply.error


def test_a_model_with_no_provider_and_a_missing_key_are_fatal(ask, server, monkeypatch):
    with pytest.raises(FatalError, match="model nonesuch is unknown"):
        ask(name="nonesuch", base_url="")
    with pytest.raises(FatalError, match="ABSENT_KEY is not set"):
        ask(key_variable="ABSENT_KEY")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_BASE", server.url)
    with pytest.raises(FatalError, match="missing or was refused"):
        ask(key_variable="", base_url="")
    assert server.requests == []


def test_a_time_out_and_a_server_that_is_down_are_transient():
    # A server of its own, since the call may arrive there when another test has begun.
    gate = Gate(lambda _: says("Late"), after=0)
    with Provider(gate) as server, pytest.raises(TransientError):
        llm.complete(ModelSpec(name="openai/x", base_url=server.url, keyless=True, arguments={"timeout": 0.05}), HELLO)
    gate.opened.set()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        with pytest.raises(TransientError) as raised:
            llm.complete(ModelSpec(name="openai/x", base_url=address, keyless=True), HELLO)
    assert "127.0.0.1" not in str(raised.value)


def test_an_endpoint_with_no_key_is_not_sent_the_providers(ask, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-real-one")
    ask(says("Hi"), key_variable="", keyless=True)
    assert server.keys == {"none"}


def test_cost_comes_from_a_given_price_or_the_list_and_is_otherwise_unknown(ask):
    assert ask(says("Hi")).cost is None
    assert ask(says("Hi"), own_price=Price(0, 0)).cost == 0
    reply = ask(says("Hi"), own_price=Price(1e-6, 2e-6))
    assert (reply.cost, reply.prompt_tokens, reply.completion_tokens) == (pytest.approx(CALL_COST), 1000, 50)
    assert reply.seconds > 0
    assert ask(says("Hi"), name="openai/gpt-4o").cost == pytest.approx(list_price("openai/gpt-4o").of(1000, 50))
    assert list_price("hosted_vllm/gpt-4o") is None


def test_litellm_goes_on_pricing_one_model_when_it_has_given_up_on_another(ask):
    assert {ask(says("Hi"), name="deepseek/unlisted").cost for _ in range(22)} == {None}
    usage = {"prompt_tokens": 1000, "completion_tokens": 0, "prompt_tokens_details": {"cached_tokens": 1000}}
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Hi"}}
    cached = Wire(200, {"id": "reply", "model": "gpt-4o", "choices": [choice], "usage": usage})
    [cost] = {ask(cached, name="openai/gpt-4o").cost for _ in range(22)}
    assert 0 < cost < list_price("openai/gpt-4o").of(1000, 0)


def test_reasoning_is_kept_for_its_model(ask):
    reply = ask(says("Hi") | {"reasoning_content": "Hmm."})
    assert (reply.reasoning, reply.private) == ("Hmm.", {"reasoning_content": "Hmm."})
