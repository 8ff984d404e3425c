"""A row for each trial, as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator

from harness.audit.auditor import Report, TrialReport
from harness.results.labels import number_in
from harness.results.trajectory import Settings, Trajectory, is_pass
from harness.wording import inert


def rows(settings: Settings, report: Report, trials: Iterable[tuple[Trajectory, TrialReport]]) -> Iterator[bytes]:
    """Each row also says which run it is of, so that several sheets can be joined. An unknown value is empty."""
    of_run = {
        "domain": report.domain,
        "edition": report.edition,
        "mode": report.mode,
        "status": report.status,
        "model": settings.agent_llm,
        "user_model": settings.user_llm,
        "name": settings.name,
        **{f"tag.{key}": _as_cell(value) for key, value in settings.tags.items()},
    }
    blank = Trajectory(task_id="", trial=0, ending=""), TrialReport("", 0, None, None)
    yield _line(_of_trial(*blank) | of_run)
    for trajectory, trial in trials:
        yield _line((_of_trial(trajectory, trial) | of_run).values())


def _of_trial(trajectory: Trajectory, trial: TrialReport) -> dict[str, object]:
    own = [message for message in trajectory.messages if message.role == "assistant"]
    return {
        "task_id": trial.task_id,
        "trial": trial.trial,
        "reward": trial.reward,
        "passed": None if trial.reward is None else is_pass(trial.reward),
        "claimed_reward": trial.claimed_reward,
        "ending": trajectory.ending,
        "cause": trial.cause,
        "explanation": trial.explanation,
        "blame": trial.blame,
        "group": trial.group,
        "flags": " ".join(trial.flags),
        "violations": " ".join(dict.fromkeys(each.rule for each in trial.violations)),
        "turns": len(trajectory.messages),
        "agent_calls": sum(len(message.calls) for message in own),
        "tool_errors": sum(message.error for message in trajectory.messages),
        "agent_prompt_tokens": sum(message.prompt_tokens or 0 for message in own) or None,
        "agent_completion_tokens": sum(message.completion_tokens or 0 for message in own) or None,
        # The reference writes 0 for a model that it has no price for.
        "agent_cost": trajectory.agent_cost or None,
        "user_cost": trajectory.user_cost or None,
        "seconds": trajectory.seconds,
    }


def _as_cell(tag: str) -> float | str:
    """As text, a negative number would be marked as a formula."""
    return number if tag.startswith("-") and (number := number_in(tag)) is not None else tag


def _line(cells: Iterable[object]) -> bytes:
    line = io.StringIO()
    # Texts are quoted, so that a spreadsheet that splits on semicolons finds no new cell inside one.
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(inert, cells))
    return line.getvalue().encode()
