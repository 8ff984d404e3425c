"""Everything that the player of a hosted run can reach, searched for what its tasks hold."""

import html
import re
from urllib.parse import unquote_plus

import pytest
from django.urls import reverse

from domains.telecom import MANUAL
from leaderboard.models import Trial
from tests.provider import Failure, Provider, calls, says
from tests.site.hosting import host
from tests.site.task_sets import act, make
from tests.site.test_walk import ROUTES

pytestmark = pytest.mark.django_db(transaction=True)
SEED, USERS_CALL, USERS_THOUGHT, PROVIDERS_WORDS = "9182736450", "zzcalled", "zzthought", "zzprovider"


def customer(request):
    """It calls a tool of its own before each answer, and says nothing of its scenario."""
    last = request["messages"][-1]
    if "break down" in str(last["content"]):
        return Failure(400, PROVIDERS_WORDS)
    if last["role"] != "tool":
        return calls("toggle_airplane_mode", {"note": USERS_CALL}) | {"reasoning_content": USERS_THOUGHT}
    return says("###STOP###" if len(request["messages"]) > 6 else "Help me.")


def marks_of(tasks):
    """By kind."""
    return {
        "seed": {SEED},
        "id": {part for task in tasks for part in (task.id[-9:-1], task.id[:40])},
        "customer": {task.start.initialization_actions[0].arguments["phone_number"] for task in tasks},
        "scenario": {task.user_scenario.instructions.reason_for_call[:50] for task in tasks},
        "fault": {fault.label for task in tasks for fault in MANUAL.faults(task)},
        "user's call": {USERS_CALL, USERS_THOUGHT},
        "provider": {PROVIDERS_WORDS},
        "reward": {'"reward"', "✗ failed", "passed so far"},
    }


def addresses_of(player):
    """Every page and API call, on the run and on its newest trial, or else on a baseline's trial of its tasks."""
    run, trial = player.run, Trial.objects.order_by("pk").last() or Trial(pk=1, task_id=1)
    ids = {"run": run.pk, "model": run.model.slug, "own": "own", "task": trial.task_id}
    ids |= {"trial": trial.pk, "other_trial": trial.pk}
    query = f"wait=0&a={run.pk}&b={run.pk}&domain=telecom&split=own&nonstandard=true&agents=custom&by=issue"
    for name, route in ROUTES.items():
        if route.post is None and name not in ("plotly", "api-schema", "health", "method"):
            path = reverse(name, args=[ids.get(kind, 1) for kind in route.ids.split()])
            searches = [f"q=help&{within}" for within in ("", f"run={run.pk}", f"task={trial.task_id}")]
            for each in searches if "search" in name else [query if route.query else "wait=0"]:
                yield from (f"{path}?{each}{ending}" for ending in ("", "&format=csv")[: 1 + ("api-" in name)])
    yield from (f"{run.get_absolute_url()}download/?format={form}" for form in ("tau2", "chat", "csv"))


def answers_to(player):
    for address in addresses_of(player):
        yield address, player.client.get(address)
    for number in (1, 2, 3, 4):
        yield "episode", player.send("GET", number)
        for step, message in ((0, says("Not what was said.")), (99, says("Early.")), (0, b"junk")):
            yield "refusal", player.send("PUT", f"{number}/steps/{step}", message)
    for method in ("tools/list", "prompts/get"):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"name": "episode"}}
        accepted = {"Accept": "application/json, text/event-stream"}
        response = player.client.post(f"{player.api}1/mcp/", body, "application/json", headers=accepted)
        assert "result" in response.json()
        yield method, response


def kinds_seen(player, marks):
    seen = {}
    for address, response in answers_to(player):
        text = f"{response.headers} {response.getvalue().decode()}"
        text = re.sub(r"\\(?=[\"'])", "", html.unescape(unquote_plus(text)))
        for kind, words in marks.items():
            if any(each in text for each in words):
                seen.setdefault(kind, []).append(address)
    return seen


def play_some(player):
    """One is played to its end, one waits on a broken simulator, and one is the agent's to go on with."""
    player.play(1, lambda _: says("Hello."))
    player.answer(2), player.answer(3)
    player.answer("3/steps/0", {"tool_calls": [{"function": {"name": "get_details_by_id", "arguments": "{}"}}]})
    player.send("PUT", "2/steps/0", says("Now break down.")), player.work()


def test_nothing_of_a_private_set_is_ever_given_away(admin_client):
    task_set = make(admin_client, "seed", seed=SEED, count=2)
    marks = marks_of(task_set.for_audit().tasks)
    with Provider(customer) as provider:
        player = host(provider, "--task-set=own", "--num-trials=2", "--publish")
        play_some(player)
        assert PROVIDERS_WORDS in admin_client.get(player.run.get_absolute_url()).text
        assert kinds_seen(player, marks) == {}
        ids = [call["id"] for each in player.answer(3)["messages"] for call in each.get("tool_calls", ())]
        assert [len(each) for each in ids] == [29], "one made from its turn would count the user's calls"
        player.client.delete(player.api), player.work()
    assert player.run.witnessed
    assert kinds_seen(player, marks) == {}
    act(admin_client, "make_public", task_set)
    shown = set(kinds_seen(player, marks))
    assert shown >= set(marks) - {"seed", "provider"}, "or their absence would prove nothing"


def test_on_public_tasks_nothing_of_the_run_is_given_away_until_it_is_over():
    tasks = [MANUAL.tasks[key] for key in MANUAL.splits["test"][:2]]
    with Provider(customer) as provider:
        ids = [each.id for each in tasks]
        player = host(provider, "--domain=telecom", "--num-trials=2", "--publish", "--task-ids", *ids)
        play_some(player)
    assert kinds_seen(player, marks_of(tasks) | {"id": set(ids), "customer": set()}) == {}
