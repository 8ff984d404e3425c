"""`tauboard verify` beside `tau2 evaluate-trajs`, whole process, on the same files."""

import json
import subprocess
import tempfile
from pathlib import Path

from benchmarks.inputs import repeated
from benchmarks.measure import TAUBOARD, Usage, reference, run, show

AIRLINE = "airline-claude-sonnet-4-5"
FULL_SIZE = [(AIRLINE, 200, 300), ("retail-gpt-4.1-test-split", 456, 300), ("telecom-gpt-4.1", 456, 40)]


def ours(path: Path, repeats: int) -> Usage:
    """The median run."""
    usages = sorted(run([*TAUBOARD, "verify", path]) for _ in range(repeats))
    # A file of repeated trials is doubtful, and so exits with 1 as a mismatched one does.
    report = subprocess.run([*TAUBOARD, "verify", "--json", path], capture_output=True).stdout
    assert json.loads(report)["status"] in ("verified", "doubtful", "nonstandard"), f"{path.name} did not replay"
    return usages[repeats // 2]


def main() -> None:
    tau2, environment = reference()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for real, trials, target in FULL_SIZE:
            path = repeated(real, trials, folder / "run.json")
            mine, theirs = ours(path, 5), run([tau2, "evaluate-trajs", path], environment, folder)
            assert theirs.code == 0, "the reference failed"
            ratio = theirs.seconds / mine.seconds
            what = f"verify: {real.partition('-')[0]}, {trials} trials, {path.stat().st_size / 1e6:.0f} MB"
            show(
                what, f"{mine.seconds:.2f} s, ref. {theirs.seconds:.0f} s: {ratio:.0f}x", f"{target}x", ratio >= target
            )
        _growth(folder)


def _growth(folder: Path) -> None:
    per_trial = repeated(AIRLINE, 50, folder / "run.json").stat().st_size / 50
    seconds = []
    for megabytes in (30, 300):
        path = repeated(AIRLINE, round(megabytes * 1.05e6 / per_trial), folder / "run.json")
        usage, size = ours(path, 1), path.stat().st_size / 2**20
        seconds.append(usage.seconds)
        show(f"verify: airline, {size:.0f} MiB", f"{usage.seconds:.1f} s, peak {usage.megabytes:.0f} MiB")
    show(
        "verify: time for ten times the size",
        f"{seconds[1] / seconds[0]:.1f}x",
        "at most 10x",
        seconds[1] <= 10 * seconds[0],
    )
    show("verify: peak memory over file size", f"{usage.megabytes / size:.2f}x", "under 3x", usage.megabytes < 3 * size)


if __name__ == "__main__":
    main()
