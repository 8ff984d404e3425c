"""A submission.json beside runs names them, and they decide its claims."""

import shutil
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import call_command

import tauboard
from leaderboard.models import Claim, Run
from tests import scripted
from tests.harness.test_filings import filed, passing
from tests.site.claiming import seen
from tests.site.sending import Person, as_file

pytestmark = pytest.mark.django_db


def import_results(*arguments):
    call_command("import_results", *map(str, arguments), stdout=(output := StringIO()))
    return output.getvalue()


@pytest.mark.parametrize(
    ("figure", "method", "verdict"),
    [
        (75, {}, "confirmed"),
        (95, {}, "contradicted"),
        (75, {"user_simulator": "another"}, "unverified"),
        (95, {"user_simulator": "another"}, "contradicted"),
    ],
)
def test_the_command_and_the_site_give_one_verdict_however_often_it_is_imported(
    client, tmp_path, figure, method, verdict
):
    scripted.write(filed(tmp_path, figure, **method) / "run.json", passing(15))
    for paths in [tmp_path], tmp_path.iterdir():
        assert f" {verdict}  " in import_results(*paths)
        run, claim = Run.objects.get(), Claim.objects.get()
        assert (run.name, run.model, seen(client, claim)["verdict"]) == ("Quill 1", claim.model, verdict)
    assert client.get(claim.get_absolute_url()).status_code == 200


def test_a_claim_that_was_imported_first_is_decided_by_its_runs_later(client, tmp_path):
    call_command("import_claims", str(filed(tmp_path, 95)), stdout=StringIO())
    scripted.write(tmp_path / "run.json", passing(15))
    import_results(tmp_path)
    assert seen(client, Claim.objects.get())["verdict"] == "contradicted"


@pytest.mark.parametrize("uploaded", [False, True])
def test_each_submission_file_names_only_the_runs_beside_it(tmp_path, uploaded):
    board = tmp_path / "board"
    scripted.write(filed(board / "a", 75, "Quill 1") / "run.json", passing(15))
    scripted.write(filed(board / "b", 50, "Quill 2") / "run.json", passing(10))
    scripted.write(board / "c.json", passing(5))
    filed(board / "example", 99, "Example")
    if uploaded:
        shutil.make_archive(tmp_path / "all", "zip", board)
        Person("owner").submit(as_file((tmp_path / "all.zip").read_bytes(), "all.zip"))
    else:
        import_results(board)
        assert [claim.model_name for claim in Claim.objects.all()] == ["Quill 1", "Quill 2"]
    assert {run.model_name: run.score(1) for run in Run.objects.all()} == {
        "Quill 1": 0.75,
        "Quill 2": 0.5,
        "scripted-agent": 0.25,
    }


@pytest.mark.parametrize("way", ["verify", "import", "import again", "archive", "form"])
def test_runs_beside_a_submission_that_declares_a_custom_agent_are_marked_so(tmp_path, way):
    folder = tmp_path / "entry"
    stated = filed(folder, 75, verification={"modified_prompts": True}) / "submission.json"
    path = scripted.write(folder / "run.json", passing(15))
    if way == "verify":
        [report] = tauboard.verify(folder)
        assert (report["status"], report["claim"]["verdict"]) == ("nonstandard", "confirmed")
        return
    if way == "import again":
        import_results(path)
    if way == "archive":
        Person("owner").submit(as_file(Path(shutil.make_archive(tmp_path / "all", "zip", folder)).read_bytes()))
    elif way == "form":
        Person("owner").submit(as_file(path.read_bytes()), as_file(stated.read_bytes(), stated.name))
    else:
        assert " confirmed  " in import_results(folder)
    assert list(Run.objects.get().findings.values_list("code", flat=True)) == ["custom_agent"]
