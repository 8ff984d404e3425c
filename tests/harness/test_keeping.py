import gzip
import json

import pytest
from hypothesis import given

from harness.audit.export import export_with_checks
from harness.results import formats
from harness.results.formats.overlay import leftover, overlaid
from harness.results.formats.stored import Header, pack, unpack
from harness.results.trajectory import Results, Trajectory
from tests import scripted
from tests.harness.auditing import verify
from tests.harness.test_formats import JSON
from tests.harness.test_secrets import KEY, PLAIN

PLACES = {
    "header": lambda run: run,
    "info": lambda run: run["info"],
    "task": lambda run: run["tasks"][1],
    "criteria": lambda run: run["tasks"][1]["evaluation_criteria"],
    "trial": lambda run: run["simulations"][1],
    "reward": lambda run: run["simulations"][1]["reward_info"],
    "message": lambda run: run["simulations"][1]["messages"][1],
}


def stored_and_exported(path):
    [results] = formats.read(path, keep=True)
    header = unpack(pack(Header(results.settings, results.tasks, results.kept)), Header)
    trials = [unpack(pack(trial), Trajectory) for trial in results.trials]
    stored = Results(name="", settings=header.settings, tasks=header.tasks, trials=trials, kept=header.kept)
    return json.loads(b"".join(export_with_checks(stored)))


def holds(whole, part):
    if isinstance(part, dict):
        return all(name in whole and holds(whole[name], item) for name, item in part.items() if name != "raw_data")
    return len(whole) == len(part) and all(map(holds, whole, part)) if isinstance(part, list) else whole == part


@pytest.mark.parametrize("place", PLACES)
def test_an_unknown_field_is_kept_and_its_secrets_are_not(run, tmp_path, place):
    innocent = {"id": "0a1b2c3d-0000-4000-8000-0a1b2c3d4e5f", "author_email": "a@b.example", "auth_result": ["ok"]}
    secrets = {"aside": f"{PLAIN} failed", "api_key": PLAIN, "note": KEY, "server": "at http://gpu-7:8000/v1"}
    secrets |= {"headers": {"X-Team": "gpu-7"}, "judge_llm_args": {"vertex_project": "gpu-7"}, KEY: 1}
    PLACES[place](run)["fork"] = innocent | secrets | {"raw_response": "gpu-7", "audio_content": "gpu-7"}
    exported = stored_and_exported(scripted.write(tmp_path / "run.json", run))
    assert holds(PLACES[place](exported)["fork"], innocent)
    assert not [secret for secret in (KEY, PLAIN, "gpu-7") if secret in json.dumps(exported)]
    assert [finding.code for finding in verify(exported).findings] == ["secrets_removed"]


def test_a_task_that_cannot_be_read_does_not_shift_the_others(run, tmp_path):
    run["info"]["environment_info"]["domain_name"] = "elsewhere"
    run["tasks"] = [{"id": "odd", "ticket": 5}, run["tasks"][0] | {"level": 2, "user_tools": ["apply"]}]
    tasks = stored_and_exported(scripted.write(tmp_path / "run.json", run))["tasks"]
    assert tasks == run["tasks"][::-1]


@pytest.mark.parametrize("name", ["vectors/banking", "results/voice/retail-task-73", "results/telecom-gpt-4o"])
def test_an_export_holds_all_that_its_file_did(shared, name):
    original = json.loads(gzip.decompress((shared / f"{name}.json.gz").read_bytes()))
    exported = stored_and_exported(shared / f"{name}.json.gz")
    if "ticks" in original:
        # They only repeat the ticks.
        del original["messages"]
    assert holds(exported["simulations"][0] if "ticks" in original else exported, original)


def test_a_voice_tick_keeps_what_the_interaction_metrics_read(shared):
    [trial] = stored_and_exported(shared / "results/voice/retail-task-73.json.gz")["simulations"]
    raw_data = trial["ticks"][29]["agent_chunk"]["raw_data"]
    assert (raw_data["cumulative_user_audio_at_tick_start_ms"], "events" in raw_data) == (5600, False)


@pytest.mark.parametrize("name", ["airline-claude-sonnet-4-5", "telecom-gpt-4.1"])
def test_a_trial_without_its_checks_is_exported_with_those_that_the_reference_wrote(shared, tmp_path, name):
    def checks(simulation):
        reward = simulation["reward_info"]
        lists = {"action_checks": "action_match", "env_assertions": "met", "communicate_checks": "met"}
        met = [[each[field] for each in reward.get(name) or []] for name, field in lists.items()]
        return met, reward.get("db_check"), reward.get("reward_breakdown")

    run = json.loads(gzip.decompress((shared / f"results/{name}.json.gz").read_bytes()))
    expected = [checks(each) for each in run["simulations"]]
    for each in run["simulations"]:
        each["reward_info"] = {"reward": each["reward_info"]["reward"]}
    exported = stored_and_exported(scripted.write(tmp_path / "run.json", run))
    assert [checks(each) for each in exported["simulations"]] == expected


@given(JSON)
def test_a_value_comes_back_whole_beside_ours(value):
    theirs, ours = {"ours": 1, "list": [{"ours": 1, "theirs": value}]}, {"ours": 2, "list": [{"ours": 2}]}
    assert repr(overlaid(ours, leftover(theirs, ours))) == repr({"ours": 2, "list": [{"ours": 2, "theirs": value}]})
