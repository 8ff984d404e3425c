"""`verify` checks a submission.json against the runs beside it."""

import json
import shutil
from argparse import ArgumentParser

import pytest

import tauboard
from harness.commands import verify
from tests import scripted


def filed(folder, figure, model="Quill 1", **method):
    folder.mkdir(parents=True, exist_ok=True)
    content = {"model_name": model, "results": {"airline": {"pass_1": figure}}, "methodology": method}
    (folder / "submission.json").write_text(json.dumps(content))
    return folder


def passing(count):
    """Of the 20 tasks of airline's test split."""
    return scripted.whole_run(fails=lambda index, trial: index >= count)


@pytest.fixture
def verified(capsys, monkeypatch):
    monkeypatch.setattr("gc.set_threshold", lambda *_: None)

    def verified(*arguments):
        parser = ArgumentParser()
        verify.add_arguments(parser)
        return verify.run(parser.parse_args(map(str, arguments))), capsys.readouterr().out

    return verified


def verdicts(output):
    return [(line.get("claim") or {}).get("verdict") for line in map(json.loads, output.splitlines())]


def test_python_gets_what_the_command_prints(tmp_path, verified):
    scripted.write(filed(tmp_path / "filed", 95) / "run.json", passing(15))
    scripted.write(tmp_path / "loose.json", passing(10))
    (tmp_path / "cut.json").write_bytes((tmp_path / "loose.json").read_bytes()[:2000])
    for path in (tmp_path / "absent.json", tmp_path):
        reports = tauboard.verify(path)
        assert reports == [json.loads(line) for line in verified("--json", path)[1].splitlines()]
    assert (reports[0]["status"], reports[-1]["claim"]["verdict"], len(reports)) == ("unreadable", "contradicted", 3)


def test_a_claim_of_95_beside_a_real_run_of_72_is_contradicted(shared, tmp_path, verified):
    shutil.copy(shared / "results" / "airline-claude-sonnet-4-5.json.gz", tmp_path)
    code, output = verified(filed(tmp_path, 95))
    assert (code, "✗ contradicted" in output, "72.0%, and it states 95%" in output) == (1, True, True)


@pytest.mark.parametrize(
    ("figure", "method", "code", "verdict"),
    [
        (75, {}, 0, "confirmed"),
        (75, {"user_simulator": "Scripted User"}, 0, "confirmed"),
        (75, {"user_simulator": "another"}, 0, "unverified"),
        (95, {"user_simulator": "another", "tau2_bench_version": "1.0.1"}, 1, "contradicted"),
    ],
)
def test_a_misstated_setting_proves_nothing_and_shields_nothing(tmp_path, verified, figure, method, code, verdict):
    scripted.write(filed(tmp_path, figure, **method) / "run.json", passing(15))
    found, output = verified("--json", tmp_path)
    assert (found, verdicts(output)) == (code, [verdict])


def test_each_run_belongs_to_the_nearest_submission_however_they_are_given(tmp_path, verified):
    board = tmp_path / "board"
    (filed(board / "a", 75) / "trajectories").mkdir()
    scripted.write(board / "a" / "trajectories" / "run.json", passing(15))
    scripted.write(board / "a" / "trajectories" / "worse.json", passing(10))
    scripted.write(filed(board / "a" / "b", 75, "Quill 2") / "run.json", passing(10))
    scripted.write(board / "alone.json", passing(10))
    archive = shutil.make_archive(tmp_path / "board", "gztar", board)
    for paths in [board], [archive], [board / "alone.json", *(board / "a").iterdir()]:
        code, output = verified("--json", *paths)
        assert (code, sorted(map(str, verdicts(output)))) == (1, ["None", "confirmed", "confirmed", "contradicted"])


def test_part_of_a_run_decides_nothing_and_a_broken_submission_is_refused(tmp_path, verified):
    run = passing(15)
    scripted.write(filed(tmp_path, 95) / "run.json", run | {"simulations": run["simulations"][:5]})
    code, output = verified("--json", tmp_path)
    assert (code, verdicts(output)) == (0, ["unverified"])
    (tmp_path / "submission.json").write_text('{"model_name": 3}')
    assert verified(tmp_path)[0] == 2
