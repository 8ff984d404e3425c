"""What decides a claim, and what does not."""

from copy import deepcopy

import pytest

from leaderboard.models import Attachment, Claim, Organisation, Run
from leaderboard.queries.claims import ledger
from leaderboard.services.runs import publishing
from tests.site.claiming import MODEL, VENDOR, attach, made, run_failing, seen, speaker
from tests.site.rerunning import rerun
from tests.site.sending import Person, as_file

pytestmark = pytest.mark.django_db


@pytest.fixture
def vendor():
    return speaker()


@pytest.fixture
def staff():
    return Person("staff", is_staff=True)


@pytest.fixture
def upload(store):
    return lambda person, content, **fields: store(content, owner=person.user, origin=Run.Origin.UPLOAD, **fields)


@pytest.fixture
def judged(client, vendor, upload):
    """The verdict and reason when the vendor attaches a file to a claim."""

    def judged(content, **fields):
        claim = made(**fields)
        assert attach(vendor, claim, upload(vendor, content)).status_code == 302
        found = seen(client, claim)
        return found["verdict"], found["evidence"][0]["reason"]

    return judged


@pytest.mark.parametrize(
    ("figures", "verdict"),
    [
        ({"1": "75.0"}, "confirmed"),
        ({"1": "75", "2": "75"}, "confirmed"),
        ({"1": "75.1"}, "contradicted"),
        ({"1": "70"}, "contradicted"),
        ({"1": "75", "2": "60"}, "contradicted"),
        ({"1": "75", "4": "75"}, "unverified"),
    ],
)
def test_its_own_transcripts_decide_to_its_rounding(judged, figures, verdict):
    assert judged(run_failing(5, trials=2), figures=figures)[0] == verdict


@pytest.mark.parametrize(
    ("stated", "reason"),
    [
        ({"split": ""}, "split: test, against base"),
        ({"edition": "2026"}, "edition"),
        ({"mode": "no-user"}, "mode"),
        ({"trials": 4}, "trials"),
        ({"simulator": "another-user"}, "user simulator"),
        ({"voice": True}, "modality"),
        ({"tasks": 50}, "50 tasks"),
    ],
)
@pytest.mark.parametrize("figure", ["75", "90"])
def test_a_run_of_something_else_decides_nothing(judged, stated, reason, figure):
    verdict, said = judged(run_failing(5), figures={"1": figure}, **stated)
    assert (verdict, reason in said) == ("unverified", True)


def test_part_of_a_split_decides_nothing(judged):
    content = deepcopy(run_failing(5))
    del content["simulations"][10:]
    assert judged(content)[0] == judged(content, figures={"1": "50"})[0] == "unverified"


def test_a_mismatched_run_can_contradict_but_never_confirm(judged):
    content = deepcopy(run_failing(5))
    content["simulations"][0]["reward_info"]["reward"] = 1.0
    assert judged(content, figures={"1": "80"})[0] == "contradicted"
    assert judged(content)[0] == "unverified"


def test_a_doubtful_run_confirms_nothing(judged):
    content = deepcopy(run_failing(5))
    for simulation in content["simulations"]:
        simulation["messages"][1]["content"] = "Hi"
    assert judged(content)[0] == "unverified"
    assert judged(content, agent="custom")[0] == "unverified"


def test_an_agent_of_its_own_confirms_only_a_claim_that_says_so(judged):
    content = deepcopy(run_failing(5))
    content["info"]["agent_info"]["implementation"] = "planner"
    assert judged(content)[0] == "unverified"
    assert judged(content, agent="custom")[0] == "confirmed"


@pytest.mark.parametrize("failing", [5, 10])
def test_a_stranger_decides_nothing_even_as_the_proposer(client, upload, failing):
    stranger = speaker("stranger", "Rival")
    made(domain="retail")
    claim = made(proposer=stranger.user, organisation="Rival", measurer="Rival")
    run = upload(stranger, run_failing(failing), organisation=VENDOR)
    attach(stranger, claim, run, on_behalf="on")
    found = seen(client, claim)
    assert (found["verdict"], found["claimant"]) == ("unverified", VENDOR)
    assert [(each["kind"], each["run"], each["effect"]) for each in found["evidence"]] == [("run", run.pk, "")]


def test_nobody_attaches_anothers_run_but_staff(client, vendor, staff, upload):
    claim, run = made(), upload(Person("employee"), run_failing(5))
    assert attach(vendor, claim, run).status_code == 400
    attach(staff, claim, run)
    assert seen(client, claim)["verdict"] == "unverified"
    attach(staff, claim, run, on_behalf="on")
    assert seen(client, claim)["verdict"] == "confirmed"


def test_a_vendors_run_that_is_not_attached_is_no_independent_figure(client, vendor, upload):
    claim = made()
    upload(vendor, run_failing(10))
    found = seen(client, claim)
    assert (found["verdict"], found["measured"], found["evidence"][0]["score"]) == ("unverified", None, 0.5)


def test_the_verdict_and_badge_follow_publication_and_membership(client, vendor, upload):
    claim, run = made(), upload(vendor, run_failing(10), public=False)

    def verdict():
        found = seen(client, claim)["verdict"]
        assert f">{found}</text>" in client.get(f"/claims/{claim.pk}/badge.svg").text
        assert seen(vendor.browser, claim)["verdict"] == found
        return found

    attach(vendor, claim, run)
    assert (verdict(), seen(client, claim)["evidence"]) == ("unverified", [])
    assert run.get_absolute_url() not in client.get(claim.get_absolute_url()).text
    publishing.publish(run)
    assert verdict() == "contradicted"
    assert "It contradicts" in client.get(run.get_absolute_url()).text
    publishing.unpublish(run)
    assert (verdict(), seen(client, claim)["evidence"]) == ("unverified", [])
    publishing.publish(run)
    assert verdict() == "contradicted"
    Organisation.objects.get(name=VENDOR).members.clear()
    assert verdict() == "unverified"


def test_a_private_run_that_is_published_as_another_model_decides_nothing(client, vendor, upload):
    claim, run = made(), upload(vendor, run_failing(5, model="quill-2"), public=False)
    attach(vendor, claim, run)
    publishing.publish(run)
    assert seen(client, claim)["verdict"] == "unverified"


def test_only_staff_take_off_transcripts_that_have_decided(vendor, staff, upload):
    claim, run = made(), upload(vendor, run_failing(10))
    attach(vendor, claim, run)
    assert vendor.browser.post(f"/claims/{claim.pk}/detach/{run.pk}/").status_code == 403
    assert staff.browser.post(f"/claims/{claim.pk}/detach/{run.pk}/").status_code == 302
    assert not Attachment.objects.exists()


def test_the_latest_conclusive_rerun_decides(client):
    claim = made()
    # The claim names no simulator, so all of these are its reruns, and none extends another.
    for user, score, trials, verdict in [
        ("one", 0.6, 1, "unverified"),
        ("two", 0.2, 1, "contradicted"),
        ("three", 0.6, 1, "contradicted"),
        ("four", 0.75, 4, "confirmed"),
    ]:
        rerun(claim, score, trials=trials, user=user)
        assert seen(client, claim)["verdict"] == verdict
    measured = {"kind": "rerun", "by": "This site’s rerun", "page": None, "score": 0.75, "hosted_starts": None}
    assert seen(client, claim)["measured"] == measured


def test_a_failed_rerun_of_its_transcripts_outweighs_them(client, vendor, upload):
    claim, run = made(), upload(vendor, run_failing(5))
    attach(vendor, claim, run)
    assert seen(client, claim)["verdict"] == "confirmed"
    rerun(run, 0.2)
    assert seen(client, claim)["verdict"] == "contradicted"
    assert ">not reproduced</text>" in client.get(f"/runs/{run.pk}/badge.svg").text


def test_an_unverified_claim_is_set_against_the_nearest_independent_figure(client, upload):
    claim = made(figures={"1": "90"}, edition="2025")
    lab = {"measured_by": "independent", "measurer": "Lab", "trials": 4}
    made(**lab, figures={"1": "50"}, reasoning_effort="none")
    nearest = made(**lab, figures={"1": "80"}, reasoning_effort="high", edition="2025")
    for unfit in ({"edition": "2026"}, {"split": "base"}, {"second_hand": True}, {"voice": True}):
        made(**lab | unfit, figures={"1": "85"})
    made(**lab, figures={"1": "88.1"})
    upload(Person("stranger"), run_failing(1))
    found = seen(client, claim)
    assert (found["verdict"], found["measured"]["page"]) == ("unverified", nearest.get_absolute_url())
    assert found["gap"] == pytest.approx(-0.1)
    assert found["evidence"][0]["differences"] == [
        {"setting": "trials", "claimed": "", "other": "4"},
        {"setting": "reasoning effort", "claimed": "", "other": "high"},
    ]


def submitted(person, figure):
    fields = {"model_name": MODEL, "organisation": VENDOR, "airline_pass_1": figure}
    return person.submit(as_file(run_failing(5)), **fields)


def test_a_submissions_claim_is_decided_by_its_files_and_published_with_them(client, vendor, staff):
    made(domain="retail")
    submission = submitted(vendor, 75)
    claim = submission.claims.get()
    assert seen(vendor.browser, claim)["verdict"] == "confirmed"
    assert client.get(claim.get_absolute_url()).status_code == 404
    vendor.act(submission, "publish")
    staff.act(submission, "approve")
    found = seen(client, claim)
    assert (found["verdict"], found["measured_by"], found["settings"]["split"]) == ("confirmed", "vendor", "test")
    assert "airline, test split" in client.get(found["badge"]).text
    vendor.act(submission, "withdraw")
    assert client.get(claim.get_absolute_url()).status_code == client.get(found["badge"]).status_code == 404


def test_a_strangers_submission_is_never_held_against_the_vendor(client, staff):
    vendors, stranger = made(), Person("stranger")
    submission = submitted(stranger, 99)
    stranger.act(submission, "publish")
    staff.act(submission, "approve")
    theirs = seen(client, Claim.objects.get(submission=submission))
    assert (theirs["verdict"], theirs["measured_by"], theirs["claimant"]) == ("contradicted", "submitter", "")
    assert (seen(client, vendors)["verdict"], seen(client, vendors)["checks"]) == ("unverified", [])


def test_publishing_a_run_weighs_again_only_the_claims_of_its_model_and_domain(client, store):
    claim, elsewhere = made(), made(domain="retail")
    assert seen(client, claim)["evidence"] == []
    untouched = ledger.current().claims[elsewhere.pk]
    run = store(run_failing(8))
    assert [each["score"] for each in seen(client, claim)["evidence"]] == [pytest.approx(0.6)]
    assert ledger.current().claims[elsewhere.pk] is untouched
    publishing.unpublish(run)
    assert seen(client, claim)["evidence"] == []
