"""Times a full-size voice run as a folder, an archive and one file: verified, imported and uploaded."""

import gzip
import json
import re
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import requests

from benchmarks.measure import SHARED, TAUBOARD, Usage, run, show
from domains import registry
from harness.results.formats.task_files import write_tasks
from tests.processes import Site, wait_for

#: Four trials of each retail task, which is 1.3 GB.
TRIALS = 456


def main(trials: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        forms, size = write_forms(Path(scratch), trials)
        for number, (form, path) in enumerate(forms.items()):
            report(f"verify, {form}", size, run([*TAUBOARD, "verify", path]))
            # A site for each, since one that has a run already does not store it again.
            with Site(Path(scratch) / f"imported-{number}") as site:
                site.run("migrate")
                report(f"import_results, {form}", size, run([*TAUBOARD, "import_results", path], site.environment))
            if path.is_file():
                report(f"Upload received to verdict, {form}", size, upload(Path(scratch) / f"sent-{number}", path))


def report(what: str, size: int, usage: Usage) -> None:
    if usage.code:
        sys.exit(f"{what} failed.")
    speed = size / 1e6 / usage.seconds
    measured = f"{size / 1e9:.1f} GB: {speed:.0f} MB/s, {usage.megabytes:.0f} MB"
    show(what, measured, "100 MB/s, 500 MB", speed >= 100 and usage.megabytes < 500)


def upload(home: Path, path: Path) -> Usage:
    with Site(home) as site:
        site.serve().add_user("sender")
        wait_for(lambda: requests.get(f"{site.url}/health/").ok)
        session = requests.Session()
        session.headers["Authorization"] = f"Token {site.run('create_token', 'sender').stdout.strip()}"
        with path.open("rb") as file:
            address = session.post(f"{site.url}/api/v1/submissions/", files={"file": file}).headers["Location"]
        started = time.perf_counter()
        while (sent := session.get(address).json())["state"] != "done":
            time.sleep(0.2)
        return Usage(time.perf_counter() - started, peak_of_processes_in(home), int(not sent["runs"]))


def peak_of_processes_in(home: Path) -> float:
    """In megabytes, of the largest process of a site."""
    peaks = [0.0]
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"TAUBOARD_HOME={home}".encode() in (process / "environ").read_bytes():
                peaks += [int(kb) / 1024 for kb in re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())]
    return max(peaks)


def write_forms(scratch: Path, trials: int) -> tuple[dict[str, Path], int]:
    header = json.loads((SHARED / "results/odd/voice-directory/results.json").read_text())
    header["info"]["agent_info"]["llm"] = "repeated-trials"
    header["tasks"] = json.loads(write_tasks(list(registry.get("retail", "2026").tasks.values())))
    folder, archive, single = scratch / "run", scratch / "run.zip", scratch / "run.json"
    (folder / "simulations").mkdir(parents=True)
    (folder / "results.json").write_text(json.dumps(header, indent=2))
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped, single.open("wb") as whole:
        zipped.write(folder / "results.json", "results.json")
        whole.write(json.dumps(header, indent=2).encode()[:-2] + b',\n"simulations": [\n')
        for index, trial in enumerate(islice(repeated_trials(), trials)):
            (folder / f"simulations/{index:04}.json").write_bytes(trial)
            zipped.writestr(f"simulations/{index:04}.json", trial)
            whole.write(b"," * bool(index) + trial)
        whole.write(b"]}")
    return {"a folder": folder, "a zip": archive, "one file": single}, single.stat().st_size


def repeated_trials() -> Iterator[bytes]:
    """The real trials over and over, under new trial numbers and call ids."""
    originals = [gzip.decompress(path.read_bytes()) for path in sorted((SHARED / "results/voice").iterdir())]
    for index, original in enumerate(cycle(originals)):
        number = index // len(originals)
        yield original.replace(b'"trial": 0', b'"trial": %d' % number).replace(b'"gemini_', b'"%d_' % number)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else TRIALS)
