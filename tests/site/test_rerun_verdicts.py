"""What reruns decide, where that shows, and what becomes of it when the evidence or the entry changes."""

import csv
import gzip
import io
import json
import re

import pytest
from django.utils import timezone

from leaderboard.models import Claim, Endpoint, Rerun, RerunOutcome, Run
from leaderboard.services.claims import lifecycle
from leaderboard.services.jobs import marks
from leaderboard.services.runs.reverifying import reverify
from tests import scripted
from tests.harness.forging import spoken, tidied
from tests.site.claiming import attach, made, run_failing, seen, speaker
from tests.site.rerunning import rerun
from tests.site.sending import Person, as_file

pytestmark = pytest.mark.django_db


@pytest.fixture
def run(store):
    """75% on 20 tasks."""
    return store(run_failing(5))


@pytest.fixture
def real(shared):
    return lambda name: json.loads(gzip.decompress((shared / "results" / f"{name}.json.gz").read_bytes()))


def api(client, run):
    return client.get(f"/api/v1/runs/{run.pk}/").json()


def delete(admin_client, thing):
    address = f"/admin/leaderboard/{thing._meta.model_name}/{thing.pk}/delete/"
    assert admin_client.post(address, {"post": "yes"}).status_code == 302


def test_one_task_decides_nothing_and_never_can(store, real, client):
    run = store(real("retail-gpt-4.1-mini-schema-1.0"))
    outcome = rerun(run, 0)
    assert (outcome.verdict, outcome.gap, outcome.more_trials, run.reproduced) == ("inconclusive", -1, None, False)
    assert "too small for any number" in client.get(run.get_absolute_url()).text


def test_a_fall_to_the_floor_is_inconclusive_until_the_proposed_extension(store, real, admin_client):
    run = store(real("airline-gpt-4.1-test-split"))
    first = rerun(run, 0.3)
    assert (first.verdict, first.original_score, run.rerun_verdict) == ("inconclusive", 0.5, "inconclusive")
    assert first.outlook in admin_client.get(run.get_absolute_url()).text
    form = admin_client.get(f"/admin/leaderboard/job/rerun/run/{run.pk}/").text
    assert int(re.search(r'name="trials" value="(\d+)"', form)[1]) == first.more_trials > 1

    second = rerun(run, 0.3, trials=first.more_trials)
    assert (second.verdict, second.pooled, second.confidence, run.ranks) == ("not_reproduced", 2, 0.99, False)
    assert len({each.job.run.settings["seed"] for each in run.reruns.all()}) == 2


def test_a_mismatched_run_is_never_reproduced(store, shared):
    run = store(shared / "results" / "retail-shuffled-task-ids.json.gz")
    outcome = rerun(run, 0.06)
    assert (run.status, outcome.verdict, run.reproduced) == ("mismatched", "inconclusive", False)
    assert "never reproduced" in outcome.outlook


@pytest.mark.parametrize("score", [0.75, 0])
@pytest.mark.parametrize(
    ("other", "setting"),
    [
        ({"agent": "openai/tiny-other"}, "agent's model"),
        ({"user": "openai/tiny-other"}, "user's model"),
        ({"arguments": {"temperature": 1}}, "agent's temperature"),
        ({"arguments": {"temperature": None}}, "agent's temperature"),
    ],
)
def test_only_the_same_model_simulator_and_sampling_decide(run, score, other, setting):
    outcome = rerun(run, score, **other)
    assert (outcome.verdict, run.reproduced, run.ranks) == ("inconclusive", False, True)
    assert outcome.obstacle == f"The rerun differs from the entry in its {setting}."


def test_another_model_contradicts_no_claim_until_staff_declare_it(client):
    claim = made(figures={"1": "90"}, trials=4)
    rerun(claim, 0.3, agent="openai/tiny-other")
    assert seen(client, claim)["verdict"] == "unverified"
    assert "contradicted" not in client.get(f"/claims/{claim.pk}/badge.svg").text

    rerun(claim, 0.3, agent="openai/gateway-7", declaration="Our gateway’s <b>name</b> for it.")
    assert seen(client, claim)["verdict"] == "contradicted"
    page = client.get(claim.get_absolute_url()).text
    assert re.search(
        r"Staff \(rerunner, [\d-]+\) declared that its endpoints serve Quill 1: “Our gateway’s &lt;b", page
    )
    claim.model_name = "Quill 2"
    lifecycle.decide(claim, claim.state)
    assert seen(client, claim)["verdict"] == "unverified"


def test_an_unstated_setting_matches_is_listed_and_is_not_made_up(store):
    content = scripted.whole_run()
    content["info"]["agent_info"]["llm_args"] = {}
    run = store(content)
    assert rerun(run).rerun.job.specs["agent"].arguments == {}
    outcome = rerun(run, agent="azure/Scripted Agent", arguments={"top_p": 0.9})
    assert outcome.verdict == "reproduced"
    assert outcome.differences == [
        {"setting": "agent's top_p", "original": "not stated", "rerun": "0.9", "matters": False}
    ]
    assert Endpoint(litellm_name="openai/any").spec().arguments == {"temperature": 0}


def test_reasoning_is_sent_back_only_if_the_entry_did(run):
    assert rerun(run).rerun.job.run.settings["send_reasoning"] is False


@pytest.mark.parametrize(
    ("stated", "arguments", "verdict"),
    [
        ({"reasoning_effort": "High"}, {}, "not_reproduced"),
        ({"reasoning_effort": "high"}, {"reasoning_effort": "low"}, "inconclusive"),
        ({"reasoning_effort": "enabled"}, {}, "inconclusive"),
        ({"reasoning_effort": "enabled"}, {"thinking": {"type": "adaptive"}}, "not_reproduced"),
        ({"agent": "custom"}, {}, "inconclusive"),
        ({"split": "lite"}, {}, "inconclusive"),
    ],
)
def test_a_claims_stated_settings_bind_its_rerun(stated, arguments, verdict):
    assert rerun(made(**stated), 0, arguments=arguments).verdict == verdict


def test_a_run_that_is_not_reproduced_leaves_the_ranking_and_says_so_everywhere(run, store, client):
    other = store(run_failing(10, model="quill-2"))
    rerun(other)
    rerun(run, 0.2)
    rerun(run, 0.2)
    ranking = client.get("/api/v1/boards/ranking/?domain=airline&split=test").json()["results"]
    assert [(each["id"], each["rank"], each["rerun"]) for each in ranking] == [(other.pk, 1, "reproduced")]
    pages = ["/?domain=airline&split=test", "/runs/", run.get_absolute_url(), run.model.get_absolute_url()]
    pages += [f"/compare/?a={run.pk}&b={other.pk}", f"/runs/{run.pk}/badge.svg", run.trials.first().get_absolute_url()]
    for page in pages:
        assert "not reproduced" in client.get(page).text, page
    overview = client.get("/overview/").text
    assert (f'href="{run.get_absolute_url()}"' in overview, "✓✓" in overview) == (False, True)

    assert [api(client, run)[name] for name in ("status", "rerun", "reproduced")] == [
        "verified",
        "not_reproduced",
        False,
    ]
    assert client.get(f"/api/v1/compare/?a={run.pk}&b={other.pk}").json()["a"]["rerun"] == "not_reproduced"
    rows = csv.DictReader(io.StringIO(client.get("/api/v1/runs/?format=csv").getvalue().decode("utf-8-sig")))
    assert {row["model"]: row["rerun"] for row in rows} == {"quill-1": "not_reproduced", "quill-2": "reproduced"}
    for query, wanted in [("rerun=not_reproduced", run), ("reproduced=true", other), ("reproduced=false", run)]:
        assert [each["id"] for each in client.get(f"/api/v1/runs/?{query}").json()["results"]] == [wanted.pk]


def test_a_doubtful_run_ranks_once_reproduced_or_cleared_but_not_once_failed(run):
    Run.objects.update(status="doubtful")
    run.refresh_from_db()
    assert not run.ranks
    rerun(run)
    assert run.ranks
    Run.objects.filter(pk=run.pk).update(cleared=timezone.now())
    rerun(run, 0, trials=4)
    assert (run.standing, run.ranks) == ("not reproduced", False)


@pytest.mark.parametrize("part", [lambda each: each, lambda each: each.job, lambda each: each.job.run])
def test_deleting_a_rerun_takes_its_mark_away(run, admin_client, client, part):
    outcome = rerun(run)
    assert api(client, run)["reproduced"]
    delete(admin_client, part(outcome.rerun))
    assert (api(client, run)["reproduced"], api(client, run)["rerun"]) == (False, None)


def test_a_mark_survives_being_verified_again(run):
    rerun(run, 0.2)
    reverify(run)
    assert Run.objects.get(pk=run.pk).rerun_verdict == "not_reproduced"


@pytest.mark.parametrize(
    ("edit", "verdict"),
    [
        ({"notes": "A note."}, "confirmed"),
        ({"model_name": "Quill 2"}, "unverified"),
        ({"domain": "retail"}, "unverified"),
        ({"domain": "not-installed"}, "unverified"),
        ({"split": "base"}, "unverified"),
        ({"simulator": "another-user"}, "unverified"),
        ({"voice": True}, "unverified"),
        ({"figures": {"1": "99"}}, "contradicted"),
    ],
)
def test_an_edited_claim_is_weighed_again(client, edit, verdict):
    claim = made(trials=4)
    rerun(claim, 0.75, trials=4)
    assert seen(client, claim)["verdict"] == "confirmed"
    vars(claim).update(edit)
    lifecycle.decide(claim, claim.state)
    assert seen(client, claim)["verdict"] == verdict
    assert client.get(claim.get_absolute_url()).status_code == 200


@pytest.mark.parametrize("score", [0.75, 0.2])
def test_a_run_that_staff_put_under_another_model_loses_its_mark(run, admin_client, client, score):
    assert rerun(run, score).decides
    fields = {"model_name": "quill-2", "simulator": run.simulator}
    assert admin_client.post(f"/admin/leaderboard/run/{run.pk}/change/", fields).status_code == 302
    assert api(client, run)["rerun"] == "inconclusive"


def test_marks_of_an_earlier_release_are_derived_again(run, store, client):
    failed, claim = store(run_failing(0, model="quill-2")), made()
    rerun(run, agent="openai/tiny-other"), rerun(failed, 0.3), rerun(claim, 0, trials=2)
    RerunOutcome.objects.all().delete()
    Rerun.objects.update(tested={})
    Run.objects.update(rerun_verdict="")
    marks.upgrade()
    assert [api(client, each)["rerun"] for each in (run, failed)] == ["inconclusive", "not_reproduced"]
    assert seen(client, claim)["verdict"] == "contradicted"
    assert not Rerun.objects.filter(tested={}).exists()


class TestAFailedEntrySentAgain:
    @pytest.fixture(autouse=True)
    def people(self, settings, tmp_path):
        settings.MEDIA_ROOT = tmp_path
        self.owner, self.staff = Person("owner"), Person("staff", is_staff=True, is_superuser=True)

    def publish(self, content, sender=None, **fields):
        sender = sender or self.owner
        submission = sender.submit(as_file(content), **fields)
        sender.act(submission, "publish")
        self.staff.act(submission, "approve")
        assert submission.review == "published"
        return submission

    def remove(self, submission):
        self.owner.act(submission, "withdraw")
        self.owner.act(submission, "delete")
        assert not Run.objects.filter(origin="upload").exists()

    @staticmethod
    def edited(content):
        """With a space and a word added, new ids, its trials in another order, and other labels."""
        content["info"]["agent_info"] |= {"llm": "fresh-name", "llm_args": {"temperature": 0.01}}
        content["simulations"].reverse()
        for message in (each for trial in content["simulations"] for each in trial["messages"]):
            for call in message.get("tool_calls") or []:
                call["id"] += "x"
            if message["role"] == "tool":
                message["id"] += "x"
            elif message["content"] and len(message["content"]) > 200:
                message["content"] = f"Well,  {message['content']} "
        return content

    def test_keeps_its_verdict(self, client):
        first = self.publish(run_failing(5), airline_pass_1="75")
        rerun(first.runs.get(), 0.2)
        self.remove(first)
        again = self.publish(run_failing(5), airline_pass_1="75")
        run = again.runs.get()
        assert (run.rerun_verdict, run.ranks) == ("not_reproduced", False)
        assert "withdrawn or sent again" in client.get(run.get_absolute_url()).text
        assert seen(client, again.claims.get())["verdict"] == "contradicted"

    def test_keeps_it_when_edited_renamed_and_sent_from_another_account(self, real):
        first = self.publish(real("airline-gpt-4.1-test-split"))
        rerun(first.runs.get(), 0.1)
        self.remove(first)
        again = self.publish(self.edited(real("airline-gpt-4.1-test-split")), Person("friend"))
        assert (again.runs.get().status, again.runs.get().rerun_verdict) == ("verified", "not_reproduced")
        assert self.publish(real("airline-gpt-4o")).runs.get().rerun_verdict == ""

    @pytest.mark.parametrize("name", ["airline-gpt-4.1-test-split", "telecom-solo-gpt-4.1"])
    def test_keeps_it_when_rewritten_throughout_and_renamed(self, real, name):
        first = self.publish(real(name))
        rerun(first.runs.get(), 0)
        self.remove(first)
        content = real(name)
        content["info"]["agent_info"]["llm"] = "fresh-name"
        content["simulations"] = [tidied(each, 1) for each in content["simulations"]]
        for message in (each for trial in content["simulations"] for each in spoken(trial, "user", "assistant")):
            message["content"] = " well ".join(message["content"].split())
        assert self.publish(content).runs.get().rerun_verdict == "not_reproduced"

    def test_keeps_it_when_only_renamed(self):
        submission = self.publish(run_failing(5))
        rerun(submission.runs.get(), 0.2)
        self.owner.act(submission, "withdraw")
        type(submission).objects.update(model_name="Fresh Name")
        self.owner.act(submission, "publish")
        self.staff.act(submission, "approve")
        run = submission.runs.get()
        assert (run.name, run.is_public, run.ranks) == ("Fresh Name", True, False)
        assert rerun(run).verdict == "reproduced"
        assert run.ranks

    def test_leaves_its_verdict_with_the_claim_that_it_backed(self, client):
        claim, self.owner = made(), speaker()
        submission = self.publish(run_failing(5))
        run = submission.runs.get()
        attach(self.owner, claim, run)
        rerun(run, 0.1)
        self.remove(submission)
        assert not claim.attachments.exists()
        assert seen(client, claim)["verdict"] == "contradicted"

    def test_keeps_a_claims_verdict(self, client):
        first = self.publish(run_failing(5), airline_pass_1="75")
        rerun(first.claims.get(), 0.1)
        self.remove(first)
        assert not Claim.objects.exists()
        again = self.publish(run_failing(5), airline_pass_1="75.0")
        assert seen(client, again.claims.get())["verdict"] == "contradicted"

    @pytest.mark.parametrize(("score", "failing"), [(0.2, 16), (0.75, 5)])
    def test_inherits_no_failure_that_it_does_not_earn_and_no_success(self, score, failing):
        first = self.publish(run_failing(5))
        rerun(first.runs.get(), score)
        self.remove(first)
        later = self.publish(run_failing(failing))
        assert later.runs.get().rerun_verdict == ""
        told = f"whose rerun here scored {score:.1%}"
        assert (told in self.staff.page(later), told in self.owner.page(later)) == (True, False)
