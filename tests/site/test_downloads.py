"""Each list in the API downloads whole, and says whose it is."""

import csv
import io

from tests.site.boards import scripted_run


def sheet(response):
    return list(csv.DictReader(io.StringIO(response.text)))


def test_fields_that_stand_for_runs_name_them(store, client):
    first, second = store(scripted_run("Quill", 1)), store(scripted_run("Nib", 2))
    pair = f"/api/v1/compare/tasks/?a={first.pk}&b={second.pk}"
    download = client.get(f"{pair}&format=csv")
    widest = sheet(download)[0]
    assert (widest["a.passes (Quill)"], widest["b.passes (Nib)"]) == ("1", "0")
    assert f"compare-tasks-{first.pk}-quill-against-{second.pk}-nib.csv" in download["Content-Disposition"]
    assert client.get(pair).json()["run_names"] == {"a": "Quill", "b": "Nib"}

    download = client.get("/api/v1/boards/tasks/?format=csv")
    row = sheet(download)[1]
    assert (row[f"runs.{first.pk} (Quill)"], row[f"runs.{second.pk} (Nib)"]) == ("1.0", "0.0")
    assert "board-tasks-airline-2025-test.csv" in download["Content-Disposition"]
    named = client.get("/api/v1/boards/tasks/?format=json").json()["run_names"]
    assert named == {f"runs.{first.pk}": "Quill", f"runs.{second.pk}": "Nib"}


def test_a_runs_trials_download_whole_and_filtered(store, client):
    run = store(scripted_run("Quill", 2, trials=6))
    trials = f"/api/v1/runs/{run.pk}/trials/"
    assert len(client.get(trials).json()["results"]) == 100
    assert len(client.get(f"{trials}?format=json").json()["results"]) == 120
    assert len(sheet(client.get(f"{trials}?format=csv"))) == 120
    assert len(sheet(client.get(f"{trials}?format=csv&passed=false"))) == 12


def test_every_list_in_the_schema_offers_csv(db, client):
    lists = {
        path: operations["get"]["responses"]["200"]["content"]
        for path, operations in client.get("/api/v1/schema/?format=json").json()["paths"].items()
        if any(each["name"] == "page_size" for each in operations.get("get", {}).get("parameters", []))
    }
    assert "/api/v1/runs/{id}/trials/" in lists
    assert [path for path, content in lists.items() if "text/csv" not in content] == []
