"""Audits a results file and tells each of its trials, with no database."""

from collections import defaultdict
from collections.abc import Iterator

from domains.domain import Facets
from domains.tasks import Task
from harness.audit.auditor import Audit, Report
from harness.audit.findings import Finding, worst_first
from harness.audit.task_sets import facets_of
from harness.replay.grading import Grade
from harness.report.recorded import Replayed, ShownRun, ShownTask, policy_of
from harness.report.story import TrialStory
from harness.results.trajectory import Results, Trajectory
from harness.wording import clipped


def stories_of(results: Results) -> Iterator[TrialStory]:
    """Gives a story for each trial, in the file's order. Raises `UnreadableError` if no trial can be read."""
    return report_and_stories(results)[1]


def report_and_stories(results: Results) -> tuple[Report, Iterator[TrialStory]]:
    """The run's audit, and `stories_of` it."""
    audit = Audit(results)
    graded: list[tuple[Trajectory, Grade | None]] = []
    report = audit.run(lambda trajectory, _, grade: graded.append((trajectory, grade)))
    return report, _stories(audit, report, graded)


def _stories(audit: Audit, report: Report, graded: list[tuple[Trajectory, Grade | None]]) -> Iterator[TrialStory]:
    settings = audit.results.settings
    name, simulator = settings.agent_llm or "Unnamed model", settings.user_llm or ""
    run = ShownRun(name, report.domain, report.edition or "", report.mode, report.status, simulator)
    on_policy = [finding for finding in report.findings if finding.code == "policy_changed"]
    by_place: dict[tuple[str, int | None], list[Finding]] = defaultdict(list)
    for finding in report.findings:
        if finding.code != "policy_changed" and (finding.task_id or finding.trial is not None):
            by_place[finding.task_id or "", finding.trial].append(finding)
    for trial, (trajectory, grade) in zip(report.trials, graded, strict=True):
        task, played = audit.tasks.get(trial.task_id), Replayed.of(trajectory, grade)
        findings = worst_first([*by_place[trial.task_id, trial.trial], *by_place[trial.task_id, None], *on_policy])
        policy = policy_of(played, findings) or settings.policy or ""
        yield TrialStory(run, _shown(task, audit) if task else None, trial, played, findings, policy)


def _shown(task: Task, audit: Audit) -> ShownTask:
    facets = facets_of(audit.recognition.domain, task) if audit.recognition else Facets(f"Task {task.id}")
    return ShownTask(task, clipped(facets.title, 200), facets.persona)
