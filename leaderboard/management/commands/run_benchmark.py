import os
import signal
import sys
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from django.conf import settings
from django.core.management.base import CommandError, OutputWrapper

from harness.commands.terminal import MARKS, printable
from harness.live.agent_functions import FUNCTION_CONCURRENCY, load_function
from harness.live.specs import SpecError
from harness.results.labels import RunLabels
from harness.wording import counted
from leaderboard.management import resuming, run_options
from leaderboard.management.base import SiteCommand, open_site
from leaderboard.management.commands.export_results import write_run
from leaderboard.management.run_options import Options
from leaderboard.management.watching import spending, summary, watch
from leaderboard.models import Job, Play, Run
from leaderboard.queries.jobs.progress import crashes_of
from leaderboard.queries.runs.transcripts import results_of
from leaderboard.services.jobs import control, starting
from leaderboard.services.jobs.command_workers import CommandWorkers
from leaderboard.services.runs import labelling, publishing
from leaderboard.services.runs.storing import audit_run
from leaderboard.templatetags.figures import dollars, percent

FINDINGS_SHOWN = 5
PRIVATE = "  It is private, so only staff can open it. To publish it: tauboard run_benchmark --resume {} --publish"


class Command(SiteCommand):
    help = "Run a model on the benchmark. Ctrl-C pauses the run. Exit 0 when it is whole, 1 if not, 2 if it is refused."

    def add_arguments(self, parser: ArgumentParser) -> None:
        run_options.add_arguments(parser)
        parser.add_argument("--json", action="store_true", help="print the whole run's report as one JSON object")

    def prepare(self, options: Options) -> None:
        open_site(must_exist=bool(options["resume"] or (options["task_set"] and not options["tasks_file"])))

    def execute(self, *args: Any, **options: Any) -> Any:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        try:
            return super().execute(*args, **options)
        except SpecError as error:
            raise CommandError(printable(str(error)), returncode=2) from error
        except KeyboardInterrupt:
            raise CommandError("Interrupted.", returncode=130) from None

    def handle(self, **options: Any) -> None:
        output = self.stdout
        if options["json"]:
            self.stdout = OutputWrapper(sys.stderr)
        file: Path | None = options["save_to"]
        if file and (file.is_dir() or not os.access(file.parent, os.W_OK)):
            raise CommandError(f"Cannot write {file}. Name a file in a folder that exists.", returncode=2)
        secrets = run_options.secrets_of(options)
        if names := run_options.prepare_environment(options):
            self.stderr.write(printable(f"Read {', '.join(names)} from .env."), str)
        with CommandWorkers(secrets) as self._workers:
            run_id = options["resume"]
            job = self._follow(self._resume(_job_of(run_id), options) if run_id else self._start(options))
        self._report(job)
        if file:
            write_run(job.run, file)
            self.stdout.write(f"Wrote {file}.")
        if options["json"]:
            output.write(msgspec.json.encode(_as_json(job)).decode())

    def _start(self, options: Options) -> Job:
        plan, task_set = run_options.plan_of(options, lambda warning: self.stderr.write(printable(warning)))
        specs = run_options.specs_of(options, plan)
        if function := specs["agent"].function:
            load_function(function)
            self._workers.keep_private()
        file: Path | None = options["save_to"]
        if file and options["auto_resume"] and (begun := resuming.job_saving_to(file, plan, specs)):
            return self._resume(begun, options)
        # A function's own calls cannot be seen, so no pace can be found for it.
        job = Job(concurrency=FUNCTION_CONCURRENCY if function else None, save_to=str(file.resolve()) if file else "")
        run_options.set_limits(job, options)
        starting.prepare(job, specs)
        self._workers.plan(specs, job.concurrency, len(plan.tasks) * plan.trials)
        self._workers.start()
        job.queue = self._workers.queue
        return starting.start_run(job, plan, specs, task_set=task_set, publish=bool(options["publish"]))

    def _resume(self, job: Job, options: Options) -> Job:
        labelling.label(job.run, RunLabels.from_keywords(options))
        if job.state != Job.State.DONE:
            run_options.set_limits(job, options)
            self._workers.take_over(job)
            specs = run_options.resumed_specs(options, job)
            self._workers.plan(specs, job.concurrency, job.plays.exclude(state=Play.State.DONE).count())
            control.resume(job, self._workers.queue, specs)
        if options["publish"] is not None:
            (publishing.publish if options["publish"] else publishing.unpublish)(job.run)
        return job

    def _follow(self, job: Job) -> Job:
        try:
            self.stdout.write(
                printable(f"Run {job.run_id}: {job.run}, at {settings.TAUBOARD_URL}{job.get_absolute_url()}")
            )
            self.stdout.flush()
            progress = watch(job, self._workers.serve)
        except KeyboardInterrupt:
            with suppress(SpecError):
                control.pause(job)
            self.stderr.write("Pausing, once the calls in flight are saved. Ctrl-C again gives them up.")
            with suppress(KeyboardInterrupt):
                watch(job, lambda _: None)
            raise CommandError(f"Paused. Go on with --resume {job.run_id}.", returncode=130) from None
        job = progress.job
        self._show_crashes(job)
        if job.state != Job.State.DONE:
            way_on = f" Go on with --resume {job.run_id}." if job.is_resumable else ""
            self.stderr.write(summary(progress))
            why = job.reason or f"It was {job.state}."
            raise CommandError(printable(f"Run {job.run_id} is incomplete, and has no score. {why}{way_on}"))
        return job

    def _show_crashes(self, job: Job) -> None:
        crashes = crashes_of(job)
        if first := crashes.first():
            lines = [
                f"The agent raised in {counted(crashes.count(), 'trial')}. {first}:",
                *first.traceback.splitlines(),
            ]
            self.stderr.write("\n".join(map(printable, lines)), str)

    def _report(self, job: Job) -> None:
        run = Run.objects.get(pk=job.run_id)
        scores = "   ".join(f"pass^{k} {percent(run.pass_k[k])}%" for k in sorted(run.pass_k, key=int)[:8])
        where = " · ".join(
            filter(None, [run.domain, run.edition, run.split, run.mode, counted(run.trial_count, "trial")])
        )
        agent = "not counted" if job.agent_function else dollars(job.agent_spent)
        shares = f" (agent {agent}, user {dollars(job.user_spent)}, judge {dollars(job.judge_spent)})"
        lines = [
            f"{MARKS[run.status]} {run.status}  {where}",
            f"  {scores}",
            f"  {spending(job)}{'' if job.unpriced_replies else shares}",
            *(f"  {finding.code}: {finding.message}" for finding in run.findings.all()[:FINDINGS_SHOWN]),
            *([] if run.is_public else [PRIVATE.format(run.pk)]),
        ]
        self.stdout.write("\n".join(map(printable, lines)))


def _as_json(job: Job) -> dict[str, Any]:
    """What `verify --json` would say of the run, and where it is."""
    run = Run.objects.get(pk=job.run_id)
    report = audit_run(results_of(run), task_set=run.task_set).report_for(run)
    about = {"id": run.pk, "page": settings.TAUBOARD_URL + run.get_absolute_url(), "name": run.label or None}
    spent = {"tokens": job.tokens, "cost": None if job.unpriced_replies else job.spent}
    return about | {"tags": run.tags} | spent | dict(msgspec.to_builtins(report))


def _job_of(run_id: int) -> Job:
    job = Job.objects.filter(run=run_id).first()
    if job is None:
        raise SpecError(f"There is no run {run_id} that was started here.")
    if job.kind == Job.Kind.HOST and job.state != Job.State.DONE:
        raise SpecError(f"Run {run_id} is hosted, so its player goes on with it. Staff resume it on its page.")
    return job
