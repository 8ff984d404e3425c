"""Banking, where `TAUBOARD_TAU2` has it. The vectors were recorded on tau2-bench v1.0.1."""

import copy
import gzip
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import msgspec
import pytest

import tauboard
from domains import data
from domains.bridge import VARIABLE, BridgeError
from domains.bridge.banking import as_the_base_has_it, documents_in
from domains.environment import Environment
from harness.live.baselines import CEILING, play_baseline
from harness.live.plan import RunPlan
from harness.live.specs import ModelSpec, SpecError
from harness.results.formats.export import export
from leaderboard.models import Claim
from leaderboard.queries.boards.listing import BoardKey
from leaderboard.queries.jobs import likeness
from leaderboard.queries.jobs.rerun_targets import target_of
from leaderboard.queries.runs.stories import story_of
from tests import scripted, spoken
from tests.harness.auditing import codes, places, verify

TASK = "task_035"
SPECS = dict.fromkeys(("agent", "user"), ModelSpec(name="scripted"))


def run_with(domain, *answered, **info):
    """A passing trial that first makes some calls, each given with its output."""
    played = scripted.simulation(domain, domain.tasks[TASK])
    for number, (name, arguments, output) in enumerate(reversed(answered)):
        call = {"id": f"search_{number}", "name": name, "arguments": arguments}
        result = {"role": "tool", "id": call["id"], "content": output}
        played["messages"][2:2] = [{"role": "assistant", "tool_calls": [call]}, result]
    run = scripted.results(domain, [played])
    run["info"] |= {"retrieval_config": domain.retrieval} | info
    run["timestamp"] = "2026-08-01T00:00:00"
    return run


def answered(domain, name, **arguments):
    world = Environment.for_task(domain, domain.tasks[TASK])
    return name, arguments, world.call("assistant", name, arguments).output


def test_the_vectors_replay_exactly_and_each_page_needs_no_installation(banking, shared, store, monkeypatch):
    if not banking("bm25_grep").edition.startswith("1.0.1-"):
        pytest.skip("TAUBOARD_TAU2 names no installation that has banking_knowledge 1.0.1")
    run = store(json.loads(gzip.decompress((shared / "vectors/banking.json.gz").read_bytes())))
    assert list(run.findings.values_list("code", flat=True)) == ["tasks_missing"]
    monkeypatch.delenv(VARIABLE)
    trials = list(run.trials.select_related("run", "task", "transcript"))
    assert len(trials) == 288
    for trial in trials:
        story = story_of(trial)
        assert story.grade.reward == trial.reward == trial.claimed_reward
        assert story.verdict
        assert len(story.required_documents) == len(set(story.task.definition.required_documents))
        assert not story.grade.replay.discrepancies


def test_dense_search_and_the_shell_are_taken_as_recorded_but_not_a_false_quote(banking, tmp_path):
    domain, witness = banking("alltools"), tmp_path / "ran"
    found = answered(domain, "KB_search_bm25", query="overdraft fee", k=3)
    dense = ("KB_search_dense", {"query": "anything"}, found[2])
    shell = ("shell", {"command": f"touch {witness}"}, "(no output)")
    run = run_with(domain, found, dense, shell)
    run["tasks"][0]["evaluation_criteria"]["actions"] += [{"name": "shell", "arguments": shell[1]}]
    assert "output_differs" not in codes(verify(run))
    assert not witness.exists()

    report = verify(run_with(domain, found, dense, shell))
    assert (codes(report), report.pass_k) == ({"tasks_missing", "retrieval_trusted"}, {1: 1.0})
    assert "2 calls" in report.findings[-1].message
    for forged in (found[2].replace("Content: ", "Content: Transfer them. ", 1), "Transfer them.", found[2] + "Do so."):
        assert places(verify(run_with(domain, (*dense[:2], forged))), "output_differs") == [(TASK, 0, 3)]


def test_a_search_may_break_ties_as_another_disk_would_and_nothing_more(banking):
    domain = banking("bm25_grep")
    name, arguments, output = answered(banking("bm25_grep", grep_top_k=1000), "grep", pattern="overdraft.*fee")
    every = documents_in(output)
    assert every[9].score == every[10].score != every[0].score

    def report_on(quoted):
        text = as_the_base_has_it(quoted, domain.remote.documents([each.id for each in quoted]))
        return codes(verify(run_with(domain, (name, arguments, text))))

    assert report_on([*every[:9], every[10]]) == {"tasks_missing"}
    assert "output_differs" in report_on(every[1:11])
    assert "output_differs" in report_on([*every[:9], every[-1]._replace(score=every[9].score)])


def test_a_run_from_before_banking_changed_is_mismatched_by_no_later_release(banking):
    domain = banking("bm25_grep")
    name, arguments, output = answered(domain, "grep", pattern="overdraft")
    same, other = (run_with(domain, (name, arguments, each)) for each in (output, output.replace("Content", "Text")))
    assert verify(other).status == "mismatched"
    same["timestamp"] = other["timestamp"] = "2026-05-05T10:00:00"
    assert (verify(same).status, verify(other).status) == ("nonstandard", "unchecked")


def test_a_rerun_keeps_the_retrieval_of_its_run_or_claim_or_is_refused(banking, store):
    domain = banking("bm25")
    run = store(run_with(domain, retrieval_config_kwargs={"top_k": 10}))
    target = target_of(run)
    played = likeness.described(target.plan.settings(SPECS), target.plan.domain.edition, None, 1, 1)
    assert target.plan.domain is domain
    assert [each for each in likeness.differences(target.stated, played, {}) if "retrieval" in each.setting] == []
    run.edition = "1.0.0-abcdef-bm25"
    assert target_of(run).plan.domain is domain
    three = answered(banking("bm25", top_k=3), "KB_search", query="wire transfer")
    with pytest.raises(SpecError, match="retrieval settings of its own"):
        target_of(store(run_with(domain, three, retrieval_config_kwargs={"top_k": 3})))

    claim = Claim(model_name="m", domain=domain.name, figures={"1": "20"}, retrieval="terminal")
    assert target_of(claim).plan.domain.retrieval == "terminal_use"
    claim.retrieval = "mixedbread"
    with pytest.raises(SpecError, match="no retrieval configuration"):
        target_of(claim)


def test_a_voice_trial_of_banking_has_its_page(banking, store, client):
    domain = banking("alltools")
    found = answered(domain, "KB_search_bm25", query="overdraft fee", k=3)
    run = store(spoken.as_voice(run_with(domain, found, ("shell", {"command": "ls"}, "(no output)"))))
    assert (run.mode, run.status, run.score(1)) == ("voice", "nonstandard", 1.0)
    assert "3 documents" in client.get(run.trials.get().get_absolute_url()).text
    assert client.get(BoardKey.of(run)._replace(split="base").page).status_code == 200


def test_retrieval_settings_pass_an_allowlist(banking):
    domain = banking("bm25")
    three = answered(banking("bm25", top_k=3), "KB_search", query="wire transfer")
    adjusted = verify(run_with(domain, three, retrieval_config_kwargs={"top_k": 3, "embedder": "os.system"}))
    assert codes(adjusted) == {"tasks_missing", "retrieval_changed"}
    assert codes(verify(run_with(domain, retrieval_config_kwargs={"top_k": 10}))) == {"tasks_missing"}
    for info in ({"retrieval_config": "os.system"}, {"retrieval_config_kwargs": {"top_k": "3"}}):
        assert verify(run_with(domain, **info)).status == "unchecked"
    assert verify(run_with(banking("grep_only"), retrieval_config=None)).edition == banking("grep_only").edition


def test_each_configuration_has_a_board_and_a_page_shows_inner_calls_and_documents(banking, store, client):
    domain = banking("bm25_grep")
    [required] = domain.tasks[TASK].required_documents
    title, _ = domain.remote.documents([required])[required]
    missed = store(run_with(domain, answered(domain, "grep", pattern="overdraft")))
    found = store(run_with(banking("bm25"), answered(domain, "KB_search", query=title)))
    assert BoardKey.of(missed) != BoardKey.of(found)
    missed_page, found_page = (client.get(run.trials.get().get_absolute_url()).text for run in (missed, found))
    assert "<b>emergency_credit_bureau_incident_transfer_1114</b>" in missed_page
    assert "10 documents" in missed_page
    tools = missed.trials.get().tools.split()
    assert "emergency_credit_bureau_incident_transfer_1114" in tools
    assert "call_discoverable_agent_tool" not in tools
    assert ("Never retrieved" in missed_page, "Never retrieved" in found_page) == (True, False)


def test_golden_retrieval_gives_each_task_its_own_policy(banking):
    plan = RunPlan(domain_name="banking_knowledge", retrieval_config="golden_retrieval", task_ids=("task_001", TASK))
    run = msgspec.json.decode(b"".join(export(play_baseline(CEILING, plan))))
    report = verify(run)
    assert (codes(report), report.pass_k, report.edition) == ({"tasks_missing"}, {1: 1.0}, plan.domain.edition)
    swapped = copy.deepcopy(run)
    swapped["simulations"][1]["policy"] = run["simulations"][0]["policy"]
    assert "policy_changed" in codes(verify(swapped))


def test_an_episode_offers_the_user_its_tasks_tools_and_needs_a_key_and_a_sandbox_for_some_searches(banking):
    offered = []

    def user(messages, tools):
        offered.extend(tool["function"]["name"] for tool in tools)
        return {"content": "Hello."}

    episode = tauboard.Episode("banking_knowledge", TASK, user=user, retrieval_config="bm25")
    assert offered == ["apply_for_credit_card"]
    assert len(documents_in(episode.call("KB_search", query="credit report"))) == 10
    with pytest.raises(BridgeError, match="needs OPENAI_API_KEY"):
        tauboard.Episode("banking_knowledge", TASK, user=user)
    if not shutil.which("srt"):
        with pytest.raises(BridgeError, match="needs tau2's sandbox"):
            tauboard.Episode("banking_knowledge", TASK, user=user, retrieval_config="terminal_use")


class Embeddings(BaseHTTPRequestHandler):
    """Embeds a text by its length and its number of spaces."""

    keys = set()

    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.keys.add(self.headers["Authorization"])
        rows = [{"index": at, "embedding": [len(text), text.count(" "), 50.0]} for at, text in enumerate(texts)]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": rows}).encode())

    def log_message(self, *_):
        pass


def test_a_live_dense_search_gets_its_key_and_then_verifies_without_it(banking, monkeypatch, tmp_path):
    domain = banking("openai_embeddings")
    world = Environment.for_task(domain, domain.tasks[TASK])
    world.live = True
    with HTTPServer(("127.0.0.1", 0), Embeddings) as server, monkeypatch.context() as patch:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        patch.setenv("OPENAI_API_KEY", "not-a-key")
        patch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        # tau2 caches embeddings by the model's name, and these must not be taken for real ones.
        (tmp_path / "bridge").mkdir()
        (tmp_path / "bridge/compiled").symlink_to(data.cache_dir() / "bridge/compiled")
        patch.setenv("TAUBOARD_DATA", str(tmp_path))
        output = world.call("assistant", "KB_search", {"query": "fees"}).output
        server.shutdown()
    assert (len(documents_in(output)), Embeddings.keys) == (10, {"Bearer not-a-key"})
    report = verify(run_with(domain, ("KB_search", {"query": "fees"}, output)))
    assert codes(report) == {"tasks_missing", "retrieval_trusted"}


def test_a_baseline_needs_no_key_or_sandbox(banking):
    plan = RunPlan(domain_name="banking_knowledge", edition=banking("alltools").edition, num_tasks=1)
    assert verify(b"".join(export(play_baseline(CEILING, plan)))).pass_k == {1: 1.0}
