"""A hosted run on a real site, played by `tauboard play` and by the official MCP client."""

import asyncio
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import httpx2
import pytest
import urllib3
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from leaderboard import places
from tests.cache import ROOT
from tests.processes import MANAGE, Site, wait_for
from tests.provider import Failure, Gate, Provider
from tests.servers import free_port
from tests.system.hosted_tasks import PHONE_TASK, SOLVER, TELECOM

THREE = ("--domain=airline", "--edition=2025", "--task-ids", "14", "15", "16")
AGENTS = """
import os, pathlib
from tests.system.hosted_tasks import SOLVER

def solves(episode):
    while not episode.done:
        episode.step(SOLVER({"model": "agent", "messages": episode.messages}))
        if pathlib.Path("crash").exists():
            os._exit(9)
    assert (episode.reward, episode.result) == (None, None)

def broken(episode):
    raise RuntimeError("A typing mistake.")

def quits(episode):
    if "case 0" in episode.messages[2]["content"]:
        solves(episode)
    elif "case 1" in episode.messages[2]["content"]:
        episode.fork()
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("home"), WEB_CONCURRENCY="2") as site:
        site.serve(f"--port={free_port()}").add_user("ada")
        site.token = site.run("create_token", "ada").stdout.split()[-1]
        yield site


@pytest.fixture
def provider():
    with Provider(SOLVER) as provider:
        yield provider


@pytest.fixture
def play(served, tmp_path):
    """Starts the command, from a folder of the player's own, with no site there."""
    (tmp_path / "agents.py").write_text(AGENTS)

    def play(path, *flags, token=served.token):
        own = {"TAUBOARD_TOKEN": token, "TAUBOARD_HOME": str(tmp_path / "none"), "PYTHONPATH": str(ROOT)}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = [*MANAGE, "play", served.url + path, *flags]
        return subprocess.Popen(command, cwd=tmp_path, env=served.environment | own, **streams)

    yield play
    assert not (tmp_path / "none").exists()


def ended(process):
    try:
        return process.communicate(timeout=120)[0], process.returncode
    finally:
        process.kill()


def grant(site, provider, *flags):
    user = [flag for flag in provider.flags if flag.startswith("--user")]
    return site.run("host_run", "--for=ada", *user, *flags).stdout.splitlines()[-1]


def api(site, path, method="GET"):
    headers = {"Authorization": f"Token {site.token}"}
    return urllib3.request(method, f"{site.url}/api/v1{path}", headers=headers, timeout=90).json()


def test_play_goes_on_after_its_own_crash_and_after_the_sites(served, provider, play, tmp_path):
    path = grant(served, provider, *THREE)
    said, code = ended(play(path, "--agent=agents:solves", token="tau_wrong"))
    assert (code, "unknown or revoked" in said) == (2, True)
    said, code = ended(play(path, "--agent=agents:broken"))
    assert (code, said.count("RuntimeError: A typing mistake"), "stay open" in said) == (1, 3, True)
    (tmp_path / "crash").touch()
    assert ended(play(path, "--agent=agents:solves"))[1] == 9
    (tmp_path / "crash").unlink()

    provider.answer = gate = Gate(SOLVER, after=0)
    player = play(path, "--agent=agents:solves")
    wait_for(lambda: gate.held)
    served.kill(served.server)
    gate.opened.set()
    served.serve(f"--port={served.url.rpartition(':')[2]}")
    said, code = ended(player)
    assert (code, "pass^1 66.7%" in said, "raised" in said) == (0, True, False), said
    run = api(served, path)
    assert (run["witnessed"], run["pass_k"]) == (True, {"1": pytest.approx(2 / 3)})
    assert sum(len(request["messages"]) == 2 for request in provider.requests) == 3, "no episode began twice"
    assert "Traceback" not in served.log.read_text()


def test_an_agent_that_raises_or_returns_early_fails_that_episode_alone(served, provider, play):
    said, code = ended(play(grant(served, provider, *THREE), "--agent=agents:quits"))
    assert (code, "pass^1 33.3%" in said, "cannot be forked" in said, "returned before" in said) == (0, *[True] * 3)


def test_the_standard_agent_is_played_on_a_key_that_stays_with_its_player(served, provider, play):
    path = grant(served, provider, *THREE)
    with Provider(lambda _: Failure(401, "Incorrect API key.")) as own:
        arguments = json.dumps({"api_base": own.url, "api_key": "players-own-key-1"})
        flags = ["--agent-llm=openai/agent", f"--agent-llm-args={arguments}"]
        said, code = ended(play(path, *flags))
        assert (code, "cannot be called" in said) == (1, True)
        own.answer = lambda request: SOLVER(request) | {"reasoning_content": "Thinking."}
        said, code = ended(play(path, *flags))
    assert (code, "pass^1 66.7%" in said, own.keys) == (0, True, {"players-own-key-1"})
    assert "Thinking." in json.dumps(own.requests[-1]["messages"]), "it gets its reasoning back, as it does locally"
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
    call = {"name": "calculate", "arguments": {"expression": "1 + 1"}}
    headers = {"Authorization": f"Bearer {served.token}", "Accept": "application/json, text/event-stream"}

    def send(number):
        body = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": call}
        address = f"{served.url}/api/v1{path}episodes/1/mcp/"
        return urllib3.request("POST", address, json=body, headers=headers, timeout=90).json()["result"]["content"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(send, [1, 1, 2, 1])) == [[{"type": "text", "text": "2.0"}]] * 4
    assert api(served, f"{path}episodes/1/")["next_step"] == 2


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
