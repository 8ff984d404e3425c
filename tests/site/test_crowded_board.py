"""A board with more runs than one page holds, many of them level and some reproduced."""

import csv
import html
import io
import re

from leaderboard.models import Run
from tests.site.boards import charts_in, lead_in, rows, scripted_run

RUNS = 45


def places(page):
    return [(int(rank), name) for rank, name in re.findall(r'<td class="rank">(\d+).*?/">(m\d+)</a></th>', page.text)]


def link(page, pattern):
    return html.unescape(re.search(pattern, page.text)[1])


def test_ranks_ties_and_marks_hold_across_pages_filters_and_downloads(store, client):
    # Each three runs fail one task more than the three before, so the first page ends inside a tie.
    runs = [store(scripted_run(f"m{number}", number // 3)) for number in range(RUNS)]
    expected = [(number // 3 * 3 + 1, f"m{number}") for number in range(RUNS)]
    Run.objects.filter(pk__in=[run.pk for run in runs[::4]]).update(rerun_verdict="reproduced")

    first = client.get("/")
    second = client.get("/" + link(first, r'rel="next" href="([^"]*)"'))
    assert (places(first), places(second)) == (expected[:40], expected[40:])
    assert f"/compare/?a={runs[39].pk}&amp;b={runs[40].pk}&amp;k=1" in second.text
    assert [page.text.count("✓✓ reproduced") for page in (first, second)] == [10, 2]
    assert lead_in(first) == lead_in(second)
    assert lead_in(first).startswith("m0 shares the lead at 100.0% pass^1, level with m1 (")
    assert places(client.get("/?reproduced=true")) == expected[::4]

    sheet = list(csv.DictReader(io.StringIO(client.get(link(second, r'href="([^"]*format=csv)"')).text)))
    assert [(int(row["rank"]), row["model"]) for row in sheet] == expected
    assert [row["tied_with_above"] for row in sheet] == ["False"] + ["True"] * (RUNS - 1)
    assert [row["reproduced"] == "True" for row in sheet] == [number % 4 == 0 for number in range(RUNS)]

    ticked = client.get("/reliability/", {"run": [run.pk for run in runs[:9]]})
    assert "A chart has room for 8 runs, so it leaves out m8." in ticked.text
    assert [name in str(charts_in(ticked)) for name in ("m7", "m8")] == [True, False]
    assert len(rows("boards/reliability", run=[run.pk for run in runs[:9]])) == 9

    store(scripted_run("m99", 3, user_model="other-sim"))
    shared = client.get("/")
    assert places(shared) == [*expected[:20], (1, "m99")]
    whole = client.get("/" + link(shared, rf'href="([^"]*)">all {RUNS} runs'))
    assert places(whole) == expected[:40]
    assert f"Runs 1–40 of {RUNS}" in whole.text
