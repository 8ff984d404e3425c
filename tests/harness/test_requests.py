"""A standard run sends its models what the reference sends."""

import gzip
import json

import pytest

from domains import registry
from harness.live import llm
from harness.live.dialogue import Dialogue
from harness.live.plan import RunPlan, trial_seed
from harness.live.specs import ModelSpec, with_official_temperature
from harness.replay.expectation import Expectation
from tests.provider import Provider

RECORDINGS = [
    ("airline-2026", "airline-2026", "airline", "llm_agent"),
    ("retail-2026", "retail-2026-partial", "retail", "llm_agent"),
    ("telecom-default", "telecom", "telecom", "llm_agent"),
    ("telecom-oracle", "telecom", "telecom", "llm_agent_gt"),
    ("telecom-no-user", "telecom-no-user", "telecom", "llm_agent_solo"),
    ("telecom-workflow", "telecom", "telecom-workflow", "llm_agent"),
    ("telecom-workflow-no-user", "telecom-no-user", "telecom-workflow", "llm_agent_solo"),
]


def squeezed(value):
    """Without whitespace, which alone differs between the editions' guidelines."""
    if isinstance(value, dict):
        return {key: squeezed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [squeezed(item) for item in value]
    return "".join(value.split()) if isinstance(value, str) else value


@pytest.mark.parametrize(("name", "vectors", "domain", "agent"), RECORDINGS, ids=[each[0] for each in RECORDINGS])
def test_each_request_on_the_wire_is_the_references(shared, name, vectors, domain, agent):
    with gzip.open(shared / "requests" / f"{name}.jsonl.gz") as lines:
        recorded = [json.loads(line) for line in lines]
    number = int(recorded[0]["request"]["model"].rpartition("-")[2])
    with gzip.open(shared / "vectors" / f"{vectors}.json.gz") as file:
        task_id = json.load(file)["simulations"][number]["task_id"]
    replies = iter(each["response"]["choices"][0]["message"] for each in recorded)

    with Provider(lambda request: next(replies)) as provider:
        arguments = with_official_temperature({})
        specs = {
            role: ModelSpec(name=f"openai/{role}-{number}", arguments=arguments, base_url=provider.url, keyless=True)
            for role in ("agent", "user")
        }
        settings = RunPlan(domain_name=domain, agent=agent).settings(specs)
        expectation = Expectation(registry.get(domain), registry.get(domain).tasks[task_id])
        dialogue = Dialogue(settings, expectation, trial_seed(settings.seed, 0))
        trajectory = dialogue.play(lambda role, request: llm.complete(specs[role], request()), 0)

    assert trajectory.ending in ("user_stop", "agent_stop")
    assert len(provider.requests) == len(recorded)
    for sent, expected in zip(provider.requests, recorded, strict=True):
        assert squeezed(sent) == squeezed(expected["request"])
