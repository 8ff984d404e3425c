"""The committed project, installed into a clean venv, and used from outside the checkout."""

import json
import re
import shutil
import subprocess
import sys

import pytest
import requests

from domains import registry
from tests import processes, scripted
from tests.cache import ROOT
from tests.processes import Site
from tests.provider import Provider, Solver
from tests.system.sender import Sender


def tool(*arguments):
    subprocess.run([sys.executable, "-m", *arguments], check=True)


def committed(folder):
    subprocess.run(["git", "clone", "--quiet", ROOT, folder / "source"], check=True)
    return folder / "source"


def wheel_on_the_lowest_versions(folder, python):
    """The other two installs get the newest."""
    lowest = ["--resolution=lowest-direct", "--requirements", ROOT / "requirements.txt"]
    tool("uv", "pip", "install", "--quiet", "--python", python, *lowest)
    tool("uv", "build", "--quiet", "--python", python, "--out-dir", folder, committed(folder))
    tool("uv", "pip", "install", "--quiet", "--python", python, *folder.glob("*.whl"))


def git_address(folder, python):
    tool("uv", "pip", "install", "--quiet", "--python", python, f"git+{ROOT.as_uri()}")


def steps_of_the_dockerfile(folder, python):
    ignored = [line.removeprefix("**/") for line in (ROOT / ".dockerignore").read_text().split()]
    context = shutil.copytree(committed(folder), folder / "context", ignore=shutil.ignore_patterns(*ignored))
    tool("uv", "pip", "install", "--quiet", "--python", python, "--requirements", context / "requirements.txt")
    tool("pip", "--python", python, "install", "--quiet", "--no-deps", context)


@pytest.mark.parametrize("install", [wheel_on_the_lowest_versions, git_address, steps_of_the_dockerfile])
def test_an_installed_tauboard_verifies_runs_and_serves(install, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv, build = tmp_path / "venv", tmp_path / "build"
    build.mkdir()
    tool("venv", "--without-pip", venv)
    install(build, venv / "bin/python")
    shutil.rmtree(build)
    monkeypatch.setattr(processes, "MANAGE", [str(venv / "bin/tauboard")])
    airline = registry.get("airline", "2025")

    with Site(tmp_path / "home", from_scratch=True) as site, Provider(Solver([airline.tasks["14"]])) as provider:
        assert site.shell("import leaderboard; print(leaderboard.__file__)").startswith(str(venv))
        run = scripted.write(tmp_path / "run.json", scripted.whole_run())
        assert json.loads(site.run("verify", "--json", run).stdout)["status"] == "verified"

        site.environment |= {"OPENAI_API_KEY": "scripted", "OPENAI_API_BASE": provider.url}
        flags = ["--agent-llm=openai/agent", "--user-llm=openai/user", "--publish"]
        site.run(
            "run_benchmark", "--domain=airline", "--edition=2025", "--task-ids=14", *flags, "--save-to=played.json"
        )
        assert json.loads(site.run("verify", "--json", "played.json").stdout)["pass_k"] == {"1": 1.0}

        sender = Sender(site.serve())
        assert sender.outcome(sender.send(run.read_bytes())) == ("done", [("verified", 1.0)])
        for path in ("/", "/trials/1/", "/claims/", "/api/v1/docs/", "/admin/login/"):
            page = requests.get(site.url + path)
            assets = re.findall(r'"(/static/[^"]+)"', page.text)
            assert (page.status_code, bool(assets)) == (200, True), path
            assert {requests.get(site.url + asset).status_code for asset in assets} == {200}, path
