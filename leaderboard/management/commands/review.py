import json
import sys
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from django.core.management.base import CommandError

from domains.files import write_whole
from harness.audit.export import export_with_checks
from harness.commands.terminal import printable
from harness.explain.reviews import FIELD, ModelReview, reviews_in, with_review
from harness.live import env_file
from harness.live.budget import MemoryLedger
from harness.live.calls import CallError
from harness.live.review_batch import review_all
from harness.live.specs import ModelSpec, SpecError, with_official_temperature
from harness.report.from_file import stories_of
from harness.report.reviews import case_of
from harness.report.story import TrialStory
from harness.results.formats.single import read_one
from harness.results.limits import UnreadableError
from harness.results.trajectory import is_pass
from harness.wording import counted
from leaderboard.management.base import SiteCommand
from leaderboard.models import Run
from leaderboard.services.jobs import reviewing

#: By position: each trial's task, its number, and what builds its case.
Chosen = dict[int, tuple[str, int, Callable[[], dict[str, Any]]]]


class Command(SiteCommand):
    help = "Ask a model whether the agent, the user or the task was at fault in each failure. No score changes."
    needs_site = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", metavar="RUN-OR-FILE", help="a stored run's id, or a results file")
        parser.add_argument("--model", required=True, help="the reviewer's LiteLLM name")
        parser.add_argument("--model-args", metavar="JSON", type=json.loads, default={}, help="for LiteLLM")
        parser.add_argument("--budget", metavar="DOLLARS", type=float, required=True, help="the most to spend")
        parser.add_argument("--token-cap", type=int, help="needed for a model whose price is unknown")
        parser.add_argument("--task", metavar="ID", action="append", default=[], help="only this task; may be repeated")
        parser.add_argument("--passes", action="store_true", help="review the trials that passed too")
        parser.add_argument("-o", "--output", type=Path, help="for a file: write it here with its reviews")
        parser.add_argument("--json", action="store_true", help="print one JSON object for each review")
        parser.epilog = "Trials that the model has reviewed are passed over. Exits with 1 if any is left unreviewed."

    def prepare(self, options: dict[str, Any]) -> None:
        if options["source"].isdecimal():
            super().prepare(options)

    def handle(self, *, source: str, **options: Any) -> None:
        self.options = options
        try:
            if not isinstance(options["model_args"], dict):
                raise SpecError("--model-args is a JSON object.")
            if not options["budget"] > 0:
                raise SpecError("--budget is a number of dollars, above 0.")
            arguments = with_official_temperature(options["model_args"])
            self.spec = ModelSpec.for_this_process(options["model"], arguments, "judge")
            env_file.load_keys(has_loose_key=bool(self.spec.held_secrets and not self.spec.base_url))
            self.ledger = MemoryLedger(options["budget"], options["token_cap"])
            self.ledger.balance().check({"judge": self.spec})
            if source.isdecimal():
                self._review_run(int(source))
            else:
                self._review_file(Path(source), options["output"])
        except (SpecError, UnreadableError) as error:
            raise CommandError(printable(str(error)), returncode=2) from error

    def _review_run(self, pk: int) -> None:
        if not (run := Run.objects.filter(pk=pk).first()):
            raise SpecError(f"There is no run {pk}.")
        if self.options["output"]:
            raise SpecError("A stored run's reviews are stored with it. --output is for a file.")
        self._require_tasks(set(run.trials.values_list("task_key", flat=True)))
        trials = reviewing.trials_to_review(
            run, self.spec.name, passes=self.options["passes"], tasks=self.options["task"]
        )
        chosen: Chosen = {
            each.position: (each.task_key, each.number, partial(reviewing.case_at, run, each.position))
            for each in trials
        }
        self._review(chosen, partial(reviewing.save_review, run))

    def _review_file(self, file: Path, output: Path | None) -> None:
        if output and (output.is_dir() or not output.parent.is_dir()):
            raise SpecError(f"Cannot write {output}. Name a file in a folder that exists.")
        if output and output.exists() and file.exists() and output.samefile(file):
            raise SpecError("--output would replace the results file, which it does not copy to the byte.")
        results = read_one(file, keep=True)
        stories = list(stories_of(results))
        self._require_tasks({story.report.task_id for story in stories})
        trials = [story.trajectory for story in stories]
        chosen: Chosen = {
            position: (story.report.task_id, story.report.trial, partial(case_of, story))
            for position, story in enumerate(stories)
            if self._is_wanted(story)
        }

        def keep(position: int, review: ModelReview) -> None:
            trials[position] = with_review(trials[position], review)

        try:
            self._review(chosen, keep)
        finally:
            if output:
                write_whole(output, export_with_checks(msgspec.structs.replace(results, trials=trials)))

    def _require_tasks(self, played: set[str]) -> None:
        if absent := set(self.options["task"]) - played:
            raise SpecError(f"The run has no trial of task {min(absent)}.")

    def _is_wanted(self, story: TrialStory) -> bool:
        report, earlier = story.report, reviews_in(story.trajectory).get(FIELD, [])
        has_passed = is_pass(report.claimed_reward if report.reward is None else report.reward)
        return (
            bool(story.trajectory.messages)
            and (self.options["passes"] or not has_passed)
            and report.task_id in (self.options["task"] or [report.task_id])
            and (self.spec.name, report.reward) not in [(each.model, each.reward) for each in earlier]
        )

    def _review(self, chosen: Chosen, keep: Callable[[int, ModelReview], None]) -> None:
        cases, done, problem = ((position, case()) for position, (_, _, case) in chosen.items()), 0, ""
        with closing(review_all(cases, self.spec, self.ledger)) as outcomes:
            for position, outcome in outcomes:
                if isinstance(outcome, CallError):
                    problem = str(outcome)
                else:
                    keep(position, outcome)
                    self._print(*chosen[position][:2], outcome)
                    done += 1
        spent = self.ledger.balance().spent
        cost = f"{spent.tokens:,} tokens" + (
            "" if self.ledger.balance().unpriced_replies else f", ${spent.dollars:.4f}"
        )
        print(f"{self.spec.name} reviewed {done:,} of {counted(len(chosen), 'trial')}: {cost}.", file=sys.stderr)
        if done < len(chosen):
            raise CommandError(printable(problem), returncode=1)

    def _print(self, task: str, trial: int, review: ModelReview) -> None:
        if self.options["json"]:
            line = {"task_id": task, "trial": trial} | msgspec.structs.asdict(review)
            self.stdout.write(msgspec.json.encode(line).decode())
            return
        self.stdout.write(printable(f"Task {task}, trial {trial}. At fault: {review.at_fault}. {review.summary}"))
        for remark in review.remarks:
            self.stdout.write(printable(f"  turn {remark.turn}, {remark.source}: {remark.reasoning}"))
