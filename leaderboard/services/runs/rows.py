"""Turns what the audit found into rows. Nothing here touches the database."""

from contextlib import suppress
from datetime import date
from statistics import fmean
from typing import Any

import msgspec

from domains.domain import Domain, Facets
from domains.environment import SetupError
from domains.tasks import Task
from harness.audit.auditor import Report, TrialReport
from harness.audit.task_sets import facets_of
from harness.audit.trial_counts import transcript_digest
from harness.replay.expectation import expect
from harness.replay.grading import Grade
from harness.replay.unwrapping import unwrapped_call
from harness.results.formats.stored import pack
from harness.results.identity import tasks_digest
from harness.results.model_names import model_key
from harness.results.trajectory import Settings, Trajectory
from harness.wording import clipped
from leaderboard.models import Run, StoredTask, TaskSet, Trial
from leaderboard.models.trials import as_words


def storable(value: Any) -> Any:
    """PostgreSQL holds no NUL, in text or in JSON."""
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value


def trial_row(position: int, trajectory: Trajectory, report: TrialReport, grade: Grade | None) -> Trial:
    messages = trajectory.messages
    calls = [unwrapped_call(call) for message in messages for call in message.calls]
    names = {call.id: call.name for call in calls}
    if grade:
        failed = {step.call.name for step in grade.replay.steps if step.outcome.error}
        faults = grade.expectation.domain.faults(grade.expectation.task)
        unfixed = [fault.name for fault in faults if not fault.is_fixed(grade.replay.state)]
    else:
        failed, unfixed = {names.get(message.call_id, "") for message in messages if message.error}, []
    return Trial(
        position=position,
        task_key=storable(report.task_id),
        number=report.trial,
        reward=report.reward,
        claimed_reward=report.claimed_reward,
        ending=storable(trajectory.ending),
        cause=report.cause or "",
        explanation=storable(report.explanation or ""),
        cause_turn=report.turn,
        blame=report.blame or "",
        group=storable(report.group or ""),
        violations=storable(msgspec.to_builtins(report.violations)),
        broken_rules=as_words({violation.rule for violation in report.violations}),
        flags=as_words(report.flags),
        tools=_tool_names({call.name for call in calls}),
        failed_tools=_tool_names(failed),
        unfixed_faults=as_words(unfixed),
        turns=len(messages),
        # The reference writes 0 for a model that it has no price for.
        agent_cost=trajectory.agent_cost or None,
        user_cost=trajectory.user_cost or None,
        judge_cost=trajectory.judge_cost or None,
        digest=transcript_digest(trajectory) or "",
    )


def _tool_names(names: set[str]) -> str:
    return as_words({storable("_".join(name.split())[:100]) for name in names if name})


def task_row(task: Task, name: str, domain: Domain | None, task_set: TaskSet | None, *, official: bool) -> StoredTask:
    """The row of one task. `domain` is None for a run that cannot be replayed."""
    edition = domain.edition if domain else ""
    facets = facets_of(domain, task) if domain else Facets(f"Task {task.id}")
    # A task set may hold one task under several personas.
    title = f"{facets.title} · {facets.persona}" if task_set and facets.persona else facets.title
    idle_passes = False
    with suppress(SetupError):
        idle_passes = bool(domain and expect(domain, task).idle_passes)
    return StoredTask(
        digest=tasks_digest(name, edition, task_set and task_set.pk, official, task),
        domain=storable(name),
        edition=edition,
        task_set=task_set,
        key=storable(task.id),
        is_official=official,
        title=storable(clipped(title, 200)),
        persona=storable(facets.persona[:200]),
        issue=storable(facets.issue[:200]),
        subtasks=facets.subtasks,
        idle_passes=idle_passes,
        fixable_faults={each.name: each.label for each in domain.faults(task) if each.fixable} if domain else {},
        packed=pack(task),
    )


def describe(run: Run, settings: Settings) -> None:
    """Fills in what a run's settings say."""
    brief = msgspec.structs.replace(settings, policy=None, guidelines=None)
    run.settings = storable(msgspec.to_builtins(brief) | ({"variant": settings.variant} if settings.variant else {}))
    run.model_name = storable(run.model_name or settings.agent_llm or "Unnamed model")[:200]
    run.domain, run.mode = storable(settings.domain)[:200], settings.mode
    # Staff may have corrected these two on a stored run.
    if settings.user_llm and not settings.solo and not (run.pk and run.simulator):
        run.simulator = model_key(storable(settings.user_llm))
    effort = (settings.speech and settings.speech.reasoning_effort) or _reasoning_effort(settings.agent_args)
    run.reasoning_effort = run.reasoning_effort or storable(effort)[:200]
    with suppress(ValueError):
        run.date = date.fromisoformat((settings.timestamp or "")[:10])


def score(run: Run, report: Report, trials: list[Trial]) -> None:
    """Fills in what the audit found."""
    run.edition, run.split, run.status = report.edition or "", report.split or "", report.status
    run.pass_k = {str(k): value for k, value in report.pass_k.items()}
    run.clean_pass = report.clean_pass
    run.task_count = len({trial.task_key for trial in trials if trial.task_key})
    run.trial_count = len(trials)
    played = [trial for trial in trials if trial.turns]
    run.mean_turns = fmean(trial.turns for trial in played) if played else None
    run.agent_cost = _mean_if_known([trial.agent_cost for trial in played])
    run.user_cost = _mean_if_known([trial.user_cost for trial in played])
    judged = [trial.judge_cost for trial in played if trial.judge_cost]
    run.judge_cost = sum(judged) / len(played) if judged else None


def _mean_if_known(costs: list[float | None]) -> float | None:
    """A trial that ends before the agent's first reply has no cost, so a few gaps do not make the mean unknown."""
    known = [cost for cost in costs if cost is not None]
    return fmean(known) if known and len(known) >= 0.9 * len(costs) else None


def _reasoning_effort(arguments: dict[str, Any]) -> str:
    match arguments:
        case {"reasoning_effort": str(effort)} | {"reasoning": {"effort": str(effort)}}:
            return effort
        case {"thinking": {"budget_tokens": int(budget)}}:
            return f"{budget:,} tokens"
        case {"thinking": {"type": str(kind)}}:
            return kind
    return ""
