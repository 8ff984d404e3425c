"""Each feature through each interface, on a small input and on one ten times its size, which no tuning has used."""

import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import requests

from benchmarks.inputs import repeated
from benchmarks.measure import SHARED, TAUBOARD, percentile, reference, run, show
from tests.processes import Site, wait_for
from tests.system.sender import Sender, is_healthy

REAL, TRIALS = "telecom-gpt-4o", 200
SIZES = {"small": 1, "ten times": 10}


def main() -> None:
    help_time = sorted(run([*TAUBOARD, "--help"]).seconds for _ in range(5))[2]
    show("tauboard --help", f"{help_time:.2f} s", "within 0.5 s", help_time < 0.5)
    rows: dict[str, list[str]] = {}
    for factor in SIZES.values():
        with tempfile.TemporaryDirectory() as name, Site(Path(name, "home"), WEB_CONCURRENCY="2") as site:
            file = repeated(REAL, TRIALS * factor, Path(name, "run.json"))
            for what, figure in (_commands(site, file, factor) | _site(site, file)).items():
                rows.setdefault(what, []).append(figure)
    show(f"{REAL}, repeated", f"{TRIALS} and {TRIALS * 10:,} trials")
    for what, figures in rows.items():
        show(what, ", ".join(figures))


def _commands(site: Site, file: Path, factor: int) -> dict[str, str]:
    folder = file.parent
    site.run("migrate")
    claims = sorted((SHARED / "published" / "submissions").iterdir())[: 6 * factor]
    commands = {
        "verify": ["verify", file],
        "import_results": ["import_results", file, "--model=benchmark-copy"],
        "export_results": ["export_results", 1, folder / "out.json"],
        "reverify": ["reverify"],
        "import_claims (6 and 60 files)": ["import_claims", *claims],
        "generate_tasks (100 and 1,000)": [
            "generate_tasks",
            "--seed=9",
            f"--count={100 * factor}",
            "--out",
            folder / "t",
        ],
        "check_domain (retail and telecom)": ["check_domain", "retail" if factor == 1 else "telecom", "--edition=2025"],
        "backup": ["backup", folder / "site.zip"],
        "restore": ["restore", folder / "site.zip"],
    }
    figures = {}
    for what, arguments in commands.items():
        usage = run([*TAUBOARD, *arguments], site.environment)
        assert usage.code <= what.startswith(("check_domain", "verify")), f"{what} failed"
        figures[f"command: {what}"] = f"{usage.seconds:.2f} s"
    tau2, environment = reference()
    return figures | {"reference: evaluate-trajs": f"{run([tau2, 'evaluate-trajs', file], environment).seconds:.0f} s"}


def _site(site: Site, file: Path) -> dict[str, str]:
    figures = {"command: first serve, until it listens": _seconds(site.serve)}
    wait_for(lambda: is_healthy(site))
    sender, session = Sender(site), requests.Session()

    def get(path: str) -> None:
        session.get(site.url + path).raise_for_status()

    paths = {
        "page: run": "/runs/1/",
        "page: trial": "/trials/7/",
        "page: two trials": "/trials/7/compare/27/",
        "page: search by cause": "/search/?run=1&cause=fault_not_fixed",
        "page: search for absent text": "/search/?run=1&q=zebra",
        "API: run": "/api/v1/runs/1/",
        "API: trials of a run": "/api/v1/runs/1/trials/",
        "API: trial": "/api/v1/trials/7/",
        "API: breakdown": "/api/v1/runs/1/breakdown/?by=persona",
        "API: claims": "/api/v1/claims/",
    }
    for what, path in paths.items():
        figures[f"{what}, p95"] = f"{percentile(lambda path=path: get(path), 0.95, 40):.0f} ms"
    figures["API: download a run"] = _seconds(lambda: get("/api/v1/runs/1/download/"))
    content = file.read_bytes()
    figures["upload: to the verdict"] = _seconds(lambda: sender.outcome(sender.send(content)))

    busy = threading.Thread(target=sender.outcome, args=[sender.send(content)])
    busy.start()
    figures["page: trial, during a verification, p95"] = f"{percentile(lambda: get('/trials/7/'), 0.95, 25):.0f} ms"
    busy.join()
    return figures


def _seconds(action: Callable[[], object]) -> str:
    started = time.perf_counter()
    action()
    return f"{time.perf_counter() - started:.2f} s"


if __name__ == "__main__":
    main()
