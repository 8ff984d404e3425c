"""Each provider's own replies and errors, from a local server that speaks its wire format."""

import sys
import threading

import pytest

from harness.live import llm
from harness.live.calls import CallError, FatalError, Request
from harness.live.plan import RunPlan
from harness.live.specs import ModelSpec
from harness.live.trial import LiveModels, play_trial
from tests.provider import Provider, Wire, calls, says

HELLO = Request([{"role": "user", "content": "Hello"}])
GEMINI, CLAUDE, ROUTED = "gemini/gemini-2.5-flash", "anthropic/claude-sonnet-4-5", "openrouter/google/gemini-3-pro"
DETAILS = [{"type": "reasoning.encrypted", "data": "c2lnbmVk", "format": "google-gemini-v1", "index": 0}]
NO_ROOM = [
    "'max_tokens' or 'max_completion_tokens' is too large: 8000. This model's maximum context length is 8192 tokens "
    "and your request has 500 input tokens (8000 > 8192 - 500).",
    "This model's maximum context length is 8192 tokens. However, you requested 8500 tokens (500 in the messages, "
    "8000 in the completion).",
    "This model's maximum context length is 8192 tokens. However, you requested 8000 output tokens and your prompt "
    "contains at least 193 input tokens.",
]


def error(status, message, **fields):
    return Wire(status, {"error": {"code": status, "message": message} | fields})


def gemini(finish, *parts):
    candidate = {"index": 0, "finishReason": finish} | ({"content": {"role": "model", "parts": parts}} if parts else {})
    return Wire(200, {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 7, "totalTokenCount": 7}})


def claude(stop, *blocks):
    usage = {"input_tokens": 7, "output_tokens": 1}
    message = {"id": "msg", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "usage": usage}
    return Wire(200, message | {"content": blocks, "stop_reason": stop})


def routed(native):
    choice = {"index": 0, "message": {"role": "assistant", "content": ""}, "finish_reason": "error"}
    return Wire(200, {"id": "gen", "model": "m", "choices": [choice | {"native_finish_reason": native}]})


@pytest.fixture(scope="module")
def shared_server():
    with Provider(None) as provider:
        yield provider


@pytest.fixture
def server(shared_server):
    shared_server.requests.clear()
    return shared_server


@pytest.fixture
def ask(server):
    def ask(name, *answers, **fields):
        script = iter(answers)
        server.answer = lambda _: next(script)
        spec = ModelSpec(**{"name": name, "base_url": server.url, "keyless": True} | fields)
        return LiveModels({"agent": spec}, ask.waits.append).ask("agent", lambda: HELLO)

    ask.waits = []
    return ask


def second_request(server, name, first, last, **options):
    """What the agent's provider is sent after the agent's first reply."""
    script = iter([says("Hello"), first, last, says("###STOP###")])
    server.answer = lambda _: next(script)
    names = {"agent": name, "user": "openai/user"}
    specs = {role: ModelSpec(name=each, base_url=server.url, keyless=True) for role, each in names.items()}
    plan = RunPlan(domain_name="airline", edition="2025", num_tasks=1, **options)
    trajectory = play_trial(plan.settings(specs), plan.expectations()["0"], 0, LiveModels(specs))
    assert (trajectory.ending, trajectory.messages[2].reasoning) == ("user_stop", "Hmm.")
    assert "Hmm." not in str(server.requests[3])
    return server.requests[2]


@pytest.mark.parametrize("send", [True, False])
@pytest.mark.parametrize(
    ("name", "came", "goes"),
    [
        (ROUTED, {"reasoning": "Hmm.", "reasoning_details": DETAILS}, {"reasoning_details": DETAILS}),
        ("cerebras/gpt-oss-120b", {"reasoning": "Hmm."}, {"reasoning": "Hmm."}),
        ("cerebras/qwen-3-32b", {"content": "<think>Hmm.</think>"}, {"reasoning": "Hmm."}),
        ("openai/behind-a-proxy", {"reasoning": "Hmm."}, {"reasoning": "Hmm."}),
        ("hosted_vllm/qwen", {"reasoning_content": "Hmm."}, {"reasoning_content": "Hmm."}),
    ],
)
def test_reasoning_goes_back_as_its_provider_takes_it_or_not_at_all(server, name, came, goes, send):
    sent = second_request(server, name, calls("list_all_airports", {}) | came, says("Done."), send_reasoning=send)
    assert {key: value for key, value in sent["messages"][3].items() if "reason" in key} == (goes if send else {})


@pytest.mark.parametrize("send", [True, False])
def test_claudes_signed_thinking_goes_back(server, send):
    thinking = {"type": "thinking", "thinking": "Hmm.", "signature": "c2lnbmVk"}
    first = claude("tool_use", thinking, {"type": "tool_use", "id": "t1", "name": "list_all_airports", "input": {}})
    last = claude("end_turn", {"type": "text", "text": "Done."})
    sent = second_request(server, CLAUDE, first, last, send_reasoning=send)
    assert (thinking in sent["messages"][-2]["content"]) == send


def test_gemini_is_waited_for_as_long_as_it_says(ask):
    info = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "57s"}]
    busy = error(429, "You exceeded your current quota, please check your plan and billing details.", details=info)
    assert ask(GEMINI, busy, gemini("STOP", {"text": "Hi"})).content == "Hi"
    assert 57 <= ask.waits[0] <= 58


@pytest.mark.parametrize(
    ("name", "answer", "fault"),
    [
        (GEMINI, gemini("MALFORMED_FUNCTION_CALL"), "malformed"),
        (GEMINI, gemini("SAFETY"), "filtered"),
        (GEMINI, Wire(200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}, "usageMetadata": {}}), "filtered"),
        (GEMINI, gemini("MAX_TOKENS", {"text": "I wou"}), "cut_off"),
        (CLAUDE, claude("refusal"), "filtered"),
        (CLAUDE, error(400, "prompt is too long: 200001 tokens > 200000 maximum"), "overflow"),
        (ROUTED, routed("MALFORMED_FUNCTION_CALL"), "malformed"),
        (ROUTED, error(403, 'm requires moderation on OpenAI. Your input was flagged for "harassment"'), "filtered"),
        (ROUTED, error(403, "The provider declined.", metadata={"error_type": "refusal"}), "filtered"),
        (ROUTED, error(403, "Blocked.", metadata={"error_type": "content_policy_violation"}), "filtered"),
        (ROUTED, error(403, "Forbidden", metadata={"reasons": ["violence"], "flagged_input": "Hello"}), "filtered"),
        (ROUTED, error(400, "Too long.", metadata={"error_type": "context_length_exceeded"}), "overflow"),
        ("openai/o3", error(400, "We have limited access to this content.", code="invalid_prompt"), "filtered"),
        ("openai/m", says(None) | {"finish_reason": "content_filter"}, "filtered"),
        ("openai/m", says(None) | {"finish_reason": "sensitive"}, "filtered"),
        ("groq/m", error(400, "Failed to call a function.", code="tool_use_failed"), "malformed"),
        ("hosted_vllm/m", error(400, NO_ROOM[1]), "overflow"),
    ],
)
def test_a_lost_reply_says_why_and_is_no_outage(ask, server, name, answer, fault):
    assert (ask(name, answer).fault, len(server.requests)) == (fault, 1)


def test_credit_that_is_only_held_by_other_calls_is_waited_for(ask):
    held = error(402, "Too many requests are in flight.", metadata={"reason": "in_flight_budget_exhausted"})
    assert ask(ROUTED, held, says("Hi")).content == "Hi"


def test_a_provider_that_fails_in_the_middle_of_a_reply_is_asked_again(ask):
    assert ask(ROUTED, routed("error"), says("Hi")).content == "Hi"
    for name, finish in [
        ("openai/m", "error"),
        ("openai/m", "network_error"),
        ("deepseek/deepseek-chat", "insufficient_system_resource"),
    ]:
        assert ask(name, says("H") | {"finish_reason": finish}, says("Hi")).content == "Hi"


def test_a_callers_own_litellm_callback_still_hears_of_each_call(ask, monkeypatch):
    heard = threading.Event()
    monkeypatch.setattr(llm.load(), "success_callback", [lambda *_, **__: heard.set()])
    ask(CLAUDE, claude("end_turn", {"type": "text", "text": "Hi"}))
    assert heard.wait(20)


def test_only_a_model_that_has_never_had_a_price_is_no_longer_looked_up(ask, monkeypatch):
    litellm, searches = llm.load(), []
    search = litellm.response_cost_calculator
    monkeypatch.setattr(litellm, "response_cost_calculator", lambda **call: searches.append(call) or search(**call))
    said = claude("end_turn", {"type": "text", "text": "Hi"})
    unknown = Wire(200, said.body | {"model": "nameless"})
    assert [ask("anthropic/nameless", unknown).cost for _ in range(6)] == [None] * 6
    known = {id(call["litellm_logging_obj"]) for call in searches}
    assert len(known) == 5
    # Replies with no usage say nothing of a price. The list alone would charge cached tokens in full.
    for _ in range(6):
        ask(CLAUDE, Wire(200, said.body | {"usage": {"input_tokens": 0, "output_tokens": 0}}))
    cached = {"input_tokens": 0, "cache_read_input_tokens": 10_000, "output_tokens": 0}
    assert ask(CLAUDE, Wire(200, said.body | {"usage": cached})).cost == pytest.approx(0.003)


@pytest.mark.parametrize(
    ("name", "answer", "kind", "words"),
    [
        (GEMINI, error(400, "Function call is missing\na signature."), CallError, "call. Function call is missing a s"),
        (GEMINI, error(400, "API key not valid. Please pass a valid API key."), FatalError, "refused. API key not"),
        (CLAUDE, error(400, "Your credit balance is too low to access the Anthropic API."), FatalError, "of credit"),
        (ROUTED, error(403, "Key limit exceeded"), FatalError, "Key limit exceeded"),
        (ROUTED, error(400, "Provider returned error", metadata={"raw": '{"message": "Bad"}'}), CallError, "r: Bad$"),
        ("hosted_vllm/m", error(400, NO_ROOM[0]), FatalError, "no room for a reply of max_tokens"),
    ],
)
def test_an_error_is_told_in_the_providers_words_and_not_retried(ask, server, name, answer, kind, words):
    with pytest.raises(CallError, match=words) as raised:
        ask(name, answer)
    assert (isinstance(raised.value, FatalError), len(server.requests)) == (kind is FatalError, 1)


@pytest.mark.parametrize("message", NO_ROOM)
def test_a_limit_that_the_context_has_no_room_for_gives_way_to_the_room_that_is_left(ask, server, message):
    assert ask("hosted_vllm/m", error(400, message), says("Hi"), arguments={"max_tokens": 8000}).content == "Hi"
    assert [each.get("max_tokens") for each in server.requests] == [8000, None]


def test_a_missing_key_or_sdk_stops_the_run_at_once(ask, server, monkeypatch):
    for name in ("GEMINI_API_KEY", "GOOGLE_API_KEY", "PALM_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(FatalError, match="Missing Gemini API key"):
        ask(GEMINI, keyless=False)
    # Also where it is installed, so that nothing looks for Google's credentials.
    for module in ("google", "google.auth", "vertexai"):
        monkeypatch.setitem(sys.modules, module, None)
    for name in ("vertex_ai/gemini-2.5-flash", "vertex_ai/claude-sonnet-4-5"):
        with pytest.raises(FatalError, match=r"pip install 'litellm\[google\]'"):
            ask(name, keyless=False)
    assert (ask.waits, server.requests) == ([], [])
