"""Jobs, from the admin's forms to their verdicts. This process is the worker, and the models answer over HTTP."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import msgspec
import pytest
from django.contrib.auth.models import User

from domains import registry
from domains.telecom import compose
from harness.live.pace import FIRST_PACE
from harness.results.formats.stored import pack
from leaderboard.models import Claim, Endpoint, Job, Play, Run, SavedReply, TaskSet
from leaderboard.models.claims import LoadedContent
from leaderboard.services.boards import baselines
from leaderboard.services.jobs import concluding, control, leases, playing
from tests import scripted
from tests.provider import CALL_COST, Crowd, Failure, Provider, Solver, says

# A worker's database thread has a connection of its own, and sees only what is committed.
pytestmark = pytest.mark.django_db(transaction=True)
START = "/admin/leaderboard/job/add/"
AIRLINE = registry.get("airline", "2025")
LIMITS = {"budget": 5, "concurrency": 4}
RUN = {"domain": "airline", "edition": "2025", "split": "test", "agent": "llm_agent", "trials": 1, "seed": 300}
RUN |= {"max_steps": 200, "max_errors": 10}


@pytest.fixture
def provider():
    with Provider(Solver(AIRLINE.tasks.values())) as provider:
        yield provider


@pytest.fixture
def models(provider):
    prices = {"input_price": 1, "output_price": 2}
    return {
        f"{role}_model": Endpoint.objects.create(
            name=role, litellm_name=f"openai/{role}", base_url=provider.url, **prices
        ).pk
        for role in ("agent", "user", "judge")
    }


@pytest.fixture
def start(admin_client, models):
    def start(address=START, **fields):
        fields = (RUN if address == START else {"trials": 1}) | LIMITS | models | fields
        before = Job.objects.count()
        page = admin_client.post(address, fields).text
        assert Job.objects.count() == before
        assert (confirmation := re.search(r'name="confirm" value="(\w+)"', page)), re.findall(r'class="error.*', page)
        for _ in range(2):
            assert admin_client.post(address, fields | {"confirm": confirmation[1]}).status_code == 302
        assert Job.objects.count() == before + 1
        return Job.objects.first()

    return start


def work(job):
    while active := list(job.plays.filter(state=Play.State.ACTIVE).order_by("position")):
        assert len(active) <= (job.concurrency or Job.objects.get(pk=job.pk).pace)
        playing.play_trial(active[0].pk)
        # As a broker may.
        playing.play_trial(active[0].pk)
    concluding.conclude(job.pk)
    return Job.objects.get(pk=job.pk)


def test_a_budget_stops_a_run_and_a_raised_one_finishes_it_with_no_call_repeated(start, provider, admin_client, client):
    job = work(start(budget=0.02, publish="on"))
    assert (job.state, job.run.status, job.run.pass_k) == ("stopped", "incomplete", {})
    assert 0.02 - 2 * CALL_COST < job.spent <= 0.02
    assert SavedReply.objects.exists()
    assert "budget of $0.02 is spent" in admin_client.post(f"/jobs/{job.pk}/resume/", follow=True).text
    page = client.get(job.run.get_absolute_url()).text
    assert job.run.trials.first().get_absolute_url() in page
    assert "budget" not in page

    admin_client.post(f"/admin/leaderboard/job/{job.pk}/change/", LIMITS)
    assert "is spent" not in admin_client.get(job.get_absolute_url()).text
    admin_client.post(f"/jobs/{job.pk}/resume/")
    job = work(job)
    run = job.run
    assert (job.state, run.status, run.split, run.pass_k, run.trial_count) == ("done", "verified", "test", {"1": 1}, 20)
    spoken = [each for trial in run.trials.all() for each in trial.transcript.trajectory.messages if each.seconds]
    assert len(provider.requests) == len(spoken)
    assert job.spent == pytest.approx(len(spoken) * CALL_COST)
    assert (job.agent_spent, job.user_spent) == pytest.approx((run.agent_cost * 20, run.user_cost * 20))
    assert not SavedReply.objects.exists()


def test_a_budget_holds_while_trials_are_played_at_once(start, provider):
    job, solver = start(budget=0.1, concurrency=20), provider.answer
    provider.answer = Crowd(lambda each: time.sleep(0.02) or solver(each), 2, after=1)
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(playing.play_trial, job.plays.values_list("pk", flat=True)))
    job.refresh_from_db()
    assert (job.state, job.spent) == ("stopped", pytest.approx(len(provider.requests) * CALL_COST))
    assert 0.09 < job.spent <= 0.1
    assert provider.most_in_flight > 1


def test_with_no_concurrency_more_trials_are_let_in_as_replies_come_and_fewer_after_a_429(start, provider):
    job, solver = start(concurrency=""), provider.answer
    active = job.plays.filter(state=Play.State.ACTIVE).order_by("position")
    assert active.count() == FIRST_PACE
    playing.play_trial(active[0].pk)
    assert active.count() == Job.objects.get().pace == FIRST_PACE + len(provider.requests)
    refusals = [Failure(429)]
    provider.answer = lambda each: refusals.pop() if refusals else solver(each)
    playing.play_trial(active[0].pk)
    assert Job.objects.get().pace <= FIRST_PACE


def test_pause_resume_and_cancel(start, provider, admin_client):
    job = start(num_tasks=3)
    admin_client.post(f"/jobs/{job.pk}/pause/")
    assert (work(job).state, provider.requests) == ("paused", [])
    admin_client.post(f"/jobs/{job.pk}/resume/")
    playing.play_trial(job.plays.get(position=0).pk)
    chosen = {"action": "cancel", "_selected_action": job.pk}
    for asking in (admin_client.post("/admin/leaderboard/job/", chosen), admin_client.get(f"/jobs/{job.pk}/cancel/")):
        assert "Cancel for good?" in asking.text
    assert f'href="/jobs/{job.pk}/cancel/"' in admin_client.get(job.get_absolute_url()).text
    assert Job.objects.get().state == "running"
    admin_client.post("/admin/leaderboard/job/", chosen | {"confirmed": "yes"})
    job = work(job)
    assert (job.state, job.run.status, job.run.trials.count()) == ("cancelled", "incomplete", 1)
    assert "cannot be resumed" in admin_client.post(f"/jobs/{job.pk}/resume/", follow=True).text


def test_resuming_calls_an_endpoint_as_it_is_now(start, provider, admin_client):
    with Provider(lambda request: Failure(401, "No.")) as wrong:
        Endpoint.objects.update(base_url=wrong.url)
        job = work(start(num_tasks=1))
        assert (job.state, len(wrong.requests)) == ("stopped", 1)
        Endpoint.objects.update(base_url=provider.url, arguments={"temperature": 1})
        Endpoint.objects.filter(name="agent").update(litellm_name="openai/other")
        assert "now names openai/other" in admin_client.post(f"/jobs/{job.pk}/resume/", follow=True).text
        Endpoint.objects.filter(name="agent").update(litellm_name="openai/agent")
        admin_client.post(f"/jobs/{job.pk}/resume/")
        assert (work(job).state, len(wrong.requests)) == ("done", 1)
    assert {each["temperature"] for each in provider.requests} == {0}


def test_task_ids_may_hold_spaces(start):
    ids = ["2[PERSONA:In a hurry]", "plain", "with space", "unchosen"]
    tasks = [msgspec.structs.replace(AIRLINE.tasks["2"], id=key) for key in ids]
    task_set = TaskSet.objects.create(name="S", slug="s", domain="airline", edition="2025", packed_tasks=pack(tasks))
    job = start(task_set=task_set.pk, task_ids='2[PERSONA:In a hurry]  plain "with space"')
    assert sorted(job.plays.values_list("task_key", flat=True)) == ids[:3]


@pytest.mark.parametrize("kind", ["job", "run"])
def test_a_job_is_not_deleted_from_under_its_workers(start, admin_client, kind):
    job = start(num_tasks=2)
    listing, pk = f"/admin/leaderboard/{kind}/", job.pk if kind == "job" else job.run_id
    at_once = {"action": "delete_selected", "_selected_action": pk, "post": "yes"}
    for refusal in (admin_client.post(f"{listing}{pk}/delete/", {"post": "yes"}), admin_client.post(listing, at_once)):
        assert "which is running. Cancel it first." in refusal.text
    lease = leases.claim(Play.objects.all(), job.plays.first().pk)
    admin_client.post(f"/jobs/{job.pk}/cancel/")
    assert "still being answered" in admin_client.post(listing, at_once).text
    lease.release()
    admin_client.post(listing, at_once)
    assert not Job.objects.exists()


def test_a_refused_key_stops_the_run_at_its_first_call(start, provider):
    provider.answer = lambda request: Failure(401, "No.")
    job = work(start())
    assert (job.state, len(provider.requests)) == ("stopped", 1)
    assert "key for openai/user is missing or was refused" in job.reason


def test_a_trial_that_keeps_failing_leaves_the_run_unscored_until_it_is_resumed(start, provider):
    Endpoint.objects.update(arguments={"num_retries": 1})
    solver = provider.answer
    provider.answer = lambda each: Failure(500) if "case 1." in str(each["messages"][1:]) else solver(each)
    job = work(start(task_ids="0 1 2"))
    assert (job.state, job.run.status, job.run.trials.count()) == ("stopped", "incomplete", 2)
    assert "1 trial could not be finished" in job.reason
    provider.answer = solver
    control.resume(job)
    assert work(job).run.pass_k == {"1": 1}
    assert len({str(each["messages"]) for each in provider.answered}) == len(provider.answered)


def test_a_provider_that_is_down_stops_the_run_before_every_trial_has_tried(start, provider):
    Endpoint.objects.update(arguments={"num_retries": 0})
    provider.answer = lambda request: Failure(503)
    assert (work(start()).state, len(provider.requests)) == ("stopped", control.MAX_FAILURES_IN_A_ROW)


def test_an_unknown_price_needs_a_token_cap(start, admin_client, models):
    Endpoint.objects.update(input_price=None, output_price=None)
    assert "needs a price or a token cap" in admin_client.post(START, RUN | LIMITS | models).text
    assert "This field is required" in admin_client.post(START, RUN | models | {"concurrency": 1}).text
    job = work(start(token_cap=10_000))
    assert (job.state, job.tokens) == ("stopped", 9450)


def test_a_confirmation_holds_only_for_what_was_estimated(admin_client, models):
    confirmation = re.search(r'name="confirm" value="(\w+)"', admin_client.post(START, RUN | LIMITS | models).text)[1]
    assert (
        "nothing has started"
        in admin_client.post(START, RUN | LIMITS | models | {"trials": 9, "confirm": confirmation}).text
    )
    assert not Job.objects.exists()


@pytest.mark.parametrize("is_staff", [False, True])
def test_only_staff_who_may_spend_can(start, store, client, is_staff):
    job, run = start(), store(scripted.whole_run())
    client.force_login(User.objects.create_user("visitor", is_staff=is_staff))
    for address in (START, f"/admin/leaderboard/job/rerun/run/{run.pk}/", f"/admin/leaderboard/job/judge/{run.pk}/"):
        assert client.post(address, RUN).status_code == (403 if is_staff else 302)
    assert client.post(f"/jobs/{job.pk}/cancel/").status_code == 403
    assert client.get(f"/runs/{job.run_id}/progress/").status_code == (200 if is_staff else 404)


@pytest.mark.parametrize(
    "fields",
    [
        {"key_variable": "sk-0123456789abcdefgh"},
        {"key_variable": "TAUBOARD_SECRET_KEY"},
        {"arguments": '{"api_key": "hush"}'},
        {"arguments": '{"mock_response": "Hi"}'},
        {"arguments": "[1]"},
        {"base_url": "http://me:hush@127.0.0.1/v1"},
        {"input_price": 1},
    ],
)
def test_an_endpoint_stores_no_key(admin_client, fields):
    plain = {"name": "one", "litellm_name": "openai/agent"}
    assert admin_client.post("/admin/leaderboard/endpoint/add/", plain | fields).status_code == 200
    assert admin_client.post("/admin/leaderboard/endpoint/add/", plain).status_code == 302
    assert "unknown" in admin_client.get("/admin/leaderboard/endpoint/").text


def test_reruns_of_an_upload(start, models, store, provider, client, admin_client):
    content = scripted.whole_run()
    content["info"]["agent_info"]["llm_args"] = {"temperature": 0.3, "mock_response": "Forged", "user": "someone"}
    run = store(content)
    address = admin_client.post("/admin/leaderboard/run/", {"action": "rerun", "_selected_action": run.pk}).url

    fields = {"trials": 1} | LIMITS | models
    assert "So it will decide nothing" in admin_client.post(address, fields).text
    start = partial(start, declaration="The script answers to both names.")

    assert work(start(address, spot_check=2)).rerun.outcomes.get().is_open
    sent = next(each for each in provider.requests if each["model"] == "agent")
    assert (sent["temperature"], set(sent)) == (
        0.3,
        {"model", "messages", "tools", "tool_choice", "seed", "temperature"},
    )

    outcome = work(start(address, trials=2)).rerun.outcomes.get()
    assert (outcome.verdict, outcome.gap, outcome.pooled, outcome.run.reproduced) == ("reproduced", 0, 2, True)
    assert outcome.rerun.job.run.model_name == "openai/agent"
    assert "openai/agent, which staff declare to serve scripted-agent" in [
        each["rerun"] for each in outcome.differences
    ]

    provider.answer.idle_on = set(AIRLINE.tasks)
    Endpoint.objects.filter(name="agent").update(arguments={"top_p": 0.5})
    rerun = work(start(address)).rerun
    outcome = rerun.outcomes.get()
    assert (outcome.verdict, outcome.score, outcome.run.reproduced) == ("not_reproduced", 0.3, False)
    assert outcome.gap_low < -0.7 < outcome.gap_high < 0
    page = client.get(run.get_absolute_url()).text
    assert "not reproduced" in page
    assert "−70.0" in page
    assert "whole rerun" in client.get(rerun.job.run.get_absolute_url()).text
    assert "−70.0" in admin_client.get("/admin/leaderboard/rerun/").text


def test_a_rerun_under_a_real_name_on_a_server_of_ones_own_stays_private(start, store):
    Endpoint.objects.filter(name="agent").update(litellm_name="openai/gpt-4o")
    assert not start(f"/admin/leaderboard/job/rerun/run/{store(scripted.whole_run()).pk}/").run.is_public


@pytest.mark.parametrize(("edition", "verdict"), [("2025", "not_reproduced"), ("2023", "inconclusive")])
def test_a_rerun_of_a_claim(start, provider, admin_client, edition, verdict):
    provider.answer.idle_on = set(AIRLINE.tasks)
    stated = {"domain": "airline", "edition": edition, "split": "test", "figures": {"1": "90"}, "trials": 4}
    claim = Claim.objects.create(model_name="agent", source="A post", date="2025-09-01", state="approved", **stated)
    address = admin_client.post("/admin/leaderboard/claim/", {"action": "rerun", "_selected_action": claim.pk}).url
    outcome = work(start(address, edition="2025")).rerun.outcomes.get()
    assert (outcome.claim, outcome.verdict, outcome.score) == (claim, verdict, 0.3)
    assert outcome.gap == (pytest.approx(-0.6) if edition == "2025" else None)
    assert {"setting": "trials a task", "original": "4", "rerun": "1", "matters": False} in outcome.differences


def test_fresh_tasks_in_a_private_set_run_verify_and_show_only_scores(start, provider, client):
    tasks = compose.generate(5, 4)
    task_set = TaskSet.objects.create(
        name="F", slug="fresh", domain="telecom", edition="2025", packed_tasks=pack(tasks)
    )
    provider.answer = Solver(tasks, idle_on=[tasks[0].id])
    job = start(task_set=task_set.pk, publish="on")
    playing.play_trial(job.plays.get(position=1).pk)
    page = client.get(f"/runs/{job.run_id}/progress/").text
    assert "<b>1</b> of 4 trials" in page
    assert "/trials/" not in page
    trial = job.run.trials.get()
    run = work(job).run
    assert (run.status, run.domain, run.split, run.pass_k) == ("verified", "telecom", "fresh", {"1": 0.75})
    assert (run.trials.get(position=1).pk, run.trials.get(position=1).task_id) == (trial.pk, trial.task_id)


@pytest.fixture
def judged_tasks(shared, provider):
    tasks = [task for task in registry.get("retail", "2026").tasks.values() if task.judged_assertions][::20]
    provider.answer = Solver(tasks)
    return tasks


def test_a_judge_that_gives_no_verdicts_costs_the_dialogue_nothing(start, provider, judged_tasks):
    solver = provider.answer
    provider.answer = lambda each: says("Fine.") if each["model"] == "judge" else solver(each)
    job = work(start(domain="retail", edition="2026", task_ids=judged_tasks[0].id))
    assert (job.state, job.run.status) == ("stopped", "incomplete")
    provider.answer, before = solver, len(provider.requests)
    control.resume(job)
    job = work(job)
    assert [each["model"] for each in provider.requests[before:]] == ["judge"]
    assert (job.run.pass_k, job.run.judge_cost, job.judge_spent) == (
        {"1": 1},
        pytest.approx(CALL_COST),
        pytest.approx(4 * CALL_COST),
    )


def test_judging_an_upload_again_moves_its_score_and_accuses_nobody(start, store, provider, judged_tasks, client):
    retail, solver = registry.get("retail", "2026"), provider.answer
    simulations = [scripted.simulation(retail, task) for task in judged_tasks]
    simulations[0]["reward_info"]["nl_assertions"] = []
    run = store(scripted.results(retail, simulations))
    assert run.findings.filter(code="judge_incomplete").exists()
    first = judged_tasks[0].judged_assertions[0]
    provider.answer = lambda each: solver.verdicts(each, met=repr(first) in each["messages"][1]["content"])
    run = work(start(f"/admin/leaderboard/job/judge/{run.pk}/")).run
    assert list(run.trials.values_list("reward", flat=True)) == [1, 0]
    assert set(run.findings.values_list("code", flat=True)) == {"tasks_missing", "judge_trusted"}
    assert "changed in 2 of 2 judged trials" in client.get(run.get_absolute_url()).text


def test_baselines_that_an_earlier_release_loaded_for_a_plug_in_are_not_loaded_again(monkeypatch):
    dated = type(registry.get("airline", "2025"))("2025")
    dated.edition = "2026-01-15"
    monkeypatch.setattr(registry, "names", lambda **_: ["airline"])
    monkeypatch.setattr(registry, "editions", lambda name: [dated])
    LoadedContent.objects.create(name="baselines 2026-01-15 airline")
    baselines.load()
    assert (LoadedContent.objects.count(), Run.objects.count()) == (1, 0)


def test_baselines_mark_each_board_once(monkeypatch, admin_client):
    monkeypatch.setattr(registry, "names", lambda **_: ["airline"])
    baselines.load()
    base = Run.objects.published().filter(
        origin="baseline", edition="2025", split="base", status="verified", model=None
    )
    scores = {run.model_name: run.pass_k["1"] for run in base}
    assert scores == {"Baseline: do nothing": 0.38, "Baseline: expected actions": 1}
    assert "can be rerun" in admin_client.get(f"/admin/leaderboard/job/rerun/run/{base[0].pk}/").text
    Run.objects.all().delete()
    baselines.load()
    assert not Run.objects.exists()
