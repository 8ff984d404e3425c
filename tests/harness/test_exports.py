import csv
import gzip
import io
import json
import re

import pytest
from msgspec.structs import replace

from domains import registry
from harness.exports import export_as
from harness.results.formats.single import read_one
from harness.results.limits import UnreadableError
from tests import scripted
from tests.harness.test_commands import tauboard
from tests.harness.test_requests import RECORDINGS


def lines(results, **options):
    return [json.loads(each) for each in export_as(results, "chat", **options).pieces]


def as_results(content, tmp_path):
    return read_one(scripted.write(tmp_path / "run.json", content))


def on_the_wire(messages):
    return [{name: value for name, value in each.items() if value is not None} for each in messages]


@pytest.mark.parametrize(("name", "vectors", "domain", "agent"), RECORDINGS, ids=[each[0] for each in RECORDINGS])
def test_a_chat_is_the_references_last_request_and_its_reply(shared, name, vectors, domain, agent):
    with gzip.open(shared / "requests" / f"{name}.jsonl.gz") as file:
        # The recordings' server marked the user's first message.
        recorded = [json.loads(re.sub(rb" \[tape \d+\]", b"", line)) for line in file]
    *_, last = (each for each in recorded if each["request"]["model"].startswith("agent"))
    results = read_one(shared / "vectors" / f"{vectors}.json.gz")
    trial = results.trials[int(last["request"]["model"].rpartition("-")[2])]
    settings = replace(results.settings, domain=domain, agent=agent, policy=registry.get(domain).policy())
    [line] = lines(replace(results, settings=settings, trials=[trial]))
    *asked, reply = line["messages"]
    assert (on_the_wire(asked), line["tools"]) == (on_the_wire(last["request"]["messages"]), last["request"]["tools"])
    expected = last["response"]["choices"][0]["message"]
    assert reply["content"] == expected["content"]
    assert [each["function"] for each in reply.get("tool_calls", [])] == [
        each["function"] for each in expected.get("tool_calls") or []
    ]


@pytest.mark.parametrize("domain", ["airline", "retail"])
def test_a_2024_chat_is_what_tau_bench_sent(shared, tmp_path, domain):
    with gzip.open(shared / "requests" / f"{domain}-2024.json.gz") as file:
        recorded = json.load(file)
    *_, asked = (each["request"] for each in recorded["calls"] if each["request"]["model"] == "agent")
    traj = [*asked["messages"], {"role": "assistant", "content": "Bye."}, {"role": "user", "content": "###STOP###"}]
    [line] = lines(as_results([{"task_id": recorded["task_id"], "reward": 1, "traj": traj}], tmp_path))
    written = [call["function"] for each in [*traj, *line["messages"]] for call in each.get("tool_calls") or []]
    for function in written:
        function["arguments"] = json.loads(function["arguments"])
    assert (on_the_wire(line["messages"]), line["tools"]) == (on_the_wire(traj[:-1]), asked["tools"])


def test_a_2024_agent_that_writes_its_calls_saw_text_and_no_tools(shared):
    path = shared / "results/v1-airline-react-grok-4-fast.json.gz"
    trajs = [each["traj"] for each in json.loads(gzip.decompress(path.read_bytes())) if each["traj"]]
    for line, traj in zip(lines(read_one(path)), trajs, strict=True):
        assert line["messages"] == [{"role": each["role"], "content": each["content"]} for each in traj[:-1]]
        assert line["tools"] == []


def test_a_chat_holds_the_files_own_policy(run, tmp_path):
    run["info"]["environment_info"]["policy"] = "Be {kind}."
    run["simulations"][1]["policy"] = "Be quick."
    run["simulations"][2]["messages"].insert(0, {"role": "system", "content": "My own prompt."})
    first, second, third, *rest = (each["messages"] for each in lines(as_results(run, tmp_path)))
    assert first[0]["content"].endswith("<policy>\nBe {kind}.\n</policy>")
    assert second[0]["content"].endswith("<policy>\nBe quick.\n</policy>")
    assert [each["content"] for each in third[:2]] == ["My own prompt.", "Hi! How can I help you today?"]
    # In five trials the agent never replied.
    assert len(rest) == 32


def test_passed_keeps_the_passes_that_took_work(run, tmp_path):
    results = as_results(run, tmp_path)
    rows = list(csv.DictReader(io.StringIO(b"".join(export_as(results, "csv").pieces).decode())))
    earned = [(row["task_id"], int(row["trial"])) for row in rows if (row["passed"], row["flags"]) == ("True", "")]
    assert len(rows) == 40
    assert 0 < len(earned) < sum(row["passed"] == "True" for row in rows) == 35
    whole = json.loads(b"".join(export_as(results, "tau2", passed=True).pieces))
    for kept in lines(results, passed=True), whole["simulations"]:
        assert [(each["task_id"], each["trial"]) for each in kept] == earned


def test_a_run_that_cannot_be_replayed_has_a_sheet_and_no_chats(run, tmp_path):
    run["info"]["environment_info"]["domain_name"] = "=other"
    results = as_results(run, tmp_path)
    row = next(csv.DictReader(io.StringIO(b"".join(export_as(results, "csv").pieces).decode())))
    assert (row["domain"], row["reward"], row["passed"], row["claimed_reward"]) == ("'=other", "", "", "1.0")
    for form, passed in ("chat", False), ("csv", True):
        with pytest.raises(UnreadableError, match="cannot replay"):
            export_as(results, form, passed=passed)


def test_the_command_exports_a_file_with_no_site_and_never_over_it(run, tmp_path):
    source, home = scripted.write(tmp_path / "run.json", run), tmp_path / "home"
    done = tauboard("export_results", "--format", "chat", source, tmp_path / "out.jsonl.gz", TAUBOARD_HOME=home)
    assert (done.returncode, home.exists()) == (0, False)
    assert len(gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()).splitlines()) == 35
    assert tauboard("export_results", source, source, "--passed").returncode == 2
    assert json.loads(source.read_text()) == run
