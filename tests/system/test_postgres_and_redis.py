"""A served site on PostgreSQL and Redis, as compose.yaml lays it out."""

import json
import re
import subprocess

import requests

from domains import registry
from tests.cache import ROOT
from tests.processes import Site, wait_for
from tests.provider import Gate, Provider, Solver
from tests.system.sender import is_healthy

FLAGS = ["--domain=airline", "--edition=2025", "--task-split-name=test", "--max-concurrency=4", "--publish"]
MODELS = ["--agent-llm=openai/agent", "--user-llm=openai/user"]


def follow_the_docs(site, *programs):
    """Runs the lines of docs/deploying.md that begin with these programs."""
    docs = (ROOT / "docs" / "deploying.md").read_text()
    for program in programs:
        line = re.search(rf"^{program} -.*|^{program} \".*", docs, re.M)[0]
        subprocess.run(["sh", "-c", line], env=site.environment, cwd=site.home, check=True, capture_output=True)


def test_the_sites_workers_play_a_run_that_ranks_and_its_dump_comes_back_paused(tmp_path, postgres, broker):
    gate, file = (
        Gate(Solver(registry.get("airline", "2025").tasks.values(), idle_on=["8"]), after=9),
        tmp_path / "run.json",
    )
    shared = {"DATABASE_URL": postgres.started_url, "CELERY_BROKER_URL": broker.url, "TAUBOARD_LEASE_SECONDS": "20"}
    with (
        Provider(gate) as provider,
        Site(tmp_path / "home", OPENAI_API_KEY="scripted", OPENAI_API_BASE=provider.url, **shared) as site,
    ):
        site.serve()
        wait_for(lambda: is_healthy(site))
        command = site.start("run_benchmark", *FLAGS, *MODELS, f"--save-to={file}")
        wait_for(lambda: len(gate.held) == 4)
        follow_the_docs(site, "pg_dump")
        gate.opened.set()
        assert command.wait(120) == 0, site.log.read_text()

        board = f"{site.url}/api/v1/boards/ranking/?domain=airline&edition=2025&split=test"
        [entry] = requests.get(board).json()["results"]
        [failed] = requests.get(f"{site.url}/api/v1/runs/{entry['id']}/trials/?passed=false").json()["results"]
        assert (entry["rank"], requests.get(site.url + failed["page"]).status_code) == (1, 200)
        # Only the site knows that it played this script itself.
        report = json.loads(site.run("verify", "--json", file, check=False).stdout)
        assert (report["status"], report["pass_k"]) == ("doubtful", {"1": 0.95})

        broker.crash()
        health = requests.get(f"{site.url}/health/")
        assert (health.status_code, health.json()["broker"], health.json()["database"]) == (503, False, True)
        broker.start()
        wait_for(lambda: is_healthy(site))

        site.kill(site.server)
        follow_the_docs(site, "pg_restore", "psql")
        assert site.shell("print(*Job.objects.values_list('queue', 'state').get())") == "models paused"
