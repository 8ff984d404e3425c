"""Audits a run and stores it. The audit comes first, so that the write is one short transaction."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from django.db import IntegrityError, transaction

from harness.audit.auditor import Audit, Report, TrialReport, tallies_of
from harness.audit.findings import AUDIT_VERSION
from harness.audit.signs.likeness import Outline
from harness.replay.grading import Grade
from harness.replay.recordings import with_recording
from harness.results.formats.stored import Header, pack, unpack
from harness.results.identity import RunDigest
from harness.results.trajectory import UNKNOWN_DOMAIN, Results, Trajectory
from harness.results.voice import Interaction
from leaderboard import text_index
from leaderboard.models import Run, RunHeader, StoredFinding, StoredTask, TaskScore, TaskSet, Transcript, Trial
from leaderboard.services.runs import signs
from leaderboard.services.runs.rows import describe, score, storable, task_row, trial_row
from leaderboard.services.runs.summaries import summarise

BATCH = 500
#: A voice transcript is some 100 kB, and the database holds a few copies of each batch.
TRANSCRIPT_BATCH = 100
_REGRADED = [field.name for field in Trial._meta.concrete_fields if field.name not in ("id", "run", "position")]


@dataclass
class Audited:
    """A run that is ready to be stored."""

    header: Header
    report: Report
    #: Each with its packed transcript.
    trials: list[tuple[Trial, bytes]]
    tasks: list[StoredTask]
    digest: str
    #: Of each pass, by its position.
    traces: dict[int, set[int]]
    interaction: Interaction | None

    def report_for(self, run: Run) -> Report:
        """The report, with the signs of unreal play that hold for this run on this site."""
        return signs.weigh(run, self.report, self.header.settings, self.trials, self.traces)


def audit_run(
    results: Results, *, task_set: TaskSet | None = None, progress: Callable[[], None] | None = None
) -> Audited:
    """Audits a run and makes its rows, but writes nothing. Raises `UnreadableError`."""
    header = Header(results.settings, results.tasks, results.kept)
    contents = RunDigest(results.settings, results.tasks)
    trials: list[tuple[Trial, bytes]] = []
    traces: dict[int, set[int]] = {}

    def keep(trajectory: Trajectory, report: TrialReport, grade: Grade | None) -> None:
        if report.reward:
            traces[len(trials)] = Outline(trajectory).traces()
        trials.append((trial_row(len(trials), trajectory, report, grade), pack(with_recording(trajectory, grade))))
        contents.add(trajectory)
        if progress:
            progress()

    audit = Audit(results, task_set.for_audit() if task_set else None)
    report = audit.run(keep)
    recognition = audit.recognition
    tasks = [
        task_row(
            audit.tasks[key],
            report.domain,
            recognition.domain if recognition else None,
            task_set,
            official=bool(recognition and key not in recognition.changed),
        )
        for key in dict.fromkeys(trial.task_id for trial in report.trials)
        if key in audit.tasks
    ]
    return Audited(header, report, trials, tasks, contents.hexdigest(), traces, audit.interaction)


def create_run(run: Run, audited: Audited) -> tuple[Run, bool]:
    """Stores an unsaved `run`, or finds the one that its owner already has with these contents. True if it is new."""
    run.identity = f"{run.owner_id or run.origin}:{audited.digest}"
    run.file_name = storable(audited.report.file)
    try:
        return _completed(Run.objects.get(identity=run.identity), audited), False
    except Run.DoesNotExist:
        pass
    try:
        return save_run(run, audited), True
    except IntegrityError:
        return Run.objects.get(identity=run.identity), False


def _completed(run: Run, audited: Audited) -> Run:
    """A run that was stored without its file's unread fields, or its domain, gains them when the file comes again."""
    stored = Transcript.objects.filter(trial__run=run, trial__position=0).first()
    gains_fields = stored and not stored.trajectory.kept and unpack(audited.trials[0][1], Trajectory).kept
    if not gains_fields and audited.report.domain in (run.domain, UNKNOWN_DOMAIN):
        return run
    with transaction.atomic():
        return save_run(Run.objects.select_for_update().get(pk=run.pk), audited)


@transaction.atomic
def save_run(run: Run, audited: Audited) -> Run:
    """Writes an audit's outcome to a new or stored run. Trials keep their ids, and so their addresses."""
    describe(run, audited.header.settings)
    trials = [trial for trial, _ in audited.trials]
    report = audited.report_for(run)
    signs.lapse_clearance(run, report)
    score(run, report, trials)
    counted = tallies_of(report.trials) if run.status != Run.Status.UNCHECKED else {}
    tallies = {storable(key): tally for key, tally in counted.items()}
    summarise(run, tallies, trials, {task.key: task for task in audited.tasks}, report.findings, audited.interaction)
    run.audit_version = AUDIT_VERSION
    run.save()
    RunHeader(run=run, packed=pack(audited.header)).save()
    task_ids = save_tasks(audited.tasks)
    save_trials(run, audited.trials, task_ids)
    signs.save_traces(run, audited.trials, audited.traces)
    run.findings.all().delete()
    StoredFinding.objects.bulk_create(
        (
            StoredFinding(
                run=run,
                code=each.code,
                message=storable(each.message),
                task_key=storable(each.task_id or ""),
                trial=each.trial,
                turn=each.turn,
                sign=each.sign or "",
            )
            for each in report.findings
        ),
        BATCH,
    )
    run.task_scores.all().delete()
    TaskScore.objects.bulk_create(
        (
            TaskScore(run=run, task_key=key, task_id=task_ids.get(key), passes=tally.passes, trials=tally.trials)
            for key, tally in tallies.items()
        ),
        BATCH,
    )
    return run


def save_tasks(tasks: Iterable[StoredTask]) -> dict[str, int]:
    """Their primary keys, by task id."""
    # In one order, so that two writers cannot deadlock.
    ordered = sorted(tasks, key=lambda task: task.digest)
    StoredTask.objects.bulk_create(
        ordered,
        BATCH,
        update_conflicts=True,
        unique_fields=["digest"],
        update_fields=["title", "persona", "issue", "subtasks", "idle_passes", "fixable_faults"],
    )
    return {task.key: task.pk for task in ordered}


def save_trials(run: Run, trials: list[tuple[Trial, bytes]], task_ids: dict[str, int]) -> None:
    rows = [trial for trial, _ in trials]
    for trial in rows:
        trial.run, trial.task_id = run, task_ids.get(trial.task_key)
    positions = [trial.position for trial in rows]
    replaced = run.trials.filter(position__range=(min(positions, default=0), max(positions, default=0)))
    before = {entry[0]: entry for entry in replaced.values_list(*text_index.ENTRY)}
    Trial.objects.bulk_create(
        rows, BATCH, update_conflicts=True, unique_fields=["run", "position"], update_fields=_REGRADED
    )
    transcripts = [Transcript(trial_id=trial.pk, packed=packed) for trial, packed in trials]
    Transcript.objects.bulk_create(
        transcripts, TRANSCRIPT_BATCH, update_conflicts=True, unique_fields=["trial"], update_fields=["packed"]
    )
    entries = [(trial.pk, trial.task_key, packed) for trial, packed in trials]
    changed = [entry for entry in entries if entry != before.get(entry[0])]
    text_index.remove(before[pk] for pk, _, _ in changed if pk in before)
    text_index.add(changed)
