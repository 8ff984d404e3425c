"""What a board says first: who leads, whether the lead is real, and how far it is checked."""

import re

from leaderboard.models import Claim, Run
from leaderboard.services.claims import built_in
from tests.site.boards import lead_in, scripted_run
from tests.site.claiming import made


def test_a_new_site_names_the_highest_claim_and_the_best_independent_figure(db, client):
    built_in.load()
    page = client.get("/?domain=telecom")
    assert lead_in(page) == (
        "No run is ranked here yet. The highest pass^1 published elsewhere is 99.3% for Claude Opus 4.6, claimed by "
        "Anthropic, and unverified here; figures alone cannot show whether it is really ahead of GPT-5.4, at 98.9%. "
        "The best independent figure is 97.81% for Qwen3.5-397B-A17B, by Sierra."
    )
    claimed = re.findall(r'data-label="Claimed"><b>([\d.]+)</b>', page.text)
    assert claimed == ["99.3", "98.9", "98.7", "98.2", "98.0", "97.9", "97.81", "96.7"]


def test_the_best_independent_figure_is_listed_however_many_claims_are_above_it(db, client):
    for number in range(9):
        made(model_name=f"Quill {number}", split="", figures={"1": f"9{number}"})
    made(model_name="Other split", figures={"1": "99"})
    made(model_name="Other k", split="", figures={"2": "99"})
    made(model_name="Low", split="", figures={"1": "40"}, measured_by=Claim.Party.INDEPENDENT, measurer="A lab")
    page = client.get("/?domain=airline")
    assert "elsewhere is 98% for Quill 8," in lead_in(page)
    assert lead_in(page).endswith("40% for Low, by A lab.")
    assert re.findall(r'data-label="Claimed"><b>([\d.]+)</b>', page.text)[-2:] == ["91", "40"]


def test_the_lead_follows_the_runs_and_their_checks(store, client):
    first = store(scripted_run("first", 1))
    assert lead_in(client.get("/")) == (
        "first leads at 95.0% pass^1, as the only run in its ranking; "
        "its transcripts replay, but no rerun has reproduced its score."
    )
    far = store(scripted_run("far", 11))
    assert "50.0 points ahead of far (a real lead, p = 0.002);" in lead_in(client.get("/"))
    assert f'/compare/?a={first.pk}&amp;b={far.pk}&amp;k=1"' in client.get("/").text.split("<table")[0]
    store(scripted_run("near", 2))
    assert "5.0 points ahead of near (this could be chance," in lead_in(client.get("/?q=far"))
    store(scripted_run("level", 1))
    Run.objects.filter(pk=first.pk).update(rerun_verdict="reproduced")
    assert lead_in(client.get("/")) == (
        "first shares the lead at 95.0% pass^1, level with level (compare them); "
        "its transcripts replay, and a rerun by this site reproduced its score."
    )
    Run.objects.filter(pk=first.pk).update(rerun_verdict="not_reproduced")
    assert lead_in(client.get("/")).startswith("level leads at 95.0% pass^1, 5.0 points ahead of near")
    assert 'id="lead"' not in client.get("/?k=2").text


def test_several_first_ranks_are_explained_and_a_higher_one_is_named(store, client):
    store(scripted_run("low", 9, user_model="sim-a"))
    store(scripted_run("high", 2, user_model="sim-b"))
    lead = lead_in(client.get("/"))
    assert lead.startswith("high leads at 90.0% pass^1 with sim-b as the user,")
    assert lead.endswith("each of the 2 user simulators here has its own ranking, and its own rank 1.")
    store(scripted_run("lower", 10, user_model="sim-a"))
    assert lead_in(client.get("/")).endswith("With sim-b as the user, high scores higher: 90.0%.")
    assert lead_in(client.get("/?simulator=sim-b")).startswith("high leads")


def test_a_leader_that_does_no_better_than_doing_nothing_is_set_against_it(store, client):
    store(scripted_run("weak", 19))
    assert re.search(r"Doing nothing scores \d+\.\d%\.$", lead_in(client.get("/")))
