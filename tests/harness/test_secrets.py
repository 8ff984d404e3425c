import pytest

from harness.results import formats
from harness.results.formats.export import export
from harness.results.secrets import Scrubber
from tests import scripted
from tests.harness.auditing import codes, verify

# Put together here, so that no scanner takes this file for a leak.
KEY = "sk-" + "made0up" * 5
PLAIN = "swordfish-4821"


def in_arguments(arguments):
    return lambda run: run["info"]["agent_info"]["llm_args"].update(arguments)


def in_error(text, field="error"):
    return lambda run: run["simulations"][20].update(info={field: text})


def in_message(**fields):
    def plant(run):
        message = run["simulations"][0]["messages"][1]
        said = f"{fields['content']} {message['content']}" if "content" in fields else message["content"]
        message.update(fields, content=said)

    return plant


@pytest.mark.parametrize(
    ("plant", "secret"),
    [
        (in_arguments({"api_key": PLAIN}), PLAIN),
        (in_arguments({"extra_headers": {"X-Team": PLAIN}}), PLAIN),
        (in_arguments({"extra_body": [{"note": KEY}]}), KEY),
        (in_arguments({"extra_query": {"sig": PLAIN}}), PLAIN),
        (in_arguments({"api_base": "http://gpu-7.corp.example:8000/v1"}), "gpu-7"),
        (in_arguments({"vertex_credentials": f'{{"private_key": "{PLAIN}"}}'}), PLAIN),
        (in_error(f"Incorrect API key provided: {PLAIN}."), PLAIN),
        (in_error(f"headers={{'Authorization': 'Bearer {PLAIN}'}}"), PLAIN),
        (in_error("HTTPConnectionPool(host='gpu-7', port=80): no route"), "gpu-7"),
        (in_error("Cannot connect to host gpu-7:8000 ssl:default"), "gpu-7"),
        (in_error("POST https://gpu-7.example/v1?key=abc failed"), "gpu-7"),
        (in_error("connect 10.1.2.3:443 refused", "error_traceback"), "10.1.2.3"),
        (in_error("Name or service not known: acme-east.openai.azure.com"), "acme-east"),
        (in_error("GET https://docs.acme.example/llm failed"), "acme"),
        (in_error(f"redis://cache:{PLAIN}@queue refused"), PLAIN),
        (in_error(f"Headers([(b'x-api-key', b'{PLAIN}')])"), PLAIN),
        (in_error("Invalid API key 0a1b2c3d-0000-4000-8000-0a1b2c3d4e5f"), "0a1b2c3d"),
        (in_error("arn:aws:bedrock:us-east-1:123456789012:provisioned-model/m is busy"), "123456789012"),
        (in_error("Your address is 2001:db8::17"), "2001:db8"),
        (in_error("-----BEGIN PRIVATE" + " KEY-----\nmade/up+made/up\nmade/up+made/up\n-----END"), "made/up"),
        (in_error("x " * 1994 + KEY), KEY[:10]),
        (in_message(content="Use ya29." + "made0up" * 5), "made0up"),
        (in_message(content=f"Use eyJ{'a' * 30}.eyJ{'made0up' * 99}.abc"), "made0up"),
        (in_message(raw_data={"_hidden_params": {"api_key": PLAIN}}), PLAIN),
        (in_message(raw_data={"message": {"reasoning_content": f"I hold\n{KEY}"}}), KEY),
        (in_message(content=f"My key is {KEY}"), KEY),
    ],
)
def test_a_secret_is_noted_and_not_kept(run, tmp_path, plant, secret):
    plant(run)
    report = verify(run)
    assert (report.status, codes(report)) == ("verified", {"secrets_removed"})
    [results] = formats.read(scripted.write(tmp_path / "run.json", run), keep=True)
    assert secret not in b"".join(export(results)).decode() + repr(report)


def test_a_key_from_the_arguments_is_removed_wherever_else_it_shows(run, tmp_path):
    in_arguments({"api_key": PLAIN})(run)
    in_error(f"{PLAIN} was refused")(run)
    run["simulations"][0]["messages"][1]["content"] = f"Try {PLAIN}."
    [results] = formats.read(scripted.write(tmp_path / "run.json", run))
    assert (results.trials[20].error, results.trials[0].messages[1].content) == (
        "[removed] was refused",
        "Try [removed].",
    )


def test_an_endpoints_host_is_removed_where_it_shows_alone(run, tmp_path):
    in_arguments({"api_base": "https://llm.acme.example/v1"})(run)
    in_error("llm.acme.example is down")(run)
    [results] = formats.read(scripted.write(tmp_path / "run.json", run))
    assert results.trials[20].error == "[removed] is down"


def test_a_key_in_a_transfers_summary_is_removed_and_the_trial_still_replays(tmp_path):
    domain = scripted.registry.get("airline", "2025")
    calls = [("assistant", "transfer_to_human_agents", {"summary": f"Their key is {KEY}"})]
    run = scripted.results(domain, [scripted.simulation(domain, domain.tasks["0"], calls)])
    assert codes(verify(run)) == {"tasks_missing", "secrets_removed"}
    [results] = formats.read(scripted.write(tmp_path / "run.json", run))
    assert results.trials[0].messages[2].calls[0].arguments == {"summary": "Their key is [removed]"}


def test_ordinary_settings_and_talk_are_left_alone(run, tmp_path):
    arguments = {"max_tokens": 4096, "thinking": {"type": "enabled", "budget_tokens": 1024}, "reasoning_effort": "high"}
    in_arguments(arguments)(run)
    in_message(content="A risk-free task-management-system for ASIA, please.")(run)
    assert verify(run).findings == []
    [results] = formats.read(scripted.write(tmp_path / "run.json", run))
    assert results.settings.agent_args == {"temperature": 0.0} | arguments


def test_a_key_is_found_wherever_the_search_parts_a_long_text():
    assert all(Scrubber().finds_in(" " * (2**20 + shift) + KEY) for shift in range(-20, 20))
    assert not Scrubber().finds_in("task-" * 1000)
