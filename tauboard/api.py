"""The functions of `import tauboard` that call no model."""

import warnings
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from domains import registry
from domains.tasks import Task
from harness.claims.verification import json_lines, verify_paths

if TYPE_CHECKING:
    from harness.audit.gate import GateReport


def tasks(domain: str, *, edition: str | None = None, split: str = "base") -> list[Task]:
    """The tasks of a split, each with an `id`. They hold the scenario and the solution, so keep them from the agent.

    The edition is by default the domain's newest. Raises `LookupError` for an unknown domain, edition or split.
    """
    world = registry.get(domain, edition and str(edition))
    if split not in world.splits:
        raise LookupError(f"{world.name} has no split {split}. It has: {', '.join(world.splits)}.")
    wanted = set(world.splits[split])
    # Copies, since the audit knows the official tasks by the originals.
    copied = msgspec.json.encode([task for task in world.tasks.values() if task.id in wanted])
    return msgspec.json.decode(copied, type=list[Task])


def verify(path: str | PathLike[str], *, domain: str | None = None, edition: str | None = None) -> list[dict[str, Any]]:
    """Replays and audits each run in a file, an archive or a folder, and gives the reports of `verify --json`.

    One that cannot be read has the status `unreadable`, and an `error`. A run beside a submission.json has a `claim`.
    `domain` and `edition` are for files that do not show theirs.
    """
    outcomes = verify_paths([Path(path)], domain=domain, edition=edition)
    return [msgspec.json.decode(line) for outcome in outcomes for line in json_lines(outcome)]


def compare(
    base: str | PathLike[str], new: str | PathLike[str], *, domain: str | None = None, edition: str | None = None
) -> "GateReport":
    """Tests two results files task by task, as `tauboard compare` does. `difference` is the new pass^1 less the base's.

    A test should assert `passed`, which is false after a drop beyond noise, and also where part of the runs could not
    be compared. Raises `UnreadableError` unless each file holds one run, and `ValueError` if they cannot be paired.
    """
    # Late, since nothing else here needs NumPy.
    from harness.audit.gate import compare_files

    report = compare_files(Path(base), Path(new), domain=domain, edition=edition)
    for obstacle in report.obstacles:
        warnings.warn(obstacle, stacklevel=2)
    return report
