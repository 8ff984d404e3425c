"""What the pages offer and open on, before the reader has chosen."""

import re

from leaderboard.models import Run
from tests.site.boards import scripted_run


def test_compare_offers_every_run_of_every_domain_with_the_chosen_board_first(store, client):
    oldest, other = store(scripted_run("oldest", name="telecom", split="small")), store(scripted_run("other"))
    facts = {"domain": "airline", "edition": "2025", "split": "test", "mode": "default", "status": other.status}
    Run.objects.bulk_create(Run(model_name="copy", is_public=True, pass_k={"1": 1}, **facts) for _ in range(110))
    store(scripted_run("hidden", 1), public=False)
    page = client.get(f"/compare/?a={oldest.pk}").text
    menu = page.split('<select name="b"')[1].split("</select>")[0]
    assert re.findall(r'<optgroup label="([^"]*)"', menu) == ["telecom · 2025 · small", "airline · 2025 · test"]
    assert len(re.findall(r'<option value="\d+"', menu)) == 112
    assert 'href="/compare/">Clear' in page
    assert client.get("/compare/?a=&b=&k=1").status_code == 200


def test_the_headers_links_keep_the_board(store, client):
    store(scripted_run("a")), store(scripted_run("b", 1))
    run = store(scripted_run("c", name="telecom", split="small"))
    trial = run.trials.first()
    pages = ["/?domain=telecom", "/cost/?domain=telecom", f"/runs/{run.pk}/", f"/tasks/{trial.task_id}/"]
    for path in [*pages, f"/compare/?a={run.pk}", f"/trials/{trial.pk}/", f"/search/?run={run.pk}"]:
        header = client.get(path).text.split("</header>")[0]
        for tab in "/", "/tasks/":
            assert f'href="{tab}?domain=telecom&amp;edition=2025&amp;split=small&amp;mode=default"' in header, path


def test_personas_open_on_a_models_run_even_if_it_does_not_rank(store, client):
    store(scripted_run("Baseline: expected actions"), origin=Run.Origin.BASELINE)
    partial = scripted_run("partial")
    del partial["simulations"][0]
    run = store(partial)
    assert f'trials of <a href="/runs/{run.pk}/"><b>partial</b>' in client.get("/breakdown/?split=test").text
