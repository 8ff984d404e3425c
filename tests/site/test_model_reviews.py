"""Reviews by a scripted model, over HTTP."""

import json

import pytest
from django.core.management import CommandError, call_command

from harness.results import formats
from leaderboard.models import Run, TrialReview
from leaderboard.services.runs.storing import audit_run, create_run
from tests import scripted, viewing
from tests.provider import CALL_COST, PRICES, says
from tests.site.test_jobs import models, provider, start, work  # noqa: F401
from tests.site.test_trial_page import verdict

# ruff: noqa: F811


def blames(turn):
    evidence = [{"turn": turn, "party": "agent", "reason": "It <b>assumed</b>."}]
    return says(
        f"```json\n{json.dumps({'at_fault': 'agent', 'summary': 'It did not ask.', 'evidence': evidence})}\n```"
    )


def review(provider, source, *arguments, budget=1):
    given = json.dumps(PRICES | {"api_base": provider.url})
    call_command("review", source, "--model=openai/critic", "--model-args", given, f"--budget={budget}", *arguments)


def test_a_file_is_reviewed_with_no_database_and_its_report_shows_that(provider, tmp_path, capsys):
    provider.answer = lambda request: blames(99 if len(request["messages"]) == 2 else 2)
    file, reviewed = scripted.write(tmp_path / "run.json", viewing.booking_run()), tmp_path / "reviewed.json"
    review(provider, file, "-o", reviewed, "--json")
    lines = sorted(map(json.loads, capsys.readouterr().out.splitlines()), key=lambda line: line["trial"])
    assert [(line["trial"], line["remarks"][0]["turn"]) for line in lines] == [(1, 2), (2, 2)]
    assert lines[0]["cost"] == pytest.approx(2 * CALL_COST)
    assert "turn 99, which the dialogue does not have" in provider.requests[-1]["messages"][-1]["content"]

    cases = [json.loads(request["messages"][1]["content"]) for request in provider.requests]
    assert any(
        field["field"].endswith("total_baggages") for case in cases for field in case["computed"]["wrong_fields"]
    )
    assert any(violation["turn"] == 6 for case in cases for violation in case["computed"]["violations"])
    assert any(message["text"] == viewing.HOSTILE for case in cases for message in case["dialogue"])
    assert len({request["messages"][0]["content"] for request in provider.requests}) == 1

    review(provider, reviewed)
    assert len(provider.requests) == 4
    call_command("report", reviewed, "-o", tmp_path / "run.html")
    assert (tmp_path / "run.html").read_text().count("Review by openai/critic") == 2


def test_a_stored_run_is_reviewed_within_its_budget_and_only_with_real_turns(provider, store):
    run = store(viewing.booking_run())
    provider.answer = lambda _: blames(1)
    with pytest.raises(CommandError, match="budget"):
        review(provider, run.pk, budget=0.001)
    assert provider.requests == []
    provider.answer = lambda _: blames(-1)
    with pytest.raises(CommandError, match="no usable review"):
        review(provider, run.pk)
    assert not TrialReview.objects.exists()
    provider.answer = lambda _: blames(1)
    review(provider, run.pk)
    review(provider, run.pk, "--passes")
    assert (TrialReview.objects.count(), len(provider.requests)) == (3, 6 + 3)


@pytest.mark.django_db(transaction=True)
def test_the_admin_starts_a_review_which_changes_no_score(start, provider, store, client, admin_client):
    run = store(viewing.booking_run())
    before = Run.objects.values().get(pk=run.pk)
    provider.answer = lambda _: blames(2)
    action = {"action": "review_with_model", "_selected_action": run.pk}
    address = admin_client.post("/admin/leaderboard/run/", action).url
    job = work(start(address))
    assert (job.state, job.spent) == ("done", pytest.approx(2 * CALL_COST))
    assert Run.objects.values().get(pk=run.pk) == before
    assert "openai/judge reviewed 2 trials" in client.get(run.get_absolute_url()).text
    page = run.trials.get(number=1).get_absolute_url()
    for shown in (client.get(page).text, client.get(f"{page}report.html").text):
        assert "Review by openai/judge blames the agent" in verdict(shown)
        assert "It &lt;b&gt;assumed" in shown
    [listed] = client.get(f"/api/v1{page}").json()["reviews"]
    assert (listed["model"], listed["at_fault"], listed["remarks"][0]["turn"]) == ("openai/judge", "agent", 2)
    again = {"judge_model": job.endpoints["judge"], "budget": 1, "concurrency": 1}
    assert "No trial is left" in admin_client.post(address, again).text


def test_a_files_own_reviews_and_verdicts_are_shown_on_an_unchecked_run(db, client, tmp_path):
    content = viewing.booking_run()
    content["info"]["environment_info"]["domain_name"] = "elsewhere"
    errors = [
        {"source": "agent", "turn_idx": 6, "severity": "critical", "reasoning": "Added a bag."},
        {"source": "user", "turn_idx": 500, "reasoning": "Made up a name."},
    ]
    trial = content["simulations"][1]
    trial |= {"review": {"summary": "Two slips.", "has_errors": True, "errors": errors}, "user_only_review": "junk"}
    trial["reward_info"]["nl_assertions"] = [{"nl_assertion": "No bags.", "met": False, "justification": "One was."}]
    [results] = formats.read(scripted.write(tmp_path / "run.json", content), keep=True)
    run, _ = create_run(Run(origin=Run.Origin.IMPORT, is_public=True), audit_run(results))
    page = client.get(run.trials.get(number=1).get_absolute_url()).text
    shown = verdict(page)
    assert "✗ No bags. One was." in shown
    assert "Review by a model that the file does not name It came with the file." in shown
    assert "Turn 6, agent (critical): Added a bag. cites a turn that does not exist user: Made up a name." in shown
    assert "#turn-500" not in page
