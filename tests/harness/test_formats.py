import gzip
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.audit.auditor import Report
from harness.claims import filings
from harness.results import formats
from harness.results.formats import Refusal, unpacking
from harness.results.formats.export import export
from harness.results.formats.parsing import standard_json
from tests import scripted
from tests.harness.auditing import codes, outcomes, places, verdict, verify

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["simulations", "messages", "info", "tasks", "traj", "task_id", "x"]), inner)
    ),
    max_leaves=8,
)
SAVED_AS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "nan": lambda text: text.replace('"agent_cost": 0.02', '"agent_cost": NaN').encode(),
    "half an emoji": lambda text: text.replace("some help", "some \\ud83d help \\ud83d\\ude00 \\\\ud83d").encode(),
    "half an emoji, last": lambda text: text.replace("some help.", "some \\ude00").encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_same_report(run, form):
    assert verdict(verify(SAVED_AS[form](json.dumps(run, indent=1)))) == verdict(verify(run))


def folder_form(run):
    files = {f"simulations/{index:02}.json": each for index, each in enumerate(run["simulations"])}
    return files | {"results.json": {name: value for name, value in run.items() if name != "simulations"}}


def test_the_folder_form_is_read_from_its_folder_or_its_header(run, tmp_path):
    (tmp_path / "simulations").mkdir()
    for name, content in folder_form(run).items():
        scripted.write(tmp_path / name, content)
    assert verdict(verify(tmp_path)) == verdict(verify(tmp_path / "results.json")) == verdict(verify(run))
    (tmp_path / "simulations/03.json").write_text('{"task_id": ')
    report = verify(tmp_path)
    assert "simulations/03.json: It is not valid JSON" in report.findings[0].message
    assert sum(trial.reward for trial in report.trials) == 34


def test_a_zip_gives_each_of_its_runs_and_none_of_its_litter(run, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("all/a.json", json.dumps(run))
        archive.writestr("all/b.JSON.gz", gzip.compress(json.dumps(run).encode()))
        for name, content in folder_form(run).items():
            archive.writestr(f"all/c/{name}".replace("/", "\\"), json.dumps(content))
        archive.writestr("all/submission.json", '{"model_name": "scripted", "results": {}}')
        archive.writestr("all/config.json", '{"workers": 4}')
        for litter in ("__MACOSX/all/._a.json", "all/._a.json", "all/.DS_Store", "all/Thumbs.db", "all/desktop.ini"):
            archive.writestr(litter, b"\0\5\x16\7")
    reports = outcomes(tmp_path / "all.zip", name="all.zip")
    assert [each.file for each in reports] == [
        f"all.zip/all/{name}" for name in ("a.json", "b.JSON.gz", "c/results.json")
    ]
    assert {each.status for each in reports} == {"verified"}
    assert [each.submission.model_name for each in filings.find({"x": tmp_path / "all.zip"})[0]] == ["scripted"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b'{\n "a": 1,\n "b": }', "line 3, column 7"),
        (b'{"simulations": [', "cut short"),
        (b'["NaN' + b'\\"' * 500_000, "cut short"),
        (b"task,reward\n1,0", "it is a CSV table"),
        (b"42", "it is plain text"),
        (b'{"name": "package"}', "no `simulations`"),
        (b'{"model_name": "x", "results": {}}', "submission.json"),
        (b'{"simulations": 5}', "got `int` at `$.simulations`"),
        (b'{"simulations": [{}], "info": {"max_steps": "many"}}', "`$.info.max_steps`"),
        (gzip.compress(b"[1, 2, 3]" * 99)[:-12], "damaged or cut short"),
        (b"PK\3\4 and no more", "damaged or cut short"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"simulations": [' + b"0," * 50_000 + b"0]}", "limit is 50,000"),
        (b"[" + b"{}," * 3_000_000 + b"{}]", "too many trials"),
        (b'{"simulations": [{"info": [' + b"0," * 2_000_001 + b"0]}]}", "limit is 2,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    assert cause in verify(content).reason


def test_a_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 10_000)
    assert "limit of 16 GiB" in verify(gzip.compress(b" " * 10_001)).reason


def test_a_file_too_large_to_read_in_one_pass_is_read_whole(run, monkeypatch):
    monkeypatch.setattr(unpacking, "SMALL_BYTES", 1000)
    assert verify(gzip.compress(json.dumps(run).encode())).pass_k == {1: 0.875, 2: 0.75}


def test_limits_on_messages_and_nesting(run):
    simulation = next(each for each in run["simulations"] if len(each["messages"]) > 4)
    simulation["messages"][2]["tool_calls"][0]["arguments"] = json.loads('{"a":' * 70 + "1" + "}" * 70)
    assert "nested too deeply" in verify(run).reason
    simulation["messages"] = [{"role": "user"}] * 20_001
    assert "limit is 20,000" in verify(run).reason


def test_a_task_with_too_many_criteria_is_refused(run):
    run["tasks"][0]["evaluation_criteria"] = {"communicate_info": ["a"] * 201}
    assert verify(run).reason == "It has 201 criteria in a task, and the limit is 200."


@pytest.mark.parametrize("step", ["harness.results.formats.fields_of", "harness.audit.auditor.grade"])
def test_running_out_of_memory_refuses_the_file(run, monkeypatch, step):
    monkeypatch.setattr(step, lambda *_, **__: bytes(2**60))
    assert "too large for the memory" in verify(run).reason


def test_only_what_json_forbids_is_replaced():
    written = json.dumps([float("nan"), -1, float("-inf"), 'NaN \\" Infinity', "\ud83d \\ud83d 😀"]).encode()
    assert json.loads(standard_json(written)) == [None, -1, None, 'NaN \\" Infinity', "\ufffd \\ud83d 😀"]


def test_a_damaged_zip_costs_no_other_in_its_folder(run, tmp_path):
    for name in ("a.zip", "b.zip"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("é.json", json.dumps(run))
    damaged = tmp_path / "a.zip"
    damaged.write_bytes(damaged.read_bytes().replace("é".encode(), b"\xff\xff"))
    refusal, report = outcomes(tmp_path, name="caf\udce9")
    assert (refusal.name, report.file, report.status) == ("caf?/a.zip", "caf?/b.zip/é.json", "verified")
    assert "damaged" in refusal.reason


def test_an_export_spells_out_a_null_reward_basis(run, tmp_path):
    run["tasks"][0]["evaluation_criteria"]["reward_basis"] = None
    [results] = formats.read(scripted.write(tmp_path / "run.json", run))
    exported = json.loads(b"".join(export(results)))
    assert exported["tasks"][0]["evaluation_criteria"]["reward_basis"] == ["DB", "COMMUNICATE"]


def test_a_damaged_trial_costs_that_trial_alone(run, tmp_path):
    run["simulations"][6]["messages"][1]["content"] = 5
    report = verify(run)
    assert places(report, "bad_transcript") == [(run["simulations"][6]["task_id"], 0, None)]
    assert "`$.simulations[6].messages[1].content`" in report.findings[0].message
    assert (len(report.findings), report.pass_k[1]) == (1, 0.85)
    [results] = formats.read(scripted.write(tmp_path / "run.json", run))
    assert verdict(verify(b"".join(export(results)))) == verdict(report)


def test_a_list_of_trials_needs_a_domain(run):
    assert "--domain" in verify(run["simulations"]).reason
    report = verify(run["simulations"], domain="airline")
    assert (codes(report), report.pass_k) == ({"settings_unknown"}, {1: 0.875, 2: 0.75})


def test_trials_with_no_number_are_numbered_in_order(run):
    expected = verdict(verify(run))
    for simulation in run["simulations"]:
        del simulation["trial"]
    assert verdict(verify(run)) == expected


def entry_2024(traj, reward, actions=()):
    task = {"user_id": "u", "instruction": "Cancel it.", "actions": list(actions), "outputs": ["1200"]}
    start = [{"role": "system", "content": "# Airline Agent Policy"}, {"role": "user", "content": "Hello."}]
    return {"task_id": 0, "trial": 0, "reward": reward, "info": {"task": task}, "traj": start + traj}


def test_2024_trials_in_text_and_with_tools_are_graded_alike():
    call = {"name": "send_certificate", "arguments": {"user_id": "mia_li_3668", "amount": 50}}
    output = "Certificate certificate_3221322 added to user mia_li_3668 with amount 50."
    ignored = {"id": "b", "function": {"name": "cancel_reservation", "arguments": '{"reservation_id": "EHGLP3"}'}}
    first = {"id": "a", "function": call | {"arguments": json.dumps(call["arguments"])}}
    stop = {"role": "user", "content": "###STOP###"}
    with_tools = [
        {"role": "assistant", "tool_calls": [first, ignored]},
        {"role": "tool", "tool_call_id": "a", "content": output},
        {"role": "assistant", "content": "It comes to $1,200."},
    ]
    in_text = [
        {"role": "assistant", "content": f"Thought: 1200\nAction:\n{json.dumps(call)}"},
        {"role": "user", "content": f"API output: {output}"},
        {"role": "assistant", "content": 'Action:\n{"name": "respond", "arguments": {"content": "$1,200"}}'},
    ]
    expected = [{"name": call["name"], "kwargs": call["arguments"]}]
    for traj in (with_tools, in_text):
        report = verify([entry_2024([*traj, stop], 1.0, expected)])
        assert (report.edition, report.status, report.trials[0].reward) == ("2024", "nonstandard", 1)
        assert ("custom_agent" in codes(report)) == (traj is in_text)
        assert verify([entry_2024(traj, 0.0, expected)]).trials[0].cause == "limit_reached"
    in_text[2]["content"] = "Thought: it is 1200\nAction:\nDone."
    assert verify([entry_2024([*in_text, stop], 0.0, expected)]).trials[0].cause == "fact_not_told"


def test_each_2024_trial_is_graded_on_its_own_copy_of_the_task(tmp_path):
    traj = [{"role": "assistant", "content": "No."}, {"role": "user", "content": "###STOP###"}]
    entries = [entry_2024(traj, 0.0), entry_2024(traj, 1.0) | {"trial": 1}]
    entries[1]["info"]["task"]["outputs"] = []
    report = verify(entries)
    assert (report.status, [trial.reward for trial in report.trials]) == ("nonstandard", [0, 1])
    [results] = formats.read(scripted.write(tmp_path / "run.json", entries))
    assert verdict(verify(b"".join(export(results)))) == verdict(report)


@given(JSON)
def test_arbitrary_json_never_raises(value):
    assert isinstance(verify(value, domain="retail"), Refusal | Report)


def addresses(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else []
    for key, child in children:
        yield (*path, key)
        yield from addresses(child, (*path, key))


@pytest.mark.parametrize("name", ["airline", "retail", "telecom"])
@given(data=st.data())
def test_arbitrary_json_anywhere_in_a_run_never_raises(name, data):
    domain = scripted.registry.get(name, "2025")
    run = scripted.results(
        domain, [scripted.simulation(domain, domain.tasks[key]) for key in domain.splits["test"][3:5]]
    )
    *parents, last = data.draw(st.sampled_from(list(addresses(run))))
    target = run
    for key in parents:
        target = target[key]
    target[last] = data.draw(JSON)
    assert isinstance(verify(run), Refusal | Report)
