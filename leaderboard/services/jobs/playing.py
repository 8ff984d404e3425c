"""A worker's part in one trial. However often it is begun, it has one result."""

import logging
from collections.abc import Callable
from functools import partial

from django.db.models import F

from domains import registry
from domains.data import DataError
from harness.audit.auditor import TrialReport, audit
from harness.audit.editions import CustomTasks
from harness.live import trial as live
from harness.live.agent_functions import FunctionDriver, load_function
from harness.live.calls import CallError, FatalError
from harness.live.dialogue import Dialogue
from harness.live.specs import SpecError
from harness.replay.grading import Grade, grade
from harness.replay.recordings import with_recording
from harness.results.formats.stored import pack
from harness.results.trajectory import Results, Trajectory
from leaderboard import queues
from leaderboard.models import Job, Play, Run, StoredTask, Trial
from leaderboard.queries.jobs.setups import RunSetup, setup_of
from leaderboard.queries.runs.transcripts import expectation_of
from leaderboard.services.hosting.answering import answer_agent
from leaderboard.services.jobs import control, crashes, database_threads, leases
from leaderboard.services.jobs.journal import Journal, warming
from leaderboard.services.jobs.ledger import HaltedError
from leaderboard.services.jobs.reviewing import review_play
from leaderboard.services.jobs.workers import stopping
from leaderboard.services.runs.rows import storable, task_row, trial_row
from leaderboard.services.runs.storing import save_tasks, save_trials

log = logging.getLogger(__name__)
#: Writes a trial's result, in the transaction that marks its work as done.
Store = Callable[[], object]


def play_trial(play_id: int) -> None:
    lease = database_threads.run_statement(leases.claim, Play.objects.filter(state=Play.State.ACTIVE), play_id)
    if lease is None:
        return
    try:
        _work(lease)
    except (leases.LeaseLostError, Play.DoesNotExist):
        log.warning("Play %s was taken over by another worker, or deleted.", play_id)
    finally:
        lease.abandon()


def _work(lease: leases.Lease) -> None:
    play = database_threads.run_statement(Play.objects.select_related("job__run", "job__hosting").get, pk=lease.pk)

    def settle(state: Play.State, store: Store | None = None, error: str = "") -> None:
        database_threads.run(_settle, play, lease, state, store, error)

    try:
        journal = database_threads.run_statement(Journal, play, lease)
        if play.job.kind == Job.Kind.HOST:
            answer_agent(play, lease, _setup(play), journal)
        else:
            work = {Job.Kind.PLAY: _play, Job.Kind.JUDGE: _judge_again, Job.Kind.REVIEW: review_play}
            settle(Play.State.DONE, work[Job.Kind(play.job.kind)](play, journal))
    except HaltedError:
        settle(Play.State.WAITING)
    except (FatalError, DataError, registry.UnknownDomainError) as error:
        settle(Play.State.WAITING, partial(control.stop, play.job_id, str(error)))
    except CallError as error:
        settle(Play.State.FAILED, error=str(error))
    except leases.LeaseLostError:
        raise
    except Exception as error:
        log.exception("Play %s failed.", play.pk)
        settle(Play.State.FAILED, error=f"Something went wrong in the worker ({type(error).__name__}). See its log.")


def _settle(play: Play, lease: leases.Lease, state: Play.State, store: Store | None, error: str) -> None:
    job = Job.objects.filter(pk=play.job_id)
    if play.job.kind == Job.Kind.HOST:
        # Its clocks lock the job before its plays, so this must too.
        job.select_for_update().exists()
    lease.update(state=state, error=storable(error))
    if store:
        store()
    if state == Play.State.DONE:
        play.replies.all().delete()
        job.update(failures_in_a_row=0)
    elif state == Play.State.FAILED:
        job.update(failures_in_a_row=F("failures_in_a_row") + 1)
    lease.release()
    # A worker that is stopping would take the next message, and drop it.
    if not stopping.is_set():
        control.advance(play.job_id)


def _setup(play: Play) -> RunSetup:
    return database_threads.run_statement(setup_of, play.job.run_id, play.job.created)


def _play(play: Play, journal: Journal) -> Store:
    settings, tasks, task_set = setup = _setup(play)
    with warming:
        expectation = setup.expectation(play.task_key)
        driver = _function_driver(play.job, journal)
    domain, task = expectation.domain, tasks[play.task_key]
    trajectory = live.play_trial(settings, expectation, play.number, journal, driver or Dialogue.play)
    rows: list[tuple[Trial, bytes]] = []

    def keep(trajectory: Trajectory, report: TrialReport, graded: Grade | None) -> None:
        trajectory.claimed_reward = report.claimed_reward = report.reward
        rows.append((trial_row(play.position, trajectory, report, graded), pack(with_recording(trajectory, graded))))

    # Alone, so that it can be read at once. The whole run is audited when it ends.
    alone = Results(name="", settings=settings, tasks=[task], trials=[trajectory])
    audit(alone, keep, task_set=CustomTasks("", domain.edition, [task]))
    stored_task = task_row(task, domain.name, domain, task_set, official=True)
    return partial(_store_trial, play, rows, stored_task, driver.traceback if driver else "")


def _function_driver(job: Job, journal: Journal) -> FunctionDriver | None:
    if not job.agent_function:
        return None
    # Every job that a page starts is on the site's queue, so this holds whatever a form may come to store.
    if not job.queue.startswith(queues.PRIVATE):
        raise FatalError("The site's workers import no agent. Only those of the command that named it do.")
    try:
        return FunctionDriver(load_function(job.agent_function), journal.look)
    except SpecError as error:
        raise FatalError(str(error)) from error


def _store_trial(play: Play, rows: list[tuple[Trial, bytes]], task: StoredTask, traceback: str) -> None:
    run = play.job.run
    save_trials(run, rows, save_tasks([task]))
    Run.objects.filter(pk=run.pk).update(trial_count=F("trial_count") + 1)
    if traceback:
        crashes.record(play, traceback)


def _judge_again(play: Play, journal: Journal) -> Store:
    run = play.job.run
    trial = database_threads.run(run.trials.select_related("task", "transcript").get, position=play.position)
    old = trial.transcript.trajectory
    expectation = expectation_of(trial.task, old) if trial.task else None
    if expectation is None:
        raise CallError("Its task cannot be set up.")
    new = live.Referee(journal).judge(old, expectation.task.judged_assertions)
    # The file's reward rested on the old verdicts, and must not be held against it. One that was false stays so.
    solo = not run.has_user
    before = grade(old, expectation, solo=solo)
    if before.awaits_judge or old.claimed_reward == before.reward:
        new.claimed_reward = grade(new, expectation, solo=solo).reward
    return partial(Play.objects.filter(pk=play.pk).update, other_transcript=pack(new))
