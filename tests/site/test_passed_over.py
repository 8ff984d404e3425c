import json
from io import StringIO

import pytest
from django.core.management import call_command

from harness.results import formats
from leaderboard.models import Run
from leaderboard.services.runs.storing import audit_run, create_run
from tests import scripted
from tests.harness.test_containers import tarred
from tests.site.sending import Person, as_file, run_bytes

pytestmark = pytest.mark.django_db
WHY = "It is not a τ-bench results file: it is a PNG image."


def test_the_page_the_api_and_the_command_list_what_was_passed_over(tmp_path):
    content = tarred({"run.json": run_bytes(), "<b>plot.png": b"\x89PNG"}, "gz")
    owner = Person("owner")
    submission = owner.submit(as_file(content, "all.tar.gz"))
    assert f"<code>&lt;b&gt;plot.png</code> {WHY}" in owner.page(submission)
    [file] = owner.script.get(f"/api/v1/submissions/{submission.pk}/").json()["files"]
    assert (file["state"], file["passed_over"]) == ("done", [{"name": "<b>plot.png", "reason": WHY}])

    (tmp_path / "all.tgz").write_bytes(content)
    call_command("import_results", tmp_path / "all.tgz", stdout=StringIO(), stderr=(errors := StringIO()))
    assert f"plot.png: passed over. {WHY}" in errors.getvalue()


def test_a_run_stored_without_its_unread_fields_gains_them_when_its_file_comes_again(tmp_path):
    run = json.loads(run_bytes())
    run["info"] |= {"retrieval_config": "bm25"}
    run["simulations"][3]["review"] = {"summary": "Fine."}
    owner = Person("owner")
    [results] = formats.read(scripted.write(tmp_path / "run.json", run))
    stored, _ = create_run(Run(origin=Run.Origin.UPLOAD, owner=owner.user), audit_run(results))
    assert list(owner.submit(as_file(run)).runs) == [stored]
    call_command("export_results", stored.pk, tmp_path / "out.json", stdout=StringIO())
    exported = json.loads((tmp_path / "out.json").read_text())
    assert (exported["info"]["retrieval_config"], exported["simulations"][3]["review"]) == (
        "bm25",
        {"summary": "Fine."},
    )
