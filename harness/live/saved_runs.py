"""A run's file, which holds its finished trials as it goes, and from which it is resumed."""

import time
from pathlib import Path

from msgspec.structs import replace

from domains.files import write_whole
from domains.tasks import Task
from harness.audit.export import export_with_checks
from harness.audit.fingerprints import task_print
from harness.live.specs import SpecError
from harness.results import formats
from harness.results.formats.export import export
from harness.results.trajectory import SETTING_NAMES, Results, Settings

_COMPARED = {"domain": "domain", "edition": "edition"} | SETTING_NAMES
_QUICK_SECONDS = 0.05
#: Once writing is not quick, it takes at most this share of the time.
_WRITING_SHARE = 0.1


def differences(begun: Settings, begun_tasks: list[Task], asked: Settings, tasks: list[Task]) -> list[str]:
    """The names of what stands in the way of going on with one run as another."""
    if begun.format == "tau-bench":
        # Such a file has no policy of its own, only the whole system prompt of each trial.
        begun = replace(begun, policy=asked.policy)
    differing = [label for name, label in _COMPARED.items() if getattr(begun, name) != getattr(asked, name)]
    same_tasks = [(each.id, task_print(each)) for each in begun_tasks] == [
        (each.id, task_print(each)) for each in tasks
    ]
    return differing if same_tasks else [*differing, "tasks"]


class RunFile:
    """The file that a run is saved to as it is played.

    It is replaced whole each time, so it is a results file at every moment. Its methods raise `SpecError`.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._rests_until = path, 0.0

    def begun(self, settings: Settings, tasks: list[Task]) -> Results | None:
        """The run that it holds, which must be this one. None if there is none yet."""
        if not self.path.exists() or (self.path.is_file() and not self.path.stat().st_size):
            return None
        match list(formats.read(self.path)) if self.path.is_file() else []:
            case [Results() as found]:
                if not (differing := differences(found.settings, found.tasks, settings, tasks)):
                    return found
                problem = f"holds a run that differs in: {', '.join(differing)}"
            case _:
                problem = "is not the file of one run"
        raise SpecError(f"{self.path} {problem}. Delete it, or give another save_to.")

    @property
    def is_rested(self) -> bool:
        return time.monotonic() >= self._rests_until

    def save(self, results: Results, *, with_checks: bool = False) -> None:
        started = time.monotonic()
        try:
            write_whole(self.path, export_with_checks(results) if with_checks else export(results))
            if not results.trials:
                # That showed that it can be written, but with no trial it is no results file.
                self.path.resolve().unlink()
        except OSError as error:
            raise SpecError(f"Cannot write {self.path} ({error.strerror}).") from error
        took = time.monotonic() - started
        self._rests_until = started + took / _WRITING_SHARE if took > _QUICK_SECONDS else 0.0
