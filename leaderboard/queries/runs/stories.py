"""Reads a stored trial into the plain values from which its page and its JSON are built."""

from django.db.models import Q
from msgspec import Struct, convert

from domains.bridge import BridgeError
from harness.audit.auditor import TrialReport
from harness.audit.findings import Finding
from harness.explain.violations import Violation
from harness.replay.grading import grade
from harness.report.recorded import Replayed, ShownRun, ShownTask, policy_of
from harness.report.story import TrialStory
from harness.results.formats.stored import unpack
from harness.results.limits import LimitError
from harness.results.trajectory import Settings
from leaderboard.models import Run, Trial
from leaderboard.queries.runs.transcripts import expectation_of


class _HeaderSettings(Struct):
    settings: Settings


def story_of(trial: Trial) -> TrialStory:
    """Replays a trial from `whole_trials`. Its diffs are not stored, but worked out when they are asked for."""
    run, task = trial.run, trial.task
    played, findings = _replayed(trial), _findings(trial)
    return TrialStory(
        ShownRun(
            run.name,
            run.domain,
            run.edition,
            run.mode,
            run.standing if run.failed_rerun else run.status,
            run.simulator_name,
            run.hosted_starts if run.witnessed else 0,
        ),
        ShownTask(task.definition, task.title, task.persona) if task else None,
        TrialReport(
            task_id=trial.task_key,
            trial=trial.number,
            claimed_reward=trial.claimed_reward,
            reward=trial.reward,
            flags=trial.flag_list,
            cause=trial.cause or None,
            explanation=trial.explanation or None,
            turn=trial.cause_turn,
            violations=convert(trial.violations, list[Violation]),
            blame=failure.blame if (failure := trial.failure_group) else None,
            group=trial.group or None,
        ),
        played,
        findings,
        policy_of(played, findings) or _header_policy(run),
        address=trial.get_absolute_url(),
    )


def _replayed(trial: Trial) -> Replayed:
    trajectory = trial.transcript.trajectory
    expectation = expectation_of(trial.task, trajectory) if trial.task and not trajectory.damage else None
    try:
        graded = grade(trajectory, expectation, solo=not trial.run.has_user) if expectation else None
    except (LimitError, BridgeError):
        # It was stored before the limit was set, or its recording is out of date. Its dialogue can still be read.
        graded = None
    return Replayed.of(trajectory, graded)


def _findings(trial: Trial) -> list[Finding]:
    """The findings on this trial, on its task, and on the policy that it was played under."""
    own = Q(task_key=trial.task_key) & (Q(trial=trial.number) | Q(trial=None) & ~Q(task_key=""))
    rows = trial.run.findings.filter(own | Q(code="policy_changed"))
    return [Finding(row.code, row.message, row.task_key or None, row.trial, row.turn) for row in rows]


def _header_policy(run: Run) -> str:
    header = getattr(run, "header", None)
    return (unpack(header.packed, _HeaderSettings).settings.policy or "") if header else ""
