"""Whether a file holds all the trials that its run set out to play."""

from harness.audit.auditor import Report, tallies_of
from harness.results.trajectory import Results


def shortfall(results: Results, report: Report) -> str | None:
    """How much of an unfinished run is there, in words. None for a whole one, even of a few chosen tasks."""
    played = {key: tally.trials for key, tally in tallies_of(report.trials).items()}
    tasks = played.keys() | {task.id for task in results.tasks}
    planned = len(tasks) * max([results.settings.num_trials or 1, *played.values()])
    held = sum(played.values())
    return f"it holds {held:,} of the {planned:,} trials that its tasks call for" if held < planned else None
