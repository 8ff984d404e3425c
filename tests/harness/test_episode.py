"""An episode, as an agent's own code steps it."""

import asyncio
import gzip
import json
import random
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

import tauboard
from harness.live import llm
from harness.live.calls import CallError
from harness.live.outcomes import result_of
from harness.replay.grading import grade
from tests.provider import Provider, Solver, calls

LOOK = calls("get_reservation_details", {"reservation_id": "EHGLP3"})


def patient(messages, tools):
    return "###STOP###" if messages[-1]["content"] == "Bye." else "I need help."


def airline(user=patient, task="0", **keywords):
    return tauboard.Episode("airline", task, edition="2025", user=user, **keywords)


def as_reply(message):
    made = [
        {"id": call["id"], "function": {"name": call["name"], "arguments": json.dumps(call["arguments"])}}
        for call in message.get("tool_calls") or []
    ]
    return {"content": message["content"], "tool_calls": made}


def test_importing_it_loads_nothing_and_playing_needs_no_site():
    code = """
import sys, tauboard
assert not {"harness", "domains", "msgspec"} & set(sys.modules)
episode = tauboard.Episode("airline", 0, edition="2025", user=lambda *_: "###STOP###")
assert episode.reward == 1 and tauboard.verify
assert not {"django", "celery", "litellm", "leaderboard"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("name", "edition", "mode"),
    [
        ("airline-2026", "2026", "default"),
        ("retail-2025", "2025", "default"),
        ("retail-2026-partial", "2026", "default"),
        ("telecom", None, "default"),
        ("telecom-no-user", None, "no-user"),
        ("telecom-workflow-sample", None, "default"),
    ],
)
def test_the_references_recordings_give_their_outputs_and_rewards(shared, name, edition, mode):
    with gzip.open(shared / "vectors" / f"{name}.json.gz") as file:
        recorded = json.load(file)
    domain = recorded["info"]["environment_info"]["domain_name"]
    for trial in recorded["simulations"]:
        messages = trial["messages"][mode == "default" :]
        users, shown = iter([as_reply(each) for each in messages if each["role"] == "user"]), []

        def user(messages, tools, users=users, shown=shown):
            shown[:] = messages
            return next(users)

        episode = tauboard.Episode(domain, trial["task_id"], edition=edition, mode=mode, user=user)
        for message in messages:
            if message["role"] == "assistant":
                assert episode.reward is None
                shown_now = episode.step(as_reply(message))
                assert shown_now == episode.messages[len(episode.messages) - len(shown_now) :]
        outputs = {each["tool_call_id"]: each["content"] for each in episode.messages + shown if each["role"] == "tool"}
        for result in (each for each in messages if each["role"] == "tool"):
            if "errors.pydantic.dev" in result["content"]:
                # Its wording varies with pydantic's version, so the benchmark asks only for an error.
                assert outputs[result["id"]].startswith("Error: ")
            else:
                assert comparable(outputs[result["id"]]) == comparable(result["content"])
        assert episode.result.ending == trial["termination_reason"]
        assert episode.reward == trial["reward_info"]["reward"]
        assert episode.result == replayed(episode)


def replayed(episode):
    """Its result as a replay of its transcript gives it."""
    dialogue = episode._seat.dialogue
    return result_of(grade(dialogue.trajectory(), dialogue.expectation, solo=dialogue.settings.solo))


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize(
    ("domain", "edition", "mode"),
    [("airline", "2024", "default"), ("retail", "2024", "default"), ("telecom", None, "no-user")],
)
def test_careless_play_is_graded_as_its_replay_would_be(domain, edition, mode):
    draws, rewards = random.Random(0), set()
    for task in draws.sample(tauboard.tasks(domain, edition=edition), 30):
        episode = tauboard.Episode(domain, task, edition=edition, mode=mode, user=patient)
        for action in task.actions:
            meant, stray = calls(action.name, action.arguments), calls(action.name, {"no_such": 1})
            both = {"tool_calls": meant["tool_calls"] + stray["tool_calls"]}
            reply = draws.choices([meant, stray, both, LOOK, calls(action.name, "{")], [20, 2, 2, 2, 1])[0]
            if not episode.done:
                episode.fork().step(meant)
                episode.step(reply)
        if not episode.done:
            episode.call("done") if mode == "no-user" else episode.say("Bye.")
        assert episode.result == replayed(episode)
        rewards.add(episode.reward)
    assert rewards == {0, 1}


def comparable(output):
    try:
        return json.loads(output)
    except ValueError:
        return output


@pytest.mark.parametrize(
    ("name", "vectors", "mode"),
    [("telecom-default", "telecom", "default"), ("telecom-no-user", "telecom-no-user", "no-user")],
)
def test_it_shows_what_the_reference_sends_its_agent_and_not_the_task(shared, name, vectors, mode):
    with gzip.open(shared / "requests" / f"{name}.jsonl.gz") as lines:
        recorded = [json.loads(line) for line in lines]
    with gzip.open(shared / "vectors" / f"{vectors}.json.gz") as file:
        task_id = json.load(file)["simulations"][int(recorded[0]["request"]["model"].rpartition("-")[2])]["task_id"]
    users = (each["response"] for each in recorded if each["request"]["model"].startswith("user"))
    episode = tauboard.Episode("telecom", task_id, mode=mode, user=lambda *_: next(users))
    for each in (each for each in recorded if each["request"]["model"].startswith("agent")):
        sent = each["request"]
        assert [chat.get("content") for chat in episode.messages] == [chat.get("content") for chat in sent["messages"]]
        assert (episode.tools, episode.tool_choice) == (sent["tools"], sent["tool_choice"])
        public = repr([episode, *(getattr(episode, name) for name in dir(episode) if not name.startswith("_"))])
        assert "PERSONA" not in public
        episode.step(each["response"])
    assert episode.done


def test_it_takes_a_reply_in_each_sdks_form():
    from openai.types.chat import ChatCompletion, ChatCompletionMessage

    message = {"role": "assistant"} | LOOK
    choice = {"index": 0, "finish_reason": "tool_calls", "message": message}
    completion = {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]}
    whole, lite = ChatCompletion(**completion), llm.load().ModelResponse(**completion)
    parsed = {"tool_calls": [LOOK["tool_calls"][0] | {"function": {"name": "get_reservation_details"}}]}
    parsed["tool_calls"][0]["function"]["arguments"] = {"reservation_id": "EHGLP3"}
    expected = airline().step(message)
    assert json.loads(expected[0]["content"])["reservation_id"] == "EHGLP3"
    for form in (ChatCompletionMessage(**message), whole, whole.choices[0], lite, lite.choices[0].message, parsed):
        assert airline().step(form) == expected
    assert airline().step({"content": [{"type": "text", "text": "Bye."}]})[0]["content"] == "###STOP###"


def test_a_malformed_reply_is_answered_as_in_a_live_run():
    episode = airline()
    for bad in (calls("get_user_details", "{oops"), calls("no_such_tool", {}), {"tool_calls": [{}]}):
        assert episode.step(bad)[0]["content"].startswith("Error: ")
    for no_reply in (None, 3, {"content": 3}, {"tool_calls": ["x"]}):
        with pytest.raises(TypeError):
            episode.step(no_reply)
    assert episode.step({"content": ""}) == []
    assert (episode.reward, episode.result.cause) == (0, "invalid_reply")
    with pytest.raises(tauboard.EpisodeOverError, match="has ended"):
        episode.say("Hello?")


def test_changing_what_it_shows_changes_nothing():
    episode, fresh = airline(), airline()
    episode.step(LOOK)[0]["content"] = "forged"
    fresh.step(LOOK)
    expected = json.dumps([fresh.messages, fresh.tools])
    episode.messages[3]["tool_calls"].clear()
    episode.messages.clear()
    episode.tools[0]["function"]["name"] = "forged"
    assert json.dumps([episode.messages, episode.tools]) == expected


def test_a_fork_goes_its_own_way_to_its_own_result():
    episode = airline()
    twin = episode.fork()
    twin.call("cancel_reservation", reservation_id="EHGLP3")
    for each in (episode, twin):
        assert each.result is None
        assert each.say("Bye.") == "###STOP###"
    assert (episode.reward, episode.result.idle_passes, episode.fork().reward) == (1, True, 1)
    assert (twin.reward, twin.result.cause, twin.result.checks["DB"]) == (0, "extra_write", False)
    assert twin.result.partial_credit.extra_writes == 1
    assert twin.result.violations[0].turn == 2


def test_a_step_whose_user_fails_can_be_taken_again():
    replies = iter(["Hello.", "", "", "", "Still here."])
    episode = airline(lambda *_: next(replies))
    before = episode.messages
    with pytest.raises(CallError, match="empty reply"):
        episode.say("Hi.")
    assert episode.messages == before
    assert episode.say("Hi.") == "Still here."


def test_episodes_wait_for_their_users_together():
    async def play_all(count):
        everyone = asyncio.Barrier(count)

        async def user(messages, tools):
            await everyone.wait()
            return patient(messages, tools)

        async def play():
            episode = await tauboard.Episode.astart("airline", "0", edition="2025", user=user)
            await episode.astep(LOOK)
            await episode.astep("Bye.")
            return episode.reward

        return await asyncio.wait_for(asyncio.gather(*(play() for _ in range(count))), 60)

    assert asyncio.run(play_all(200)) == [1] * 200


def test_thousands_are_small_and_share_nothing():
    airline().step(LOOK)
    tracemalloc.start()
    episodes = [airline() for _ in range(1000)]
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert size / len(episodes) < 200_000

    def play(number):
        if number % 2:
            episodes[number].call("cancel_reservation", reservation_id="EHGLP3")
        episodes[number].say("Bye.")
        return episodes[number].reward

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(play, range(1000))) == [1, 0] * 500


def test_the_user_and_the_judge_can_be_models(shared):
    task = next(each for each in tauboard.tasks("retail") if each.judged_assertions)
    solver = Solver([task])
    with Provider(solver) as provider:
        reach = {"api_base": provider.url, "api_key": "scripted"}
        episode = tauboard.Episode(
            "retail", task, user="openai/user", user_llm_args=reach, judge="openai/judge", judge_llm_args=reach, seed=5
        )
        while not episode.done:
            episode.step(solver({"model": "agent", "messages": episode.messages}))
    assert (episode.reward, episode.result.checks["NL_ASSERTION"]) == (1, True)
    assert (provider.requests[0]["seed"], provider.requests[0]["temperature"], provider.keys) == (5, 0, {"scripted"})


@pytest.mark.parametrize(
    ("keywords", "words"), [({"task": "x"}, "no task"), ({"mode": "solo"}, "no mode"), ({"mode": "no-user"}, "cannot")]
)
def test_what_cannot_be_played_is_refused(keywords, words):
    with pytest.raises(ValueError, match=words):
        airline(**keywords)


def test_another_domains_task_is_refused():
    with pytest.raises(ValueError, match="which airline 2025 does not have"):
        airline(task=tauboard.tasks("retail", edition="2025")[0])


def test_verify_gives_the_commands_reports(shared):
    [report] = tauboard.verify(shared / "vectors" / "telecom-no-user.json.gz")
    assert (report["mode"], report["domain"], len(report["trials"])) == ("no-user", "telecom", 228)
