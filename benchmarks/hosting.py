"""Plays hosted episodes in a crowd, on the embedded default, and times the steps and a board meanwhile.

The site, its workers, the tape that stands in for both models, and all the players share this machine.
"""

import json
import random
import sys
import tempfile
import threading
import time
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from statistics import median, quantiles

import urllib3

from benchmarks.measure import SHARED, show, tape_server
from harness.live.episode import Episode
from harness.live.hosted_client import HostedSeat, HostingSite
from tests.processes import Site, wait_for

AT_ONCE = 200
#: The recorded run that is played back, and the flags of a run with twice as many episodes as are in play.
TAPES = {
    "airline": ("airline-claude-sonnet-4-5", ["--edition=2025", "--num-trials=8"]),
    "telecom": ("telecom-gpt-4.1", ["--task-split-name=test", "--num-trials=10"]),
}


@dataclass
class Crowd:
    """Each list holds the seconds that something took while every player had an episode in play."""

    site: HostingSite
    tape: str
    tool_steps: list[float] = field(default_factory=list)
    answers: list[float] = field(default_factory=list)
    pages: list[float] = field(default_factory=list)
    is_full: threading.Event = field(default_factory=threading.Event)
    is_leaving: threading.Event = field(default_factory=threading.Event)
    started: list[int] = field(default_factory=list)
    forfeited: list[int] = field(default_factory=list)

    def play(self, number: int) -> None:
        if self.is_leaving.is_set():
            return
        # Real models do not answer in step.
        time.sleep(random.uniform(0, 4) if number <= AT_ONCE else 0)
        episode = Episode.at(seat := HostedSeat(self.site, number))
        self.started.append(number)
        if len(self.started) >= AT_ONCE:
            self.is_full.set()
        while not episode.done and not self.is_leaving.is_set():
            asked = {"model": "agent", "messages": seat.view().messages}
            reply = _POOL.request("POST", f"{self.tape}/v1/chat/completions", json=asked).json()
            counts, began = self.is_full.is_set(), time.perf_counter()
            answers = episode.step(reply)
            if counts and answers:
                (self.tool_steps if answers[0]["role"] == "tool" else self.answers).append(time.perf_counter() - began)
        if seat.notice:
            self.forfeited.append(number)


_POOL = urllib3.PoolManager(maxsize=AT_ONCE + 1)


def main(arguments: list[str]) -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--domains", nargs="+", choices=TAPES, default=list(TAPES))
    parser.add_argument("--latency", type=float, default=3.0, help="seconds for each call of the agent and the user")
    parser.add_argument("--seconds", type=float, default=20, help="how long to measure")
    args = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as home, Site(home, WEB_CONCURRENCY="2", TAUBOARD_LEASE_SECONDS="15") as site:
        site.serve().add_user("player")
        site.run("import_results", *(SHARED / "results" / f"{name}.json.gz" for name, _ in TAPES.values()))
        token = site.run("create_token", "player").stdout.split()[-1]
        for domain in args.domains:
            name, flags = TAPES[domain]
            with tape_server([SHARED / "tools" / "tape_server.py"], name, args.latency) as tape:
                user = ["--user-llm=openai/user", f"--user-llm-args={json.dumps({'api_base': f'{tape}/v1'})}"]
                path = site.run("host_run", "--for=player", f"--domain={domain}", *user, *flags).stdout.split()[-1]
                measure(site, Crowd(HostingSite(site.url + path, token, lambda _: None), tape), domain, args.seconds)


def measure(site: Site, crowd: Crowd, domain: str, seconds: float) -> None:
    with ThreadPoolExecutor(AT_ONCE) as players:
        playing = [players.submit(crowd.play, number + 1) for number in range(2 * AT_ONCE)]
        try:
            wait_for(crowd.is_full.is_set, 300)
            until = time.monotonic() + seconds
            while time.monotonic() < until:
                began = time.perf_counter()
                assert _POOL.request("GET", f"{site.url}/?domain={domain}").status == 200
                crowd.pages.append(time.perf_counter() - began)
                time.sleep(0.2)
            report(crowd, domain, seconds)
            restart(site, crowd, domain)
        finally:
            crowd.is_leaving.set()
    for each in playing:
        each.result()
    crowd.site.send("DELETE", "episodes/")
    wait_for(lambda: crowd.site.listing().state == "done")


def report(crowd: Crowd, domain: str, seconds: float) -> None:
    steps = len(crowd.tool_steps) + len(crowd.answers)
    show(f"{domain}: episodes in play; steps a second", f"{AT_ONCE}; {steps / seconds:.0f}")
    for what, times, limit in (("a tool step", crowd.tool_steps, 30), ("the board", crowd.pages, 100)):
        middle, high = 1000 * median(times), 1000 * quantiles(times, n=20)[-1]
        show(f"{domain}: {what}, median; p95", f"{middle:.1f} ms; {high:.1f} ms", f"under {limit} ms", middle < limit)
    show(f"{domain}: the customer's answer, its model included, median", f"{median(crowd.answers):.2f} s")


def restart(site: Site, crowd: Crowd, domain: str) -> None:
    """Kills the web server and the workers, and waits until every episode that the site owed an answer has one."""
    site.kill(site.server)
    began = time.perf_counter()
    site.serve(f"--port={site.url.rpartition(':')[2]}")
    owed = {each.number for each in crowd.site.listing().episodes if each.state == "waiting"}
    count = len(owed)

    def are_answered() -> bool:
        owed.intersection_update(each.number for each in crowd.site.listing().episodes if each.state == "waiting")
        return not owed

    wait_for(are_answered, 300)
    measured = f"{time.perf_counter() - began:.0f} s; {len(crowd.forfeited)}"
    show(f"{domain}: after kill -9, {count} answers owed; episodes lost", measured, "none lost", not crowd.forfeited)


if __name__ == "__main__":
    main(sys.argv[1:])
