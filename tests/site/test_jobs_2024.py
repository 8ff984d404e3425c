"""Runs and reruns of the 2024 edition, in which real recordings answer over HTTP."""

import pytest

from domains import registry
from harness.audit.auditor import audit
from harness.results import formats
from harness.results.formats.export import export
from leaderboard.forms.jobs import StartForm
from leaderboard.models import Claim, Run
from leaderboard.queries.jobs.rerun_targets import target_of
from leaderboard.queries.runs.transcripts import results_of
from leaderboard.services.boards import baselines
from tests import tapes
from tests.site.test_jobs import models, provider, start, work  # noqa: F401

pytestmark = pytest.mark.django_db(transaction=True)
# ruff: noqa: F811


def test_a_recording_plays_to_its_rewards_and_is_ranked_beside_its_file(shared, start, provider, store, tmp_path):
    path = shared / "results/v1-airline-grok-4-fast-2-trials.json.gz"
    uploaded = store(path)
    provider.answer = tape = tapes.Tape2024(tapes.read(path))
    run = work(start(edition="2024", split="base", max_steps="", max_errors="", publish="on")).run
    assert dict(run.trials.values_list("task_key", "reward")) == {
        str(key): trial["reward"] for key, trial in tape.trials.items()
    }
    assert {(each["model"], each.get("temperature")) for each in provider.requests} == {("agent", 0), ("user", None)}
    assert (run.status, run.edition, run.split, run.mode) == (uploaded.status, "2024", "base", uploaded.mode)
    assert (run.status, run.ranks, uploaded.ranks) == ("verified", True, True)

    (exported := tmp_path / "played.json").write_bytes(b"".join(export(results_of(run))))
    [report] = map(audit, formats.read(exported))
    assert (report.status, report.edition, report.pass_k[1]) == ("verified", "2024", run.score(1))


@pytest.mark.parametrize("agent", ["react", "act"])
def test_a_file_and_a_claim_are_rerun_with_their_own_agent(shared, start, provider, store, agent):
    path = shared / f"results/v1-airline-{agent}-grok-4-fast.json.gz"
    run = store(path, model_name="agent")
    stated = {"domain": "airline", "edition": "2024", "agent": agent, "figures": {"1": "56"}}
    claim = Claim.objects.create(model_name="agent", source="A post", state="approved", **stated)
    provider.answer = lambda request: {"content": "###STOP###"}
    prompt = next(each["traj"][0]["content"] for each in tapes.read(path) if each["traj"])
    for kind, source in (("run", run), ("claim", claim)):
        provider.requests.clear()
        job = work(start(f"/admin/leaderboard/job/rerun/{kind}/{source.pk}/", spot_check=2))
        sent = next(each for each in provider.requests if each["model"] == "agent")
        assert (sent["messages"][0]["content"], sent["temperature"], "tools" in sent) == (prompt, 0, False)
        assert (job.run.edition, job.run.settings["max_steps"]) == ("2024", 30)
        assert not any(each["matters"] for each in source.outcomes.get().differences)


def test_a_file_with_a_prompt_of_its_own_is_not_taken_for_an_official_agent(shared, store):
    trials = tapes.read(shared / "results/v1-airline-grok-4-fast-2-trials.json.gz")[:2]
    for trial in trials:
        trial["traj"][0]["content"] += "\nHere are some examples."
    assert target_of(store(trials)).stated["agent"] == "custom"


def test_it_gets_its_baselines(shared, monkeypatch):
    monkeypatch.setattr(registry, "names", lambda **_: ["airline"])
    baselines.load()
    floor, ceiling = Run.objects.published().filter(origin="baseline", edition="2024", status="verified").order_by("pk")
    assert 0 < floor.score(1) < ceiling.score(1) == 1


def test_the_form_leaves_the_limits_to_the_edition():
    fields = StartForm().fields
    assert (fields["max_steps"].initial, fields["max_errors"].initial) == (None, None)
