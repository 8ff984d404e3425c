"""Fills a site with made-up runs under made-up names, for timing its pages. Django must be set up first."""

import random
import tempfile
from copy import copy
from datetime import date, timedelta
from pathlib import Path

from django.db import connection, transaction

from harness.results import formats
from harness.scoring.pass_k import Tally, pass_k
from leaderboard.models import Run, RunHeader, TaskScore, Transcript, Trial
from leaderboard.services.runs.publishing import model_named
from leaderboard.services.runs.storing import Audited, audit_run, create_run
from leaderboard.services.runs.summaries import summarise
from tests import scripted

#: Domain, mode, trials a task, and share of the runs. Most are on one board, since that is the hard case.
MIX = (
    ("telecom", "default", 4, 0.70),
    ("telecom", "no-user", 4, 0.05),
    ("telecom", "oracle-plan", 4, 0.05),
    ("telecom-workflow", "default", 4, 0.05),
    ("retail", "default", 4, 0.10),
    ("airline", "default", 8, 0.05),
)
_OWN = ("id", "run_id", "position", "number", "digest")
_COPIED = [field.column for field in Trial._meta.concrete_fields if field.column not in _OWN]


def audited(domain: str, *, trials: int = 2, fails=lambda index, trial: trial == 1, model="made-up-pattern") -> Audited:
    """A scripted run on the base split. By default it passes each task once and fails it once."""
    with tempfile.TemporaryDirectory() as folder:
        content = scripted.whole_run(domain, "base", trials=trials, fails=fails, model=model, user_model="made-up-user")
        [results] = formats.read(scripted.write(Path(folder) / "run.json", content), name="run.json")
        return audit_run(results)


@transaction.atomic
def load(runs: int = 1000, *, seed: int = 1) -> None:
    """About 450 trials a run, each with a transcript. Rows are copied from one audited run in each domain."""
    chance = random.Random(seed)
    patterns = {domain: _Pattern(domain) for domain in dict.fromkeys(domain for domain, *_ in MIX)}
    for domain, mode, trials, share in MIX:
        for number in range(round(runs * share)):
            patterns[domain].copy(chance, number, mode, trials)
    for pattern in patterns.values():
        pattern.run.delete()


class _Pattern:
    def __init__(self, domain: str) -> None:
        found = audited(domain)
        self.run, _ = create_run(Run(origin=Run.Origin.IMPORT), found)
        self.header = self.run.header.packed
        self.tasks = {task.key: task for task in found.tasks}
        self.trials = {(trial.task_key, trial.passed): trial for trial, _ in found.trials}
        self.difficulty = {key: random.Random(key).gauss(0, 0.35) for key in self.tasks}

    def copy(self, chance: random.Random, number: int, mode: str, trials: int) -> None:
        skill = 0.2 + 0.7 * random.Random(number % 250).random() + 0.15 * (mode != "default")
        played = [
            (trial, self.trials[key, chance.random() < skill - self.difficulty[key]])
            for trial in range(trials)
            for key in self.tasks
        ]
        passes = dict.fromkeys(self.tasks, 0)
        for _, trial in played:
            passes[trial.task_key] += trial.passed
        tallies = {key: Tally(count, trials) for key, count in passes.items()}
        run = copy(self.run)
        run.pk, run.identity, run.is_public, run.mode, run._state.adding = None, None, True, mode, True
        run.model_name = f"made-up-{number % 250}"
        run.model, run.organisation = model_named(run.model_name), f"Made-up Lab {number % 250 % 12}"
        run.reasoning_effort = ("", "low", "high")[number // 250 % 3]
        run.simulator = "" if mode == "no-user" else "made-up-user" if number % 5 else "made-up-user-b"
        run.settings = run.settings | {"agent_llm": run.model_name, "user_llm": run.simulator, "num_trials": trials}
        run.pass_k = {str(k): score for k, score in pass_k(tallies.values()).items()}
        run.trial_count, run.date = len(played), date(2026, 1, 1) + timedelta(number % 365)
        run.agent_cost = None if number % 11 == 3 else 0.01 * 60**skill * chance.lognormvariate(0, 0.6)
        summarise(run, tallies, [trial for _, trial in played], self.tasks, [])
        run.save()
        RunHeader.objects.create(run=run, packed=self.header)
        self._copy_rows(run, played, tallies)

    def _copy_rows(self, run: Run, played: list[tuple[int, Trial]], tallies: dict[str, Tally]) -> None:
        """In SQL, since the ORM would take minutes."""
        trial, transcript, score = (model._meta.db_table for model in (Trial, Transcript, TaskScore))
        copied = ", ".join(map(connection.ops.quote_name, _COPIED))
        with connection.cursor() as cursor:
            cursor.executemany(
                f"INSERT INTO {trial} (run_id, position, number, digest, {copied}) "
                f"SELECT %s, %s, %s, '', {copied} FROM {trial} WHERE id = %s",
                [(run.pk, position, number, source.pk) for position, (number, source) in enumerate(played)],
            )
            cursor.executemany(
                f"INSERT INTO {transcript} (trial_id, packed) SELECT t.id, s.packed FROM {trial} t, {transcript} s "
                "WHERE t.run_id = %s AND t.position = %s AND s.trial_id = %s",
                [(run.pk, position, source.pk) for position, (_, source) in enumerate(played)],
            )
            cursor.executemany(
                f"INSERT INTO {score} (run_id, task_key, task_id, passes, trials) VALUES (%s, %s, %s, %s, %s)",
                [(run.pk, key, self.tasks[key].pk, *tally) for key, tally in tallies.items()],
            )
