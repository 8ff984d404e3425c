import gzip
import json
import random
from contextlib import suppress

import pytest

from harness.audit.auditor import audit
from harness.audit.export import export_with_checks
from harness.audit.findings import CODES
from harness.results import formats
from harness.results.formats import Refusal
from harness.results.limits import UnreadableError
from tests.harness.auditing import codes, places, verdict, verify

VECTORS = [
    "airline-2026",
    "retail-2025",
    "retail-2026-partial",
    "telecom",
    "telecom-no-user",
    "telecom-workflow-sample",
]


def load(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def test_each_file_gets_its_expected_verdict(shared):
    expected = json.loads((shared / "results/expected.json").read_text())
    assert expected.keys() == {path.name for path in shared.glob("results/*.gz")}
    for name, wanted in expected.items():
        report = verify(shared / "results" / name)
        found = {field: getattr(report, field) for field in ("domain", "edition", "split", "mode", "status")}
        found |= {"trials": len(report.trials), "pass_k": {str(k): round(v, 6) for k, v in report.pass_k.items()}}
        serious = sorted(code for code in codes(report) if CODES[code] != "verified")
        assert {field: found[field] for field in wanted if field != "codes"} | {"codes": serious} == wanted | {
            "codes": sorted(wanted["codes"])
        }, name


@pytest.mark.parametrize("name", VECTORS)
def test_vectors_replay_exactly_in_any_order(shared, name):
    content = load(shared / f"vectors/{name}.json.gz")
    random.Random(7).shuffle(content["simulations"])
    report = verify(content)
    assert report.status == "doubtful"
    assert codes(report) <= {"tasks_missing", "implausible_play", "unusual_trials"}
    assert [trial.reward for trial in report.trials] == [s["reward_info"]["reward"] for s in content["simulations"]]


def test_each_odd_file_is_shown_or_refused_with_its_cause(shared):
    found = {path.name.split(".")[0]: verify(path) for path in (shared / "results/odd").iterdir()}
    refused = {name: outcome.reason for name, outcome in found.items() if isinstance(outcome, Refusal)}
    causes = {
        "bare-list": "does not name its domain",
        "v1-all-errors": "does not name its domain",
        "v1-single-error-empty-traj": "does not name its domain",
        "empty-tasks-list": "does not hold its task",
        "simulations-without-task-id": "`task_id` at `$.simulations[0]`",
        "zero-simulations": "no trials",
    }
    assert refused.keys() == causes.keys()
    assert all(cause in refused[name] for name, cause in causes.items())
    assert found.pop("no-info").status == "nonstandard"
    assert {outcome.status for name, outcome in found.items() if name not in refused} == {"unchecked"}


def test_a_bare_list_is_graded_once_it_has_a_domain(shared):
    report = verify(shared / "results/odd/bare-list.json.gz", domain="airline")
    assert (report.status, report.edition, report.split) == ("nonstandard", "2026", "base")
    assert all(trial.reward == (trial.claimed_reward or 0) for trial in report.trials)


def test_a_voice_run_has_its_fragments_joined(shared):
    [results] = formats.read(shared / "results/odd/voice-single-simulation.json.gz")
    assert results.trials[0].messages[1].content.startswith("Want to exchange my laptop for i7")


def test_exports_verify_the_same(shared):
    for results in formats.read(shared / "results", keep=True):
        with suppress(UnreadableError):
            if isinstance(results, Refusal):
                continue
            results.trials = list(results.trials)
            original = audit(results)
            exported = verify(b"".join(export_with_checks(results)), domain=results.settings.domain)
            assert verdict(exported) == verdict(original), results.name


def test_an_edited_2024_output_is_found(shared):
    content = load(shared / "results/v1-airline-react-grok-4-fast.json.gz")
    message = content[0]["traj"][5]
    message["content"] = message["content"].replace("HAT069", "HAT070")
    assert places(verify(content), "output_differs") == [("0", 0, 5)]


def test_a_2024_run_with_examples_after_its_policy_has_a_custom_agent(shared):
    content = load(shared / "results/v1-airline-grok-4-fast-2-trials.json.gz")
    content[-1]["traj"][0]["content"] += "\n\nExample 1: ..."
    assert codes(verify(content)) == {"custom_agent"}
    content[-1]["traj"][0]["content"] = content[-1]["traj"][0]["content"].replace("24 hours", "48 hours")
    assert codes(verify(content)) == {"policy_changed"}
