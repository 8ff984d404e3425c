"""Commands on a home that is mistyped or read-only, and writes that fail half-way."""

import os
import resource

import pytest
from django.core.management import CommandError, call_command

from tauboard.cli import main
from tests import processes, scripted
from tests.processes import Site


@pytest.mark.parametrize(
    "command",
    [
        "backup keep",
        "export_results 1 keep",
        "reverify",
        "create_token someone",
        "changepassword someone",
        "run_benchmark --resume=1",
    ],
)
def test_a_mistyped_home_is_refused_and_nothing_is_written(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "keep").write_text("precious")
    site = Site(tmp_path / "mistyped", from_scratch=True, DATABASE_URL="")
    site.home.rmdir()
    done = site.run(*command.split(), check=False)
    assert (done.returncode, f"There is no site in {site.home}" in done.stderr) == (2, True), done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"keep": "precious"}


@pytest.mark.parametrize("command", ["serve --port=0", "migrate", "restore site.zip"])
def test_a_read_only_home_is_named(tmp_path, monkeypatch, command):
    if os.geteuid() == 0:
        # Root may write anywhere, unless it gives that right up.
        monkeypatch.setattr(processes, "MANAGE", ["setpriv", "--bounding-set=-dac_override", *processes.MANAGE])
    site = Site(tmp_path / "home", from_scratch=True, DATABASE_URL="")
    site.home.chmod(0o500)
    done = site.run(*command.split(), check=False)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert f"{site.home} is read-only" in done.stderr


@pytest.fixture
def on_a_full_disk(monkeypatch):
    """Calls a function while the system refuses to write past 2 KB of any file."""
    # Python would keep the cut bytecode of a module that is first imported here, and fail on it ever after.
    monkeypatch.setattr("sys.dont_write_bytecode", True)

    def call(function, *arguments):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2048, before[1]))
        try:
            return function(*arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return call


@pytest.mark.parametrize("name", ["out.json", "out.json.gz"])
def test_a_failed_export_leaves_the_earlier_file(store, tmp_path, on_a_full_disk, name):
    run, file = store(scripted.whole_run()), tmp_path / "exports" / name
    file.parent.mkdir()
    file.write_text("earlier")
    with pytest.raises(CommandError, match="Cannot write"):
        on_a_full_disk(call_command, "export_results", run.pk, file)
    assert [path.read_text() for path in file.parent.iterdir()] == ["earlier"]


def test_failing_to_write_fresh_tasks_leaves_the_earlier_file(tmp_path, on_a_full_disk, monkeypatch, capsys):
    file = tmp_path / "tasks.json"
    file.write_text("earlier")
    monkeypatch.setattr("sys.argv", ["tauboard", "generate_tasks", "--seed=1", "--count=2", f"--out={file}"])
    with pytest.raises(SystemExit, match="2"):
        on_a_full_disk(main)
    assert "Cannot write" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
