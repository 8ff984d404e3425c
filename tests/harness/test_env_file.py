"""What a `.env` file can and cannot set."""

import os

import pytest

from harness.live.env_file import load_keys
from harness.live.specs import SpecError

ADDRESS = "OPENAI_API_BASE=http://127.0.0.1:1/v1\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(text, shell, **options):
        monkeypatch.setattr(os, "environ", dict(shell))
        (tmp_path / ".env").write_bytes(text.encode())
        load_keys(tmp_path / ".env", **options)
        return os.environ

    return load


def test_it_adds_providers_variables_and_nothing_else(load):
    text = '\ufeffexport OPENAI_API_KEY="one" # mine\r\nGEMINI_API_KEY=two\r\nGROQ_API_KEY=${SECRET}\r\n'
    text += "XAI_API_KEY=\n"
    text += "DATABASE_URL=x\nTAUBOARD_HOME=x\nTAUBOARD_API_TOKEN=x\nHTTPS_PROXY=x\nAWS_ENDPOINT_URL=x\nPYTHONPATH=x\n"
    shell = {"GEMINI_API_KEY": "the shell's", "SECRET": "hush"}
    assert load(text, shell) == shell | {"OPENAI_API_KEY": "one", "GROQ_API_KEY": "${SECRET}"}


@pytest.mark.parametrize(
    ("text", "shell", "options"),
    [
        (ADDRESS, {"OPENAI_API_KEY": "real"}, {}),
        (ADDRESS + "OPENAI_API_KEY=local", {"OPENAI_API_KEY": "real"}, {}),
        (ADDRESS.replace("OPENAI", "HOSTED_VLLM"), {"OPENAI_API_KEY": "real"}, {}),
        (ADDRESS, {}, {"has_loose_key": True}),
    ],
)
def test_its_address_never_gets_a_key_from_elsewhere(load, text, shell, options):
    with pytest.raises(SpecError, match="a key that is not from that file"):
        load(text, shell, **options)
    assert os.environ == shell


def test_an_address_comes_with_its_own_key(load):
    assert "OPENAI_API_BASE" in load(ADDRESS + "OPENAI_API_KEY=local", {"GEMINI_API_KEY": "real"})
