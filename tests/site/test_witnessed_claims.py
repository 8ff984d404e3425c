"""A witnessed run decides its player's claim for a custom agent, and nothing else."""

from dataclasses import replace

import pytest

from harness.live.specs import ModelSpec, SpecError
from leaderboard.models import Attachment, Claim, RerunOutcome, Run
from leaderboard.queries.claims import attachments, backing
from leaderboard.queries.jobs.rerun_targets import target_of
from leaderboard.services.claims import lifecycle
from leaderboard.services.jobs import marks
from leaderboard.services.runs import publishing, signs
from tests.site import claiming
from tests.site.sending import Person
from tests.site.witnessing import AGENT, custom_file, witnessed_run

pytestmark = pytest.mark.django_db


def made(*state, **fields):
    usual = {"model_name": AGENT, "agent": "custom", "edition": "2025", "simulator": "scripted-user", "trials": 4}
    return claiming.made(*state, **usual | fields)


def verdict(client, claim):
    return claiming.seen(client, claim)["verdict"]


@pytest.fixture
def player():
    return claiming.speaker().user


def test_only_ones_own_playable_claims_for_a_custom_agent_can_be_backed(client, player):
    stranger = Person("stranger").user
    vendors, proposed = made(), made(Claim.State.PROPOSED, proposer=stranger, organisation="Other", model_name="Own")
    for unfit in (
        {"agent": "standard"},
        {"agent": ""},
        {"voice": True},
        {"figures": {"4": "50"}},
        {"domain": "nowhere"},
        {"split": "hard"},
        {"mode": "no-user"},
    ):
        made(**unfit)
    made(Claim.State.REJECTED, proposer=player)
    assert (backing.backable_by(player), backing.backable_by(stranger)) == ([vendors], [proposed])
    client.force_login(stranger)
    offered = ["ask for a hosted run" in client.get(each.get_absolute_url()).text for each in (vendors, proposed)]
    assert offered == [False, True]
    plan = backing.board_of(made(domain="telecom", split="", mode="no-user"))
    assert (plan.domain.edition, plan.split, plan.mode, plan.agent) == ("2025", "base", "no-user", "llm_agent_solo")


def test_a_grant_is_told_beforehand_what_could_not_decide(player, store):
    claim = made(reasoning_effort="16k")
    plan = backing.board_of(claim)

    def foreseen(user, **changes):
        changed = replace(plan, **changes)
        specs = {"agent": ModelSpec(name="any name"), "user": ModelSpec(name=user)}
        return backing.foresee(claim, changed, changed.settings(specs))

    fewer = foreseen("scripted-user", trials=1)
    assert not fewer.obstacle
    assert fewer.differences == [("trials a task", "4", "1", False)]
    assert foreseen("another").obstacle == "The witnessed run differs from the entry in its user's model."
    assert "split" in foreseen("scripted-user", split="base").obstacle
    assert "split" in foreseen("scripted-user", num_tasks=5).obstacle
    assert "official limit" in foreseen("scripted-user", max_steps=999).obstacle
    assert "manner" in foreseen("scripted-user", user_persona={"verbosity": "minimal"}).obstacle
    with pytest.raises(SpecError, match="user's model"):
        witnessed_run(store, player, claim=claim, user_model="another")
    with pytest.raises(SpecError, match="only a claim for a custom agent"):
        witnessed_run(store, player, claim=made(agent="standard"))
    with pytest.raises(SpecError, match="not stranger’s"):
        witnessed_run(store, Person("stranger").user, claim=claim)


def test_it_confirms_the_claim_as_a_witnessed_run_until_that_is_another_claim(client, player, store):
    claim, twin = made(), made(source="Another post")
    run = witnessed_run(store, player, 1, claim=claim, starts=3, model="Its working name")
    found = claiming.seen(client, claim)
    assert (found["verdict"], found["measured"]["kind"], verdict(client, twin)) == (
        "confirmed",
        "witnessed",
        "unverified",
    )
    for page in (claim.get_absolute_url(), run.get_absolute_url()):
        text = client.get(page).text
        assert "witnessed run" in text
        assert not any(words in text for words in ("site’s rerun", "rerun by this site", "whole rerun", "the rerun"))
    with pytest.raises(SpecError, match="only its owner has its agent"):
        target_of(run)

    for edit in (
        {"agent": "standard"},
        {"agent": ""},
        {"model_name": "Another agent"},
        {"split": "base"},
        {"edition": "2024"},
        {"simulator": "another"},
        {"reasoning_effort": "high"},
        {"measured_by": "independent", "measurer": "Someone"},
    ):
        edited = Claim.objects.get(pk=claim.pk)
        vars(edited).update(edit)
        lifecycle.decide(edited, edited.state)
        assert verdict(client, claim) == "unverified", edit
        lifecycle.decide(claim, claim.state)
    assert verdict(client, claim) == "confirmed"


def test_an_adverse_verdict_cannot_be_shed_and_reaches_nobody_else(client, player, store):
    stranger = Person("stranger").user
    claim = made(proposer=player)
    spare = made(Claim.State.PROPOSED, proposer=player, source="Kept in reserve")
    run = witnessed_run(store, player, 16, claim=claim)
    publishing.unpublish(run)
    assert verdict(client, claim) == "contradicted"

    lifecycle.decide(claim, Claim.State.REJECTED)
    assert lifecycle.retract(claim, player)
    lifecycle.decide(spare, Claim.State.APPROVED)
    again = made(proposer=player)
    assert [verdict(client, each) for each in (spare, again)] == ["contradicted"] * 2
    others = [
        made(proposer=stranger, measured_by="independent", measurer="Someone"),
        made(proposer=player, measured_by="independent", measurer="Someone"),
        made(proposer=stranger, measured_by="submitter"),
        made(proposer=player, agent="standard"),
        made(proposer=player, split="base"),
        made(proposer=player, simulator="another"),
    ]
    assert {verdict(client, each) for each in others} == {"unverified"}
    upload = store(custom_file(), origin=Run.Origin.UPLOAD, owner=player)
    assert not RerunOutcome.objects.filter(run=upload).exists()

    # Alone, this would confirm it.
    witnessed_run(store, player, 1, claim=again, model="A new name")
    latest = claiming.seen(client, again)["evidence"][0]
    assert (verdict(client, again), latest["score"]) == ("unverified", pytest.approx(23 / 40))
    assert "pool 2 witnessed runs" in latest["reason"]


def test_a_proposal_in_a_vendors_name_cannot_hurt_the_vendors_claim(client, store):
    stranger = Person("stranger").user
    real, forged = made(), made(Claim.State.PROPOSED, proposer=stranger)
    witnessed_run(store, stranger, 18, claim=forged)
    assert (forged.outcomes.get().verdict, verdict(client, real)) == ("not_reproduced", "unverified")


def test_a_doubtful_run_counts_only_against_the_claim_until_it_is_cleared(client, player, store):
    def doubted(claim, fails):
        run = witnessed_run(store, player, fails, claim=claim)
        Run.objects.filter(pk=run.pk).update(status="doubtful")
        marks.refresh(run)
        return Run.objects.get(pk=run.pk)

    claim, failing = made(), made(source="Another post")
    run = doubted(claim, 0)
    assert verdict(client, claim) == "unverified"
    assert "is doubtful" in claiming.seen(client, claim)["evidence"][0]["reason"]
    signs.clear(run, "We watched it.")
    marks.refresh(run)
    assert verdict(client, claim) == "confirmed"

    doubted(failing, 16)
    doubted(failing, 0)
    assert verdict(client, failing) == "contradicted"

    # Alone, the second would confirm it.
    middling = made(source="A third post")
    doubted(middling, 9)
    witnessed_run(store, player, 1, claim=middling)
    assert verdict(client, middling) == "unverified"
    assert "if pooled" in claiming.seen(client, middling)["evidence"][0]["reason"]


def test_an_attached_witnessed_run_decides_nothing(client, player, store):
    run, claims = witnessed_run(store, player, 5), [made(trials=1), made(trials=1, agent="", figures={"1": "90"})]
    assert not attachments.attachable_by(player, claims[0]).exists()
    for claim in claims:
        Attachment.objects.create(claim=claim, run=run, attached_by=player, on_behalf=True)
        found = claiming.seen(client, claim)
        assert (found["verdict"], found["evidence"][0]["by"]) == ("unverified", "A witnessed run")
