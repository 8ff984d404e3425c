"""Times uploads from the request to the verdict, and the API by token, on a real server and worker."""

import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import requests

from benchmarks.measure import percentile, show
from tests import scripted
from tests.processes import Site, wait_for

AT_ONCE = 20


def main() -> None:
    with tempfile.TemporaryDirectory() as home, Site(home, WEB_CONCURRENCY="2") as site:
        site.serve().add_user("sender")
        wait_for(lambda: requests.get(f"{site.url}/health/").ok)
        session = requests.Session()
        session.headers["Authorization"] = f"Token {site.run('create_token', 'sender').stdout.strip()}"
        measure(session, f"{site.url}/api/v1/submissions/")


def measure(session: requests.Session, api: str) -> None:
    def verify(content: str) -> None:
        address = session.post(api, files={"file": ("run.json", content)}).headers["Location"]
        wait_for(lambda: session.get(address).json()["state"] == "done")

    full = json.dumps(scripted.whole_run("telecom", "base", trials=4))
    small = json.dumps(scripted.whole_run("airline", "base"))
    verify(small)
    show(
        "Upload to verdict, 456 scripted trials",
        f"{percentile(partial(verify, full), 0, 1) / 1000:.2f} s",
    )

    started = time.perf_counter()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(verify, [small.replace(scripted.MODEL, f"scripted-{number}") for number in range(AT_ONCE)]))
    show(f"{AT_ONCE} uploads of 50 trials at once, to the last verdict", f"{time.perf_counter() - started:.2f} s")

    for what, address in [("One submission", f"{api}2/"), ("The list of submissions", api)]:
        median = percentile(partial(session.get, address), 0.5, 50)
        show(f"{what} by token, median", f"{median:.1f} ms", "under 50 ms", median < 50)


if __name__ == "__main__":
    main()
