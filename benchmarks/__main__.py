"""Runs the named benchmarks, or all of them, each in a process of its own."""

import subprocess
import sys

from benchmarks.measure import ROOT, SHARED

NAMES = [
    "verify",
    "bridge",
    "voice",
    "running",
    "episodes",
    "hosting",
    "boards",
    "viewer",
    "claims",
    "uploads",
    "compose",
    "interfaces",
]

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {min(unknown)}. There are: {', '.join(NAMES)}.")
if not SHARED.is_dir():
    sys.exit("The benchmarks need real results files, in a folder `shared` beside the checkout.")
failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n{name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=ROOT).returncode:
        failed.append(name)
sys.exit(f"These did not run to the end: {', '.join(failed)}." if failed else 0)
