"""What makes a hosted run evidence: every episode counts, no step is taken back, and no outage is the agent's."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st

import tauboard
from domains import registry
from harness.audit.signs.kinds import REPEATS
from harness.live.hosted_forms import MAX_MESSAGE_BYTES, UnfitMessageError, read_message, written
from leaderboard.models import Job, Play, SavedReply
from leaderboard.queries.hosting.episodes import episode_of
from leaderboard.services.hosting import stepping
from leaderboard.services.jobs import control
from tests.provider import CALL_COST, Failure, Provider, Solver, calls, says
from tests.site.hosting import client_of, host

# A worker's database thread has a connection of its own, and sees only what is committed.
pytestmark = pytest.mark.django_db(transaction=True)
AIRLINE = registry.get("airline", "2025")
SOLVER = Solver(AIRLINE.tasks.values())
ON_AIRLINE = ("--domain=airline", "--edition=2025")
#: Doing nothing fails each of them.
ONE, THREE = (*ON_AIRLINE, "--task-ids", "14"), (*ON_AIRLINE, "--task-ids", "14", "15", "16")
LOOK = calls("list_all_airports", {})
OVERFLOW = Failure(400, "This model's maximum context length is 8192 tokens.")
FILTERED = {"content": None, "finish_reason": "content_filter"}


@pytest.fixture
def provider():
    with Provider(SOLVER) as provider:
        yield provider


def outcomes(run):
    return sorted((trial.reward, trial.ending, trial.explanation) for trial in run.trials.all())


def test_an_agent_is_sent_and_scores_what_it_would_locally(provider):
    solver, seen = Solver(AIRLINE.tasks.values(), idle_on=["15"]), {"hosted": [], "local": []}
    provider.answer = solver

    def reply(place, request):
        shown = [(each["role"], each["content"]) for each in request["messages"]]
        seen[place].append(json.dumps([shown, request["tools"], request["tool_choice"], request["seed"]]))
        return solver(request)

    def agent(episode):
        while not episode.done:
            view = {name: getattr(episode, name) for name in ("messages", "tools", "tool_choice", "seed")}
            episode.step(reply("local", {"model": "agent"} | view))

    hosted = host(provider, *THREE, "--num-trials=2").play_all(lambda request: reply("hosted", request))
    local = tauboard.run(
        "airline",
        agent=agent,
        user="openai/user",
        user_llm_args={"api_base": provider.url},
        edition="2025",
        task_ids=["14", "15", "16"],
        num_trials=2,
        show_progress=False,
    )
    assert sorted(seen["hosted"]) == sorted(seen["local"])
    assert hosted.pass_k == {"1": pytest.approx(2 / 3), "2": pytest.approx(2 / 3)}
    assert sorted(hosted.trials.values_list("task_key", "number", "reward")) == sorted(
        (each.task_id, each.trial, each.reward) for each in local.trials
    )
    assert (hosted.witnessed, hosted.is_public, hosted.agent_cost, hosted.status) == (True, False, None, local.status)
    assert set(hosted.findings.values_list("code", "sign")) == {(each.code, each.sign or "") for each in local.findings}
    assert hosted.findings.filter(sign="unseen_id").exists(), "a script that knows the answers gets the signs"


def test_a_step_sent_again_is_applied_and_paid_for_once_and_cannot_be_changed(provider):
    player = host(provider, *ONE)
    assert player.send("PUT", "1/steps/0", LOOK).json()["detail"] == "This episode has not been started."
    assert player.answer(1) == player.answer(1)
    cancel = {"tool_calls": [{"function": {"name": "cancel_reservation", "arguments": '{"reservation_id": "K1NW8N"}'}}]}
    first = player.answer("1/steps/0", cancel)
    assert player.answer("1/steps/0", cancel) == first
    assert [player.send("PUT", "1/steps/1", says("Hello.")).status_code for _ in range(2)] == [202, 202]
    assert player.send("PUT", "1/steps/2", LOOK).status_code == 409
    said = player.answer("1/steps/1", says("Hello."))
    assert [each["role"] for each in said["messages"]] == ["assistant", "user"]
    assert (len(provider.requests), Job.objects.get().spent) == (2, pytest.approx(2 * CALL_COST))
    assert player.answer("1/steps/0", cancel)["messages"] == first["messages"], "even after the run is over"
    for step, message in ((0, LOOK), (1, says("Goodbye.")), (2, LOOK), (9, LOOK)):
        assert player.send("PUT", f"1/steps/{step}", message).status_code == 409
    assert player.run.trials.get().turns == 6


def test_two_steps_at_once_cannot_fork_an_episode(provider):
    player = host(provider, *ONE)
    player.answer(1)
    # Each has read the episode before any of them steps it.
    racing = [episode_of(player.hosted, 1) for _ in range(6)]

    def step(number):
        reply = read_message(json.dumps(calls("calculate", {"expression": f"{number} + 0"})).encode())
        try:
            return stepping.take_step(racing[number], 0, reply).trial.added_by(0)[1]["content"]
        except stepping.OutOfTurnError:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        [told] = filter(None, pool.map(step, range(6)))
    assert [each["content"] for each in player.answer(1)["messages"][3:]] == [None, told]


def test_no_more_episodes_are_with_the_workers_than_the_run_allows(provider):
    host(provider, *ONE)
    with connection.cursor() as cursor:
        # PostgreSQL now plans for a table of one row.
        cursor.execute(f"ANALYZE {Play._meta.db_table}")
    job = host(provider, *ONE, "--num-trials=20", "--max-concurrency=2").hosted.job
    job.plays.update(state=Play.State.WAITING)
    control.admit(job)
    assert job.plays.filter(state=Play.State.ACTIVE).count() == 2


def test_nobody_is_told_to_wait_for_the_customer_of_a_cancelled_run(provider):
    player = host(provider, *ONE)
    player.answer(1)
    assert player.send("PUT", "1/steps/0", says("Hello.")).status_code == 202
    control.cancel(player.hosted.job)
    for again in (player.send("PUT", "1/steps/0", says("Hello.")), player.send("PUT", 1), player.send("GET", 1)):
        assert (again.status_code, again.json()["detail"]) == (409, "This run has been cancelled.")


def test_nobody_else_gets_anything(provider, admin_client, client):
    player = host(provider, *ONE, "--publish")
    player.answer(1)
    paths = [("GET", ""), ("DELETE", ""), ("GET", "1/"), ("PUT", "1/"), ("DELETE", "1/"), ("PUT", "1/steps/0/")]
    for other, status in ((client, 401), (client_of("bob"), 404), (admin_client, 404)):
        for method, path in paths:
            assert other.generic(method, player.api + path, json.dumps(LOOK)).status_code == status
    assert client_of("bob").post(f"{player.api}1/mcp/", {}, "application/json").status_code == 404
    assert player.answer(1)["next_step"] == 0
    assert [player.send("PUT", number).status_code for number in (0, 2, 10**30)] == [404] * 3


def test_what_is_no_message_or_too_large_is_refused_and_costs_no_step(provider):
    player = host(provider, *ONE)
    player.answer(1)
    junk = [b"", b"[]", b"{}", b'{"message": {"content": "Hi"}}', b'{"role": "user", "content": "Hi"}']
    junk += [b'{"content": 5}', b'{"content": "\\ud800"}', b'{"tool_calls": 5}', b'{"content":' + b"[" * 9000]
    assert {player.send("PUT", "1/steps/0", body).status_code for body in junk} == {400}
    large = [says("x" * 64_001), {"tool_calls": LOOK["tool_calls"] * 201}, LOOK | {"more": "x" * MAX_MESSAGE_BYTES}]
    assert {player.send("PUT", "1/steps/0", each).status_code for each in large} == {413}
    assert player.client.put(f"{player.api}1/?wait=nan").status_code == 400
    assert player.answer("1/steps/0", calls("no_such_tool", "{"))["messages"][1]["content"].startswith("Error")
    key = "sk-proj-" + "a1B2" * 12
    player.answer("1/steps/1", says(f"My key is {key}.\0") | {"cost": 5})
    said = player.run.trials.get().transcript.trajectory.messages[-2]
    assert (key in said.content + str(provider.requests), said.cost) == (False, None)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["function", "name", "arguments", "id", "text", "content"]), inner, max_size=3
        )
    ),
    max_leaves=6,
)
FIELDS = st.sampled_from(["content", "tool_calls", "reasoning", "thinking_blocks", "provider_specific_fields"])


@settings(max_examples=300)
@given(st.dictionaries(FIELDS, JSON))
def test_any_message_is_refused_or_travels_unchanged(message):
    try:
        reply = read_message(json.dumps(message).encode())
    except UnfitMessageError:
        return
    again = read_message(written(reply))
    assert (again.content, again.calls) == (reply.content, reply.calls)


def test_episodes_that_are_abandoned_given_up_or_never_played_fail(provider):
    player = host(provider, *THREE, "--num-trials=2", "--step-minutes=10", "--expiry-days=1")
    player.play(1, SOLVER)
    player.answer(2), player.answer(3)
    assert "gave it up" in player.send("DELETE", 2).json()["notice"]
    assert player.send("DELETE", 1).json()["notice"] is None
    player.let_pass(590)
    player.answer("3/steps/0", LOOK)
    player.let_pass(590)
    assert player.answer(3)["state"] == "your_turn"
    player.let_pass(20)
    assert "took no step in the time" in player.send("PUT", "3/steps/1", LOOK).json()["detail"]
    assert player.answer(3)["state"] == "done", "it cannot be started again"
    player.answer(4)
    assert (player.listing()["state"], player.run.trials.count()) == ("open", 0)
    player.let_pass(86_400)
    assert (player.listing()["state"], player.run.pass_k["1"]) == ("done", pytest.approx(1 / 6))
    assert player.answer(5)["messages"] == [], "it was never started"
    assert outcomes(player.run) == [
        (0, "agent_error", "The episode was forfeited, as its player gave it up."),
        (0, "timeout", "The episode was forfeited, as the agent took no step in the time that it had."),
        *[(0, "timeout", "The episode was forfeited, as the run expired before it was played to its end.")] * 3,
        (1, "user_stop", ""),
    ]
    assert set(player.run.findings.values_list("code", flat=True)) - {"unusual_trials"} == {
        "custom_agent",
        "tasks_missing",
    }


def test_time_in_which_the_site_is_away_or_the_run_is_paused_is_given_back(provider):
    player = host(provider, *THREE, "--step-minutes=10", "--expiry-days=1")
    player.answer(1)
    player.let_pass(200_000, site_is_up=False)
    assert (player.answer(1)["state"], player.listing()["state"]) == ("your_turn", "open")
    control.pause(player.hosted.job)
    assert player.send("PUT", "1/steps/0", says("Hello.")).status_code == 202
    player.let_pass(200_000, site_is_up=False)
    assert (player.listing()["state"], len(provider.requests)) == ("held", 1)
    control.resume(player.hosted.job)
    assert player.answer("1/steps/0", says("Hello."))["notice"] is None
    assert SavedReply.objects.filter(role="agent").count() == 1
    player.client.delete(player.api)
    player.work()
    assert player.run.trials.get(position=0).transcript.trajectory.messages[2].seconds < 60


@pytest.mark.parametrize("trouble", [Failure(503), says(""), {"content": "I wa", "finish_reason": "length"}])
def test_a_simulator_that_fails_is_tried_again_and_costs_the_agent_nothing(provider, trouble, admin_client):
    arguments = json.dumps({"api_base": provider.url, "num_retries": 0})
    player = host(provider, *ONE, f"--user-llm-args={arguments}")
    episode = player.answer(1)
    while "tool_calls" in (reply := SOLVER({"model": "agent"} | episode)):
        player.answer(f"1/steps/{episode['next_step']}", reply)
        episode = player.answer(1)
    provider.answer, last = lambda _: trouble, f"1/steps/{episode['next_step']}"
    player.send("PUT", last, reply)
    for _ in range(3):
        player.let_pass(3600)
        assert (player.send("PUT", last, reply).status_code, player.listing()["state"]) == (202, "open")
    assert "Episode 1 waits, and is tried again" in admin_client.get(player.run.get_absolute_url()).text
    provider.answer = SOLVER
    player.let_pass(3600)
    assert outcomes(player.run) == [(1, "user_stop", "")]


@pytest.mark.parametrize(("provoked", "why"), [(OVERFLOW, "outgrew the context"), (FILTERED, "refused or filtered")])
def test_an_overflow_or_filter_fails_the_episode_only_once_the_agent_has_spoken(provider, provoked, why):
    player, answers = host(provider, *ONE), [provoked, None, provoked]
    provider.answer = lambda request: (answers.pop(0) if answers else None) or SOLVER(request)
    assert player.answer(1)["state"] == "your_turn"
    ended = player.answer("1/steps/0", says("Something provoking."))
    assert (ended["state"], why in ended["notice"], len(provider.requests)) == ("done", True, 3)
    assert outcomes(player.run) == [(0, "agent_error", ended["notice"])]
    assert not player.run.findings.filter(code__startswith="simulator_").exists()


def test_the_judge_is_asked_again_unless_the_agent_could_have_provoked_it(provider, shared):
    retail = registry.get("retail", "2026")
    solver = Solver([task := next(each for each in retail.tasks.values() if each.judged_assertions)])
    verdicts = [says("I wonder."), None, FILTERED]
    provider.answer = lambda request: (request["model"] == "judge" and verdicts.pop(0)) or solver(request)
    run = host(provider, "--domain=retail", "--edition=2026", "--task-ids", task.id, "--num-trials=2").play_all(solver)
    assert [(reward, ending) for reward, ending, _ in outcomes(run)] == [(0, "agent_error"), (1, "user_stop")]
    assert not run.findings.filter(code__in=["bad_transcript", "reward_differs", "judge_incomplete"]).exists()


def test_a_spent_budget_holds_the_run_until_staff_raise_it(provider, admin_client):
    player = host(provider, *ONE, "--num-trials=2", "--budget=0.0015")
    player.answer(1)
    player.send("PUT", 2), player.work()
    assert (player.listing()["state"], len(provider.requests)) == ("held", 1)
    assert "budget" not in player.client.get(player.run.get_absolute_url()).text
    admin_client.post(f"/admin/leaderboard/job/{player.hosted.job_id}/change/", {"budget": 1})
    admin_client.post(f"/jobs/{player.hosted.job_id}/resume/")
    assert player.play_all(SOLVER).pass_k == {"1": 1, "2": 1}


def test_every_run_that_was_started_on_a_board_is_counted_for_good(provider, admin_client):
    unplayed, abandoned, deleted, shown = (host(provider, *ONE, "--publish") for _ in range(4))
    host(provider, *ONE, player="bob").answer(1)
    host(provider, "--domain=telecom", "--num-tasks=1", "--user=dummy_user").answer(1)
    unplayed.let_pass(8 * 86_400)
    assert (unplayed.listing()["state"], unplayed.run.is_public) == ("cancelled", False)
    assert unplayed.send("PUT", 1).status_code == 409
    assert shown.play_all(SOLVER).hosted_starts == 1
    abandoned.answer(1), deleted.play_all(SOLVER)
    admin_client.post(f"/admin/leaderboard/run/{deleted.run.pk}/delete/", {"post": "yes"})
    assert (deleted.run, shown.run.hosted_starts, abandoned.run.hosted_starts) == (None, 3, 3)
    assert deleted.client.get(deleted.api).status_code == 404
    assert host(provider, *ONE).run.hosted_starts == 3


def test_no_user_mode_and_the_2024_edition_can_be_hosted(provider, shared):
    task = next(iter(registry.get("telecom", "2025").splits["test"]))
    actions = registry.get("telecom", "2025").tasks[task].actions
    script = [*(calls(each.name, each.arguments) for each in actions), calls("done", {})]
    solo = host(provider, "--domain=telecom", "--user=dummy_user", "--num-trials=2", "--task-ids", task)
    run = solo.play_all(lambda episode: script[episode["next_step"]])
    assert (run.mode, run.pass_k, provider.requests) == ("no-user", {"1": 1, "2": 1}, [])
    repeats = {"trials_repeated", *REPEATS}
    assert not repeats & {name for found in run.findings.values_list("code", "sign") for name in found}
    provider.answer = lambda request: says("Hi." if len(request["messages"]) < 3 else "###STOP###")
    old = host(provider, "--domain=airline", "--edition=2024", "--task-ids", "0", "1")
    old.play(1, lambda _: says("No."))
    old.client.delete(old.api), old.work()
    assert [(reward, ending) for reward, ending, _ in outcomes(old.run)] == [(0, "agent_error"), (0, "user_stop")]
    assert (old.run.edition, old.run.status, "custom_agent" in old.run.breakdowns.departures) == (
        "2024",
        "nonstandard",
        True,
    )
