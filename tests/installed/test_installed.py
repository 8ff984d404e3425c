"""The committed project, installed into a clean venv, and used from outside the checkout."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from domains import registry
from tests import processes, scripted
from tests.processes import Site
from tests.provider import Provider, Solver
from tests.system.sender import Sender

ROOT = Path(__file__).parents[2]


def wheel(folder):
    subprocess.run(["git", "clone", "--quiet", ROOT, folder / "source"], check=True)
    subprocess.run(
        [sys.executable, "-m", "build", "--outdir", folder, folder / "source"], check=True, capture_output=True
    )
    return str(next(folder.glob("*.whl")))


def git_address(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_address])
def test_an_installed_tauboard_verifies_runs_and_serves(source, tmp_path, monkeypatch):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", source(tmp_path)], check=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setattr(processes, "MANAGE", [str(venv / "bin/tauboard")])
    airline = registry.get("airline", "2025")

    with Site(tmp_path / "home") as site, Provider(Solver([airline.tasks["14"]])) as provider:
        assert site.shell("import leaderboard; print(leaderboard.__file__)").startswith(str(venv))
        run = scripted.write(tmp_path / "run.json", scripted.whole_run())
        assert json.loads(site.run("verify", "--json", run).stdout)["status"] == "verified"

        site.environment |= {"OPENAI_API_KEY": "scripted", "OPENAI_API_BASE": provider.url}
        models = ["--agent-llm=openai/agent", "--user-llm=openai/user"]
        site.run(
            "run_benchmark", "--domain=airline", "--edition=2025", "--task-ids=14", *models, "--save-to=played.json"
        )
        assert json.loads(site.run("verify", "--json", "played.json").stdout)["pass_k"] == {"1": 1.0}

        sender = Sender(site.serve())
        assert sender.outcome(sender.send(run.read_bytes())) == ("done", [("verified", 1.0)])
        for path in ("/", "/trials/1/", "/claims/", "/api/v1/docs/", "/admin/login/"):
            page = requests.get(site.url + path)
            assets = re.findall(r'"(/static/[^"]+)"', page.text)
            assert (page.status_code, bool(assets)) == (200, True), path
            assert {requests.get(site.url + asset).status_code for asset in assets} == {200}, path
