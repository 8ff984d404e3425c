"""The boards, with 1,000 runs and 450,000 trials on SQLite. `--home DIR` keeps the loaded site for another time."""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import django

from benchmarks.measure import percentile, show
from tests.processes import Site

REPEATS = 20
HEATMAP = ("/tasks/", "/api/v1/boards/tasks/")
#: The limit on API calls would refuse a benchmark.
ENVIRONMENT = {"TAUBOARD_API_CALLS_PER_MINUTE": "0", "DATABASE_URL": "", "WEB_CONCURRENCY": "2"}


@contextmanager
def crowded_site(home: Path | None = None) -> Iterator[Site]:
    """A served site with the made-up runs. Django in this process is set up on the same database."""
    with tempfile.TemporaryDirectory() as scratch, Site(home or scratch, **ENVIRONMENT) as site:
        os.environ.update(site.environment)
        site.run("migrate")
        django.setup()
        # Models can be imported only now.
        from benchmarks import crowd
        from leaderboard.models import Run

        if not Run.objects.exists():
            crowd.load()
        yield site.serve("--no-worker")


def addresses() -> list[str]:
    from leaderboard.models import Run

    a, b = Run.objects.filter(domain="telecom", mode="default", origin="import").order_by("pk")[:2]
    task, pair = a.task_scores.first().task_id, f"?a={a.pk}&b={b.pk}"
    pages = ["", "?k=4&sort=cost&simulator=made-up-user", "reliability/", "breakdown/", "modes/", "cost/?under=0.1"]
    pages += ["tasks/", "overview/", "runs/", f"runs/{a.pk}/", f"tasks/{task}/", f"models/{a.model.slug}/"]
    pages += [f"compare/{pair}", "method/"]
    tabs = ("overview", "ranking", "reliability", "breakdown", "faults", "cost", "modes", "tasks")
    calls = ["boards/", *(f"boards/{tab}/" for tab in tabs), "runs/", f"runs/{a.pk}/", f"runs/{a.pk}/tasks/"]
    calls += [f"runs/{a.pk}/breakdown/?by=persona", f"compare/{pair}", f"tasks/{task}/", f"tasks/{task}/runs/"]
    return [f"/{page}" for page in pages] + [f"/api/v1/{call}" for call in [*calls, "models/"]]


def fetch(url: str) -> bytes:
    with urllib.request.urlopen(urllib.request.Request(url, headers={"Accept-Encoding": "gzip"})) as response:
        return response.read()


def time_pages(site: Site) -> None:
    from benchmarks import crowd
    from leaderboard.models import Run
    from leaderboard.services.runs.publishing import publish, unpublish
    from leaderboard.services.runs.storing import create_run

    newcomer = crowd.audited("telecom", trials=4, fails=lambda index, trial: index % 30 == trial, model="made-up-new")
    run, _ = create_run(Run(origin=Run.Origin.IMPORT), newcomer)
    for address in addresses():
        url, target = site.url + address, 150 if address in HEATMAP else 50
        for _ in range(4):
            fetch(url)
        usual, firsts = percentile(lambda url=url: fetch(url), 0.95, REPEATS * 2), []
        for _ in range(REPEATS):
            unpublish(run)
            publish(run)
            firsts.append(percentile(lambda url=url: fetch(url), 1, 1))
        first = sorted(firsts)[int(0.95 * REPEATS) - 1]
        figures = f"{usual:.0f} ms, {first:.0f} ms on publishing"
        show(f"p95 of {address}", figures, f"under {target} ms", max(usual, first) < target)
    run.delete()


def weigh_board(site: Site) -> None:
    with urllib.request.urlopen(site.url) as response:
        page = response.read()
    parts = re.findall(r'(?:href|src)="(/static/[^"]+)"', page.decode())
    size = len(page) + sum(len(fetch(site.url + part)) for part in set(parts))
    show("The board with its styles and scripts, uncompressed", f"{size / 1000:.0f} KB", "within 100 KB", size <= 1e5)


def load_board(site: Site) -> None:
    if not shutil.which("wrk"):
        show("Board requests a second", "wrk is not installed")
        return
    command = ["wrk", "-t1", "-c8", "-d5s", "-H", "Accept-Encoding: gzip", f"{site.url}/"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rate = float(re.search(r"Requests/sec:\s+([\d.]+)", report)[1])
    show("Board requests a second", f"{rate:.0f}", "at least 200", rate >= 200 and "Non-2xx" not in report)


def main(home: Path | None = None) -> None:
    started = time.perf_counter()
    with crowded_site(home) as site:
        from leaderboard.models import Run, Trial

        loaded = f"{Run.objects.count():,} runs, {Trial.objects.count():,} trials"
        show(f"Loaded and served in {time.perf_counter() - started:.0f} s", loaded)
        time_pages(site)
        weigh_board(site)
        load_board(site)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path)
    main(parser.parse_args().home)
