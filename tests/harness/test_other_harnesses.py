import gzip
import json

import pytest

from harness.results.formats import Refusal
from tests import scripted
from tests.harness.auditing import codes, outcomes, verdict, verify
from tests.harness.test_formats import entry_2024
from tests.harness.test_keeping import stored_and_exported


def lines(values):
    return "".join(f"{json.dumps(value)}\r\n" for value in values).encode()


def rewards(report):
    return [(trial.task_id, trial.claimed_reward, trial.reward) for trial in report.trials]


def without(fields, *names):
    return {name: value for name, value in fields.items() if name not in names}


def wrap(trial):
    inner = without(trial, "task_id", "reward_info")
    return {"task_id": trial["task_id"], "reward": trial["reward_info"]["reward"], "domain": "airline", "run": inner}


WRAPPED = {
    "lines": lambda trials: lines(trials),
    "documents in a row": lambda trials: "\n".join(json.dumps(each, indent=2) for each in trials).encode(),
    "lists in a row": lambda trials: "".join(json.dumps([wrap(each)]) for each in trials).encode(),
    "lines of strings": lambda trials: lines(map(json.dumps, trials)),
    "strings under a key": lambda trials: {"results": list(map(json.dumps, trials))},
    "wrapped strings": lambda trials: [each | {"run": json.dumps(each["run"], indent=1)} for each in map(wrap, trials)],
    "dialogues as strings": lambda trials: [each | {"messages": json.dumps(each["messages"])} for each in trials],
    "wrapped lines": lambda trials: lines(map(wrap, trials)),
    "wrapped list": lambda trials: list(map(wrap, trials)),
    "wrapped simulations": lambda trials: {"simulations": list(map(wrap, trials))},
    "under a key": lambda trials: {"summary": {"tokens": [1, 2]}, "results": trials},
    "settings apart": lambda trials: {"metadata": {"domain": "airline"}, "simulations": trials},
    "by task": lambda trials: {"tasks": [{"task_id": each["task_id"], "trials": [each]} for each in trials]},
    "a script's own names": lambda trials: lines(
        {
            "trajectory": each["messages"],
            "metadata": {"task_id": each["task_id"], "reward": bool(each["reward_info"]["reward"])},
        }
        for each in trials
    ),
    "by id": lambda trials: {"env": {each["id"]: each for each in trials}},
}


@pytest.mark.parametrize("form", WRAPPED)
def test_trials_are_found_wherever_a_script_put_them(run, form):
    report = verify(WRAPPED[form](run["simulations"]), edition="2025")
    assert (report.domain, report.split, codes(report)) == ("airline", "test", {"settings_unknown"})
    assert rewards(report) == rewards(verify(run))
    assert "graded on the official airline tasks of the 2025 edition, which was given" in report.findings[0].message


def test_a_whole_file_is_the_same_under_a_key_or_on_a_line(run, tmp_path):
    assert verdict(verify({"name": "mine", "output": run})) == verdict(verify(run))
    assert verdict(verify([without(run, "simulations"), *run["simulations"]])) == verdict(verify(run))
    (tmp_path / "two.jsonl").write_bytes(lines([run, run]))
    assert [each.status for each in outcomes(tmp_path / "two.jsonl")] == ["verified"] * 2


def test_a_damaged_line_costs_that_trial_alone(run):
    report = verify(lines([without(run, "simulations"), *run["simulations"]])[:-40])
    assert (len(report.trials), sum(trial.reward for trial in report.trials)) == (40, 34)
    assert "line 41: It is not valid JSON: the file ends too early" in report.findings[0].message


def test_2024_trials_are_read_from_lines():
    entries = [entry_2024([{"role": "user", "content": "###STOP###"}], 0.0) | {"trial": each} for each in (0, 1)]
    assert verdict(verify(lines(entries))) == verdict(verify(entries))


def test_messages_in_openais_form_give_the_same_report(run):
    expected = verdict(verify(run))
    for trial in run["simulations"]:
        if trial["termination_reason"] == "user_stop":
            del trial["termination_reason"]
        for message in trial["messages"]:
            for call in message.get("tool_calls", []):
                function = {"name": call.pop("name"), "arguments": json.dumps(call.pop("arguments"))}
                call |= {"type": "function", "function": function}
            if message["role"] == "tool":
                message["tool_call_id"] = message.pop("id")
                del message["error"]
            elif message["content"]:
                message["content"] = [{"type": "text", "text": message["content"]}]
    assert verdict(verify(run)) == expected


def test_a_domain_is_not_guessed_where_two_have_the_same_tools():
    trials = scripted.whole_run("telecom", "small")["simulations"]
    assert "does not name its domain" in verify(lines(trials)).reason
    assert verify(lines(trials), domain="telecom").pass_k == {1: 1.0}


def test_an_edition_is_told_from_the_rewards_or_else_asked_for(shared):
    run = json.loads(gzip.decompress((shared / "vectors/airline-2026.json.gz").read_bytes()))
    trials = [each | {"reward_info": {"reward": each["reward_info"]["reward"]}} for each in run["simulations"]]
    report = verify(lines(trials), domain="airline")
    assert (report.edition, rewards(report)) == ("2026", rewards(verify(run)))
    assert any("under which its outputs and rewards replay best" in each.message for each in report.findings)
    unscored = lines(without(each, "reward_info") for each in trials)
    assert "does not show its edition" in verify(unscored, domain="airline").reason
    assert verify(unscored, domain="airline", edition="2026").pass_k == report.pass_k
    assert "2025 or 2026" in verify(unscored, domain="airline", edition="2030").reason


def test_a_run_is_not_called_mismatched_for_want_of_another_editions_tasks(run, monkeypatch):
    monkeypatch.setattr(scripted.registry.get("airline", "2026"), "has_tasks", lambda: False)
    assert "the only one whose tasks are at hand" in verify(lines(run["simulations"])).findings[0].message
    run["simulations"][0]["reward_info"]["reward"] = 0.0
    assert "does not replay on the 2025 edition" in verify(lines(run["simulations"])).reason


def test_the_real_files_of_other_harnesses_replay(shared):
    reports = outcomes(shared / "results/other", name="other")
    assert not [each for each in reports if isinstance(each, Refusal)]
    assert [(each.file.rpartition(".gz")[2], each.domain, len(each.trials)) for each in reports] == [
        ("#retail", "retail", 1),
        ("#telecom", "telecom", 3),
        ("#airline", "airline", 1),
        ("", "retail", 1),
    ]
    assert all((each.status, each.pass_k) == ("nonstandard", {1: 1.0}) for each in reports)
    assert all("settings_unknown" in codes(each) for each in reports)


def test_a_wrappers_own_fields_are_kept(run, tmp_path):
    path = scripted.write(tmp_path / "run.json", [wrap(run["simulations"][0]) | {"checkpoint": 7}])
    assert stored_and_exported(path)["simulations"][0]["wrapper"]["checkpoint"] == 7


def test_whole_files_in_a_row_are_runs_of_their_own_and_a_fault_is_placed_in_the_whole(run, tmp_path):
    text = json.dumps(run, indent=1)
    (path := tmp_path / "runs.json").write_text(text + text)
    assert [each.status for each in outcomes(path)] == ["verified"] * 2
    refusal = verify(f"{text}\n{{]".encode())
    assert f"at line {text.count(chr(10)) + 2}, column 2" in refusal.reason


def test_a_whole_file_that_was_encoded_twice_is_read(run):
    assert verify(json.dumps(json.dumps(run)).encode()).status == "verified"
