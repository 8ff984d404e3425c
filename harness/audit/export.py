"""Exports a run as the reference would have written it, with the checks behind each reward."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from domains.bridge import BridgeError
from domains.environment import SetupError
from harness.audit.auditor import Audit
from harness.audit.editions import CustomTasks
from harness.replay.expectation import expect
from harness.replay.grading import Grade, grade
from harness.results.formats.export import export
from harness.results.limits import UnreadableError
from harness.results.trajectory import SCORING_ENDINGS, Results, Trajectory


def export_with_checks(results: Results, task_set: CustomTasks | None = None) -> Iterator[bytes]:
    """The file in pieces. A trial that does not record its checks gets the replay's, if they give its own reward."""
    try:
        recognition = Audit(results, task_set).recognition
    except UnreadableError:
        recognition = None
    if not recognition:
        return export(results)

    def checks_of(trial: Trajectory) -> dict[str, Any]:
        task = recognition.tasks.get(trial.task_id)
        if task and trial.ending in SCORING_ENDINGS:
            with suppress(SetupError, UnreadableError, BridgeError):
                graded = grade(trial, expect(recognition.domain, task), solo=results.settings.solo)
                return _checks(graded) if graded.reward == trial.claimed_reward else {}
        return {}

    if not results.kept:
        # Format 1 was first written without a task's issues, which the reference compares.
        issues = {task.id: task.issues for task in recognition.tasks.values()}
        tasks = [replace(task, issues=task.issues or issues.get(task.id)) for task in results.tasks]
        results = replace(results, tasks=tasks)
    return export(results, checks_of)


def _checks(graded: Grade) -> dict[str, Any]:
    task, domain, checks = graded.expectation.graded_task, graded.expectation.domain, graded.checks
    kits = filter(None, (domain.agent_tools, domain.user_tools))
    kinds = {name: tool.kind for kit in kits for name, tool in kit.tools.items()}
    actions = [
        {"action": action, "action_match": met, "action_reward": float(bool(met)), "tool_type": kinds.get(action.name)}
        for action, (_, met, _, _) in zip(task.actions, checks["ACTION"].items, strict=True)
    ]
    assertions = zip(task.criteria.env_assertions or [], checks["ENV_ASSERTION"].items, strict=True)
    facts = [
        {"info": fact, "met": met, "justification": f"Said at turn {turn}." if met else "Not said."}
        for fact, met, turn, _ in checks["COMMUNICATE"].items
    ]
    unjudged: dict[str, Any] = {"nl_assertions": []} if "NL_ASSERTION" in task.basis else {}
    return ({} if graded.replay.trajectory.verdicts else unjudged) | {
        "db_check": {"db_match": checks["DB"].passed, "db_reward": float(bool(checks["DB"].passed))},
        "env_assertions": [
            {"env_assertion": assertion, "met": item.met, "reward": float(bool(item.met))}
            for assertion, item in assertions
        ],
        "action_checks": actions or None,
        "communicate_checks": facts or None,
        "reward_basis": list(task.basis),
        "reward_breakdown": {name: float(bool(checks[name].passed)) for name in task.basis},
    }
