import shlex
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from domains import data, registry
from domains.bridge import VARIABLE
from tests.cache import built_once, fingerprint
from tests.conftest import NO_BANKING, TAU2

#: What the wheel's domains import. Its other requirements are a gigabyte, and the bridge loads none of them.
NEEDED = ["addict", "deepdiff", "docstring-parser", "loguru", "pydantic", "python-dotenv", "pyyaml", "rich", "toml"]


def _install_wheel(folder):
    venv.create(folder, symlinks=True)
    data.load(data.WHEEL)
    install = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--quiet", "--no-compile"]
    subprocess.run([*install, "--no-deps", data.WHEEL.path], check=True)
    subprocess.run([*install, "--no-warn-conflicts", *NEEDED], check=True)


@pytest.fixture(scope="session")
def forked_python(tmp_path_factory):
    """The Python of the pinned wheel, with the domain in `fork` added. Its tests share one child."""
    python = built_once(f"tau2_{fingerprint(also=[sys.version, data.WHEEL, NEEDED])}", _install_wheel) / "bin/python"
    script, fork = tmp_path_factory.mktemp("tau2") / "python", Path(__file__).with_name("fork")
    script.write_text(f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(fork))} exec {shlex.quote(str(python))} "$@"\n')
    script.chmod(0o755)
    return str(script)


@pytest.fixture
def tau2(forked_python, monkeypatch):
    monkeypatch.setenv(VARIABLE, forked_python)
    return registry.installation()


@pytest.fixture
def banking(monkeypatch):
    """Gives banking under a retrieval configuration, in a process with no key."""
    monkeypatch.setenv(VARIABLE, TAU2)
    for key in ("OPENAI_API_KEY", "OPENROUTER_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(key, raising=False)
    if not registry.editions("banking_knowledge"):
        pytest.skip(NO_BANKING)
    return lambda name, **options: registry.get("banking_knowledge").with_retrieval(name, options)
