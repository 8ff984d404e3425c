"""A hosted run on a real site, played by `tauboard play` and by the official MCP client."""

import asyncio
import json
import subprocess
import threading
from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import httpx2
import pytest
import urllib3
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from harness.commands import CommandError
from harness.commands import play as command
from leaderboard import places
from tests.processes import MANAGE, Site, wait_for
from tests.provider import Failure, Gate, Provider
from tests.servers import free_port
from tests.system.hosted_tasks import PHONE_TASK, SOLVER, TELECOM

THREE = ("--domain=airline", "--edition=2025", "--task-ids", "14", "15", "16")
#: One process serves every test, since to start one takes longer than most of them do.
CONSOLE = """
import sys
from django.core.management import call_command
from leaderboard.services.site import tokens

for line in sys.stdin:
    print("=", eval(line), flush=True)
"""
CRASHING = """
import os

def agent(episode):
    episode.call("list_all_airports")
    os._exit(9)
"""


def solves(episode):
    while not episode.done:
        # The script knows nothing of the call that came before a crash.
        episode.step(SOLVER({"model": "agent", "messages": [each for each in episode.messages if not is_look(each)]}))
    assert (episode.reward, episode.result) == (None, None)


def is_look(message):
    return any(call["function"]["name"] == "list_all_airports" for call in message.get("tool_calls", ()))


def broken(episode):
    raise RuntimeError("A typing mistake.")


def quits(episode):
    if "case 0" in episode.messages[2]["content"]:
        solves(episode)
    elif "case 1" in episode.messages[2]["content"]:
        episode.fork()


def serve(site, port):
    """With the only worker that a hosted run needs."""
    site.worker = site.serve(f"--port={port}", "--no-worker").start("worker", "--queue=models")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("home"), WEB_CONCURRENCY="2") as site:
        serve(site, free_port())
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([*MANAGE, "shell", "-c", CONSOLE], env=site.environment, **streams) as site.console:
            site.token = evaluated(site, "tokens.create(User.objects.create_user('ada'))")[-1].split()[-1]
            yield site


def evaluated(site, expression):
    """The lines that it prints on the site's database, and last its value."""
    print(expression, file=site.console.stdin, flush=True)
    lines = []
    for line in site.console.stdout:
        lines.append(line.strip())
        if line.startswith("= "):
            return lines
    pytest.fail("The console has ended.")


@pytest.fixture
def provider():
    with Provider(SOLVER) as provider:
        yield provider


@pytest.fixture
def play(served, monkeypatch, capsys, tmp_path):
    """Runs the command in this process, with a function or with flags. Gives what it said, and its exit code."""
    monkeypatch.setenv("TAUBOARD_TOKEN", served.token)
    monkeypatch.chdir(tmp_path)
    parser = ArgumentParser()
    command.add_arguments(parser)

    def play(path, *flags, agent=None, meanwhile=lambda: None):
        monkeypatch.setattr(command, "load_function", lambda _: agent)
        args, codes = parser.parse_args([served.url + path, *flags, *(["--agent=own:agent"] if agent else [])]), []
        # It would wait for ever for a site that is gone.
        playing = threading.Thread(target=lambda: codes.append(command.run(args)), daemon=True)
        playing.start()
        meanwhile()
        playing.join(180)
        return "".join(capsys.readouterr()), codes[0]

    return play


def grant(site, provider, *flags):
    user = [flag for flag in provider.flags if flag.startswith("--user")]
    return evaluated(site, f"call_command('host_run', '--for=ada', *{[*user, *flags]})")[-2]


def api(site, path, method="GET"):
    headers = {"Authorization": f"Token {site.token}"}
    return urllib3.request(method, f"{site.url}/api/v1{path}", headers=headers, timeout=90).json()


def test_play_goes_on_after_its_own_crash_and_after_the_sites(served, provider, play, tmp_path):
    path = grant(served, provider, *THREE)
    (tmp_path / "crashing.py").write_text(CRASHING)
    own = served.environment | {"TAUBOARD_TOKEN": served.token, "TAUBOARD_HOME": str(tmp_path / "none")}
    crashing = [*MANAGE, "play", served.url + path, "--agent=crashing:agent", "--max-concurrency=1"]
    assert subprocess.run(crashing, cwd=tmp_path, env=own, timeout=120).returncode == 9
    assert not (tmp_path / "none").exists(), "a player needs no site of its own"

    provider.answer = gate = Gate(SOLVER, after=0)

    def crash_the_site():
        wait_for(lambda: len(gate.held) == 3)
        served.kill(served.server)
        served.kill(served.worker)
        gate.opened.set()
        serve(served, served.url.rpartition(":")[2])

    said, code = play(path, agent=solves, meanwhile=crash_the_site)
    assert (code, "pass^1 66.7%" in said, "raised" in said) == (0, True, False), said
    run = api(served, path)
    assert (run["witnessed"], run["pass_k"]) == (True, {"1": pytest.approx(2 / 3)})
    looks = [sum(map(is_look, api(served, f"{path}episodes/{number}/")["messages"])) for number in (1, 2, 3)]
    assert looks == [1, 0, 0], "no episode began twice"
    assert "Traceback" not in served.log.read_text()


def test_an_agent_that_raises_or_returns_early_fails_that_episode_alone(served, provider, play, monkeypatch):
    path = grant(served, provider, *THREE)
    said, code = play(path, agent=broken)
    assert (code, said.count("RuntimeError: A typing mistake"), "stay open" in said) == (1, 3, True)
    said, code = play(path, agent=quits)
    assert (code, "pass^1 33.3%" in said, "cannot be forked" in said, "returned before" in said) == (0, *[True] * 3)
    monkeypatch.setenv("TAUBOARD_TOKEN", "tau_wrong")
    with pytest.raises(CommandError, match="unknown or revoked"):
        command.run(Namespace(address=served.url + path))


def test_an_outage_of_the_agents_model_costs_no_episode(served, provider, play):
    path, fates = grant(served, provider, *THREE[:4], "--num-trials=7"), iter([solves])
    said, code = play(path, "--max-concurrency=1", agent=lambda episode: next(fates, broken)(episode))
    states = [each["state"] for each in api(served, f"{path}episodes/")["episodes"]]
    assert (code, "raised in the last 5" in said, states) == (1, True, ["done", *["your_turn"] * 5, "unstarted"])
    said, code = play(path, "--max-concurrency=7", agent=solves)
    assert (code, "pass^1 100.0%" in said) == (0, True)


def test_play_says_that_its_run_is_cancelled(served, provider, play):
    path = grant(served, provider, *THREE[:4])

    def is_cancelled(episode):
        evaluated(served, f"Job.objects.filter(run={path.split('/')[2]}).update(state='cancelled')")
        solves(episode)

    said, code = play(path, agent=is_cancelled)
    assert (code, said.splitlines()[1:]) == (1, ["The run has been cancelled."])


def test_the_standard_agent_is_played_on_a_key_that_stays_with_its_player(served, provider, play):
    path = grant(served, provider, *THREE)
    with Provider(lambda _: Failure(401, "Incorrect API key.")) as own:
        arguments = json.dumps({"api_base": own.url, "api_key": "players-own-key-1"})
        flags = ["--agent-llm=openai/agent", f"--agent-llm-args={arguments}"]
        said, code = play(path, *flags)
        assert (code, "cannot be called" in said) == (1, True)
        own.answer = lambda request: SOLVER(request) | {"reasoning_content": "Thinking."}
        said, code = play(path, *flags)
    assert (code, "pass^1 66.7%" in said, own.keys) == (0, True, {"players-own-key-1"})
    later = [json.dumps(each["messages"]) for each in own.requests if len(each["messages"]) > 3]
    assert {"Thinking." in each for each in later} == {True}, "it gets its reasoning back, as it does locally"
    assert "players-own-key-1" not in {*provider.keys, *served.log.read_text().split()}


@asynccontextmanager
async def connected(site, address, mode):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {site.token}"}, timeout=90) as http,
        Client(streamable_http_client(address, http_client=http), mode=mode) as client,
    ):
        yield client


def test_an_mcp_client_plays_a_telecom_episode(served, provider):
    path = grant(served, provider, "--domain=telecom", "--num-trials=2", "--task-ids", PHONE_TASK.id)
    script = [reply for side, reply in SOLVER._script(PHONE_TASK) if side == "assistant"]

    async def play_over_mcp(number, mode):
        address = api(served, f"{path}episodes/{number}/")["mcp"]
        async with connected(served, address, mode) as client:
            assert TELECOM.policy() in client.instructions
            assert "Customer: This is case 3." in client.instructions
            names = [tool.name for tool in (await client.list_tools()).tools]
            assert sorted(names) == sorted([*TELECOM.agent_tools.tools, "speak_to_customer"])
            assert (await client.call_tool("speak_to_customer", {})).content[0].text == "This is case 3."
            assert (await client.call_tool("speak_to_customer", {"text": "Hi."})).is_error
            looks = [client.call_tool("get_details_by_id", {"id": each}) for each in ("L1001", "L1002", "L1002")]
            assert [json.loads(each.content[0].text)["line_id"] for each in await asyncio.gather(*looks)] == [
                *("L1001", "L1002", "L1002")
            ]
        # A new connection for each call, as some frameworks make, numbers each of them alike.
        for reply in script:
            function = reply.get("tool_calls", [{}])[0].get("function")
            call = (function["name"], json.loads(function["arguments"])) if function else None
            async with connected(served, address, mode) as client:
                answer = await client.call_tool(*call or ("speak_to_customer", {"message": reply["content"]}))
        assert [each.text for each in answer.content] == ["###STOP###", "The episode is over."]
        assert api(served, f"{path}episodes/{number}/")["next_step"] == len(script) + 3

    for number, mode in enumerate(("auto", "legacy"), 1):
        asyncio.run(play_over_mcp(number, mode))
    assert wait_for(lambda: api(served, path)["pass_k"]) == {"1": 1, "2": 1}


def test_an_mcp_request_that_is_sent_again_takes_no_step(served, provider):
    path = grant(served, provider, *THREE)
    headers = {"Authorization": f"Bearer {served.token}", "Accept": "application/json, text/event-stream"}

    def send(number, expression="1 + 1"):
        call = {"name": "calculate", "arguments": {"expression": expression}}
        body = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": call}
        address = f"{served.url}/api/v1{path}episodes/1/mcp"
        return urllib3.request("POST", address, json=body, headers=headers, timeout=90).json()["result"]["content"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(send, [1, 1, 2, 1])) == [[{"type": "text", "text": "2.0"}]] * 4
    assert api(served, f"{path}episodes/1/")["next_step"] == 2
    # A client that makes no handshake gives the same id to the one call of each connection.
    assert [send(1, each)[0]["text"] for each in ("2 + 2", "1 + 1")] == ["4.0", "2.0"]
    assert api(served, f"{path}episodes/1/")["next_step"] == 4


def test_a_slow_simulator_holds_up_no_page(served, provider):
    provider.answer, crowd = Gate(SOLVER, after=0), 5 * places.WORKING
    path = grant(served, provider, *THREE[:4], f"--num-trials={crowd}", f"--max-concurrency={crowd}")
    with ThreadPoolExecutor(crowd) as pool:
        starting = [pool.submit(api, served, f"{path}episodes/{number + 1}/", "PUT") for number in range(crowd)]
        try:
            wait_for(lambda: len(provider.answer.held) == crowd, seconds=40)
            assert urllib3.request("GET", served.url, timeout=30).status == 200
            assert not any(each.done() for each in starting)
        finally:
            provider.answer.opened.set()
    assert {each.result()["state"] for each in starting} == {"your_turn"}


def test_the_site_itself_fails_an_abandoned_run(served, provider):
    path = grant(served, provider, *THREE[:4], "--step-minutes=0.001")
    api(served, f"{path}episodes/1/", "PUT")
    assert wait_for(lambda: api(served, path)["pass_k"]) == {"1": 0}
