"""A run's data for other tools: the reference's format, chats for fine-tuning, or a sheet of trials."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from harness.audit.auditor import Audit, TrialReport
from harness.audit.editions import CustomTasks
from harness.audit.export import export_with_checks
from harness.exports import chats, sheets
from harness.results.limits import UnreadableError
from harness.results.trajectory import Results, is_pass


class ExportFormat(NamedTuple):
    suffix: str
    media_type: str


FORMATS = {
    "tau2": ExportFormat("json", "application/json"),
    "chat": ExportFormat("jsonl", "application/jsonl"),
    "csv": ExportFormat("csv", "text/csv; charset=utf-8"),
}


class Export(NamedTuple):
    pieces: Iterator[bytes]
    trials: int
    #: What its reader should know of it.
    notes: list[str]


def export_as(results: Results, form: str, *, passed: bool = False, task_set: CustomTasks | None = None) -> Export:
    """The run in one of the `FORMATS`. Raises `UnreadableError`, before the first piece, if it has no such form.

    `passed` keeps the trials that pass in the replay, less those of tasks that doing nothing passes too.
    """
    if form == "tau2" and not passed:
        return Export(export_with_checks(results, task_set), len(results.trials), [])
    audit = Audit(results, task_set)
    report = audit.run()
    if not audit.recognition and (passed or form == "chat"):
        unknown = "which trials passed" if passed else "the prompt and tools that its agent saw"
        raise UnreadableError(f"Tauboard cannot replay this run, so it does not know {unknown}.")
    kept = [(results.trials[at], each) for at, each in enumerate(report.trials) if not passed or _is_earned(each)]
    notes = [f"The run is {report.status}."] if report.status in ("mismatched", "doubtful") else []
    if form == "csv":
        return Export(sheets.rows(results.settings, report, kept), len(kept), notes)
    if form == "chat" and audit.recognition:
        writer = chats.ChatWriter(results.settings, audit.recognition)
        kept = [(trajectory, each) for trajectory, each in kept if writer.has_chat(trajectory)]
        return Export(writer.lines(kept), len(kept), notes + writer.notes)
    if not kept:
        raise UnreadableError("No trial earned a pass, and a results file needs at least one trial.")
    passes = replace(results, trials=[trajectory for trajectory, _ in kept])
    return Export(export_with_checks(passes, task_set), len(kept), notes)


def _is_earned(trial: TrialReport) -> bool:
    return is_pass(trial.reward) and "idle_pass" not in trial.flags
