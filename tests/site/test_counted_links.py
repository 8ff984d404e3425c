"""Every link that states a number opens that many things, on a site that holds all the real files."""

import html
import re
from collections import Counter
from functools import cache
from urllib.parse import urljoin

from leaderboard.models import Run
from leaderboard.services.claims import built_in
from tests.site.boards import rows

LINK = re.compile(r'<a\b[^>]*\bhref="([^"]*)"[^>]*>(.*?)</a>')
#: A whole number that is no part of a score, a ratio or a name.
COUNT = re.compile(r"(?:^|[ (])(\d+)(?:$|[ )])")


def stated(noun):
    return lambda page: int(re.search(rf'role="status">\s*([\d,]+) {noun}', page)[1].replace(",", ""))


def task_rows(page):
    return page.count('<th scope="row" class="task">')


def ranked_rows(page):
    return page.count('<td class="rank">')


def checks(page):
    return page.split('id="checks"')[1].split("<h2")[0].count('class="notice')


#: By a part of its address, how to count what a link opens.
KINDS = {
    "/search/?": stated("trial"),
    "/runs/?": stated("run"),
    "solved=": task_rows,
    "?#tasks": task_rows,
    "#checks": checks,
    "/?domain=": ranked_rows,
}


def counted_links(path, page):
    for address, inside in LINK.findall(page):
        kind = next((kind for kind in KINDS if kind in address), None)
        # A board's name holds its edition's year, so of the links to boards only the picker's state a number.
        words = "".join(re.findall(r'title="Ranked runs">(\d+)', inside)) if kind == "/?domain=" else inside
        count = COUNT.search(re.sub("<[^>]*>", "", words).strip())
        if kind and count and not words.startswith("Task ") and (kind != "/?domain=" or address.startswith("/?")):
            yield kind, urljoin(path, html.unescape(address)), int(count[1])


def test_every_counted_link_opens_as_many_as_it_says(shared, store, admin_client, monkeypatch):
    # Only the total of each of hundreds of searches is read, and drawing its hits and menus is most of its cost.
    monkeypatch.setattr("leaderboard.queries.runs.search.PAGE_SIZE", 1)
    monkeypatch.setattr("leaderboard.views.search._menus", lambda *_: [])
    built_in.load()
    runs = [store(path) for path in sorted((shared / "results").glob("*.json.gz"))]
    # Staff see these two in every list, and no board counts them.
    for name in "retail-gpt-4o-partial", "airline-gpt-4.1-test-split":
        store(shared / f"results/{name}.json.gz", public=False, origin=Run.Origin.UPLOAD)

    @cache
    def read(path):
        response = admin_client.get(path)
        assert response.status_code == 200, path
        return response.text

    paths = ["/claims/", *(run.get_absolute_url() for run in runs)]
    for board in rows("boards"):
        query = board["page"].removeprefix("/")
        paths += [f"{tab}{query}" for tab in ("/", "/reliability/", "/breakdown/", "/tasks/")]
        key = {part: board[part] for part in ("domain", "edition", "split", "mode")}
        tasks = rows("boards/tasks", format="json", **key) if board["ranked"] else []
        assert len(tasks) == (board["tasks"] if board["ranked"] else 0), query
        for task in filter(lambda task: task["page"], tasks):
            paths.append(task["page"])
            said = rf'{re.escape(html.escape(query))}">[^<]*</a>, (\d+) of (\d+) ranked run'
            assert re.search(said, read(task["page"])).groups() == (str(task["solved_by"]), str(board["ranked"]))

    links = {link for path in dict.fromkeys(paths) for link in counted_links(path, read(path))}
    opened = [(address, count, KINDS[kind](read(address))) for kind, address, count in sorted(links)]
    assert [each for each in opened if each[1] != each[2]] == []
    followed = Counter(kind for kind, _, _ in links)
    assert followed.keys() == KINDS.keys()
    assert followed["/search/?"] > 300

    # One task of this file has only a trial that crashed, so the file does not record it.
    retail = read("/tasks/?domain=retail&edition=2024")
    assert task_rows(retail) == 115
    crashed = re.search(r'Not on record.*?href="(/search/[^"]*)">0/1<', retail)[1]
    assert stated("trial")(read(html.unescape(crashed))) == 1
