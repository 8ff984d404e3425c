"""The trial page and search: python -m benchmarks.viewer. It needs Chromium, and the real files in ../shared."""

import gzip
import http.client
import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

from benchmarks.inputs import repeated
from benchmarks.measure import percentile, show
from tests.browser.conftest import QUIET
from tests.processes import Site

TRIALS, MESSAGES, RUNS, TRIALS_OF_A_TASK = 456, 70, 1000, 4
SEARCHES = {
    "filters": "tool=any&passed=false",
    "common text": "q=phone",
    "no hit": "q=zzzz",
    "no hit, of common words": "q=phone+please+network",
}
FIRST_MESSAGE = """async () => {
    if (!document.querySelector('.turn .text')) throw Error('no message');
    const painted = new Promise(done => new PerformanceObserver(list => done(list.getEntriesByName(
        'first-contentful-paint')[0]?.startTime ?? 0)).observe({type: 'paint', buffered: true}));
    const [page] = performance.getEntriesByType('navigation');
    const sent = [page, ...performance.getEntriesByType('resource')].reduce((sum, each) => sum + each.transferSize, 0);
    return [Math.max(await painted, page.domContentLoadedEventEnd), sent];
}"""
COPY_TRIAL = """
trial = Trial.objects.get(pk={pk})
run, packed = trial.run, trial.transcript.packed
def copy(row, **changed):
    fields = {{each.attname: getattr(row, each.attname) for each in row._meta.concrete_fields}}
    return type(row)(**fields | {{"id": None}} | changed)
runs = Run.objects.bulk_create(copy(run, identity=None) for _ in range({runs}))
trials = Trial.objects.bulk_create(copy(trial, run_id=each.pk, position=at) for each in runs for at in range({each}))
Transcript.objects.bulk_create((Transcript(trial=each, packed=packed) for each in trials), 200)
from django.db import transaction
from leaderboard import text_index
with transaction.atomic():
    text_index.add((each.pk, each.task_key, packed) for each in trials)
"""


def fetch(site: Site, address: str) -> bytes:
    connection = http.client.HTTPConnection(urlsplit(site.url).netloc)
    connection.request("GET", address, headers={"Accept-Encoding": "gzip"})
    response = connection.getresponse()
    assert response.status == 200, address
    return gzip.decompress(response.read())


def in_browser(address: str) -> None:
    loads = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for _ in range(5):
            page = browser.new_context().new_page()
            # The tab's process is still starting, which is no part of loading a page.
            page.wait_for_timeout(1000)
            page.goto(address, wait_until="networkidle")
            loads.append(page.evaluate(FIRST_MESSAGE))
        requests = []
        page.on("request", lambda request: requests.append(request) if request.resource_type != "other" else None)
        for _ in range(MESSAGES):
            page.keyboard.press("ArrowRight")
    seconds, size = statistics.median(load[0] for load in loads) / 1000, max(load[1] for load in loads) / 1000
    show("Transferred, cold, with styles and scripts", f"{size:.1f} KB", "at most 100 KB", size <= 100)
    show("To the first message, cold, median of 5", f"{seconds:.3f} s", "at most 0.25 s", seconds <= 0.25)
    show("Requests while stepping through it", str(len(requests)), "0", not requests)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder, "home")) as site:
        site.run(
            "import_results", repeated("telecom-gpt-4.1", TRIALS, Path(folder, "run.json")), "--model=benchmark-copy"
        )
        site.serve("--no-worker")
        trials = json.loads(fetch(site, "/api/v1/runs/1/trials/?page_size=40"))["results"]
        trial = min((each for each in trials if each["turns"] >= MESSAGES), key=lambda each: each["turns"])
        print(f"A trial of {trial['turns']} messages, in a run of {TRIALS}")
        fetch(site, next(each for each in trials if each is not trial)["page"])
        started = time.perf_counter()
        fetch(site, trial["page"])
        first = (time.perf_counter() - started) * 1000
        show("Its page from the server, the first time", f"{first:.1f} ms", "under 50 ms", first < 50)
        for what, address in (("Its page from the server", trial["page"]), ("From the API", f"/api/v1{trial['page']}")):
            took = percentile(lambda address=address: fetch(site, address), 0.95, 40)
            show(f"{what}, p95", f"{took:.1f} ms", "under 50 ms", took < 50)
        in_browser(site.url + trial["page"])

        site.shell(COPY_TRIAL.format(pk=trial["id"], runs=RUNS, each=TRIALS_OF_A_TASK))
        scopes = {"the run": "run=1", f"{RUNS:,} runs of a task": f"task={trial['task']}", "the whole site": ""}
        for scope, query in scopes.items():
            for what, asked in SEARCHES.items():
                took = percentile(lambda address=f"/search/?{query}&{asked}": fetch(site, address), 0.5, 7)
                show(f"Search in {scope}, {what}, median", f"{took:.0f} ms", "under 50 ms", took < 50)


if __name__ == "__main__":
    main()
