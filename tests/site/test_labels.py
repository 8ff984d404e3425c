"""A run's name and tags, the declaration of a custom agent, and its data in other forms."""

import csv
import gzip
import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

import tauboard
from leaderboard.models import Run
from tests import scripted
from tests.site.boards import charts_in, rows, scripted_run
from tests.site.sending import Person, as_file, work

pytestmark = pytest.mark.django_db


def imported(path, *flags):
    call_command("import_results", path, *flags, stdout=StringIO())
    return Run.objects.get(file_name=path.name)


def checkpoint(step, failing, **tags):
    content = scripted_run(f"scripted-{step}", failing)
    content["info"]["tauboard_labels"] = {"name": "sweep <b>", "tags": {"step": step, **tags}}
    return content


def downloaded(path, **query):
    return b"".join(Client().get(path, query).streaming_content).decode()


def test_runs_are_filtered_by_tag_and_drawn_along_one(store):
    runs = [store(checkpoint(step, failing, items="true")) for step, failing in [(1000, 2), (50, 10), (200, 6)]]
    store(checkpoint("final", 1))
    private = store(checkpoint(7777, 0, hidden=1), public=False)
    store(checkpoint(8888, 0, hidden=2), public=False)

    def found(*tags, **query):
        return [row["id"] for row in rows("runs", tag=tags, **query)]

    assert found("step=50") == found("items=true", "step=50") == [runs[1].pk]
    assert (len(found("step")), len(found("")), len(found(name="sweep <b>"))) == (4, 4, 4)
    assert found("step=5") == found("hidden") == found('a"b=1') == found("step=7777") == found(name="sweep") == []
    assert rows("runs", tag="step=200")[0]["tags"] == {"items": "true", "step": "200"}
    page = Client().get("/runs/", {"tag": "step"})
    [curve] = charts_in(page)[0]["data"]
    assert (curve["x"], curve["y"]) == ([50, 200, 1000], [0.5, 0.7, 0.9])
    # Wilson's interval for 10 of 20.
    assert curve["error_y"]["array"][0] == pytest.approx(0.2007, abs=1e-4)
    assert "Not drawn: 1 run " in page.text
    assert [words for words in ("7777", "hidden=1", ">hidden<", "sweep <b>") if words in page.text] == []
    assert "items=true" in Client().get(runs[0].get_absolute_url()).text
    assert Client().get(private.get_absolute_url()).status_code == 404


def test_labels_survive_an_export_and_a_second_import_changes_only_what_it_gives(tmp_path):
    path = scripted.write(tmp_path / "run.json", checkpoint(1, 5, arm="a", gone="soon"))
    assert imported(path, "--tag", "step=2", "--name", "first").status == "verified"
    run = imported(path, "--tag", "lr=-1e-5", "--tag", "gone=", "--custom")
    assert (run.label, run.tags, run.status) == ("first", {"arm": "a", "lr": "-1e-5", "step": "2"}, "nonstandard")
    call_command("export_results", run.pk, tmp_path / "out.json", stdout=StringIO())
    run.delete()
    again = imported(tmp_path / "out.json")
    assert (again.label, again.tags, again.status) == (run.label, run.tags, "nonstandard")
    with pytest.raises(CommandError, match="KEY=VALUE"):
        imported(path, "--tag", "step")


def test_a_2024_file_keeps_its_labels_too(shared, tmp_path):
    content = json.loads(gzip.decompress((shared / "results/v1-retail-grok-4-1-fast.json.gz").read_bytes()))
    run = imported(scripted.write(tmp_path / "run.json", content[:2]), "--tag", "step=2", "--custom")
    call_command("export_results", run.pk, tmp_path / "out.json", stdout=StringIO())
    run.delete()
    again = imported(tmp_path / "out.json")
    assert (again.tags, again.findings.filter(code="custom_agent").count()) == ({"step": "2"}, 1)


def test_the_labels_of_a_python_run_reach_the_site(tmp_path):
    def user(messages, tools):
        return {"role": "assistant", "content": "###STOP###"}

    path, options = tmp_path / "run.json", {"edition": "2025", "num_tasks": 1, "user": user, "show_progress": False}
    tauboard.run("airline", agent=lambda episode: None, save_to=path, name="mine", tags={"step": 5}, **options)
    run = imported(path)
    assert (run.label, run.tags) == ("mine", {"step": "5"})


def test_the_tick_box_makes_a_private_run_custom_and_can_be_taken_back():
    ann = Person("ann")
    submission = ann.submit(custom="on")
    [run] = submission.runs
    assert (run.status, [each.code for each in run.findings.all()]) == ("nonstandard", ["custom_agent"])
    address = f"/api/v1/submissions/{submission.pk}/"
    for change, status in (
        ({"notes": "n"}, "nonstandard"),
        ({"custom": False}, "verified"),
        ({"custom": True}, "nonstandard"),
    ):
        assert ann.script.patch(address, change, content_type="application/json").json()["runs"][0]["status"] == status

    content = scripted_run("scripted-other")
    content["info"]["tauboard_labels"] = {"custom": True}
    sent = ann.script.post("/api/v1/submissions/", {"file": as_file(content), "custom": "false"}).json()
    work()
    assert ann.script.get(f"/api/v1/submissions/{sent['id']}/").json()["runs"][0]["status"] == "nonstandard"


def test_a_run_downloads_as_chats_and_as_a_sheet(store):
    run, private = store(checkpoint(3, 5, note="=1+1", lr=-0.5)), store(checkpoint(4, 5), public=False)
    for path in f"/runs/{run.pk}/download/", f"/api/v1/runs/{run.pk}/download/":
        sheet = list(csv.DictReader(StringIO(downloaded(path, format="csv"))))
        assert (len(sheet), sheet[0]["tag.note"], sheet[0]["tag.lr"]) == (20, "'=1+1", "-0.5")
        chats = [json.loads(line) for line in downloaded(path, format="chat", passed="true").splitlines()]
        earned = [row["task_id"] for row in sheet if (row["passed"], row["flags"]) == ("True", "")]
        assert [chat["task_id"] for chat in chats] == earned != []
        assert len(json.loads(downloaded(path, format="json"))["simulations"]) == 20
        assert Client().get(path, {"format": "xml"}).status_code == 400
    assert Client().get(f"/runs/{private.pk}/download/", {"format": "chat"}).status_code == 404
