import json

import pytest
import requests

from domains.tasks import decode_tasks
from harness.results.formats.stored import VERSION
from tests import scripted
from tests.fixtures.make_site import CONTENTS, HERE, LATER_CONTENTS, TASKS
from tests.processes import Site, wait_for
from tests.provider import Provider, Solver


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_site_of_each_released_format_opens_whole(version, tmp_path, hotel_installed):
    stored = json.loads((HERE / f"site-format-{version}.json").read_text())
    with Site(tmp_path, PYTHONPATH=str(hotel_installed), DATABASE_URL="") as site:
        site.run("restore", HERE / f"site-format-{version}.zip")
        later = json.loads(site.shell(LATER_CONTENTS)) if version > 1 else {}
        assert json.loads(site.shell(CONTENTS)) | later == stored
        whole = sum(run[3] != "incomplete" for run in stored["runs"])
        assert f"{whole} runs verified again; 0 moved" in site.run("reverify", "--dry-run").stdout

        hosted = stored.get("hosted", [None])[0]
        [unfinished] = [run for run, state, _ in stored["jobs"] if state != "done" and run != hosted]
        with Provider(Solver(decode_tasks(TASKS.read_bytes()))) as provider:
            site.run("run_benchmark", f"--resume={unfinished}", "--token-cap=1000000", *provider.flags)
        assert site.shell(f"print(Run.objects.get(pk={unfinished}).pass_k)") == "{'1': 1.0}"

        site.shell("Run.objects.update(is_public=True); TaskSet.objects.update(is_private=False)")
        site.shell("Claim.objects.update(state=Claim.State.APPROVED)")
        site.load_baselines(most_tasks=20)
        site.serve()
        if hosted:
            token = {"Authorization": f"Token {site.run('create_token', 'operator').stdout.split()[-1]}"}
            assert requests.delete(f"{site.url}/api/v1/runs/{hosted}/episodes/", headers=token).ok
            assert wait_for(lambda: requests.get(f"{site.url}/api/v1/runs/{hosted}/").json()["pass_k"]) == {"1": 0.1}
        pages = [f"/{kind}/{pk}/" for kind in ("runs", "trials", "claims") for pk, *_ in stored[kind]]
        assert {page: requests.get(site.url + page).status_code for page in pages} == dict.fromkeys(pages, 200)
        for pk, *_ in (stored["trials"][0], stored["trials"][-1]):
            trial = requests.get(f"{site.url}/api/v1/trials/{pk}/").json()
            said = next(message["content"] for message in trial["messages"][1:] if message["content"])
            found = requests.get(f"{site.url}/api/v1/search/", {"run": trial["run"], "q": said[:40]}).json()
            assert pk in [hit["trial"]["id"] for hit in found["results"]]
        site.wait_until("Upload.objects.get(pk=2).state == 'done'")


def test_an_unchecked_run_is_replayed_once_its_domain_is_installed(site, tmp_path, hotel_installed):
    with Site(tmp_path / "maker", PYTHONPATH=str(hotel_installed), DATABASE_URL="") as maker:
        maker.run("restore", HERE / "site-format-1.zip")
        maker.run("export_results", 3, tmp_path / "hotel.json")
    assert "unchecked" in site.run("import_results", tmp_path / "hotel.json").stdout
    site.run("import_results", scripted.write(tmp_path / "airline.json", scripted.whole_run()))
    site.environment["PYTHONPATH"] = str(hotel_installed)
    report = site.run("reverify", "--unchecked").stdout
    assert all(line in report for line in ("status: unchecked → verified", "pass^1: none → 0.9", "1 run verified"))
