"""Plays a whole run in this process, in threads."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context

from msgspec.structs import replace

from harness.live.agent_functions import (
    FIRST_TRIALS,
    FUNCTION_CONCURRENCY,
    SECONDS_BETWEEN_LOOKS,
    FunctionDriver,
    all_raised,
)
from harness.live.budget import Balance, MemoryLedger
from harness.live.calls import CallError, FatalError, Reply, Request, Role
from harness.live.dialogue import Dialogue
from harness.live.episode import AgentFunction
from harness.live.governor import Governor
from harness.live.options import RunLimits
from harness.live.pace import HIGHEST_PACE, trials_in_play
from harness.live.plan import RunPlan
from harness.live.players import Players
from harness.live.saved_runs import RunFile
from harness.live.trial import LiveModels, play_trial
from harness.replay.grading import grade
from harness.results.labels import RunLabels, labels_for_file
from harness.results.trajectory import Results, Trajectory
from harness.wording import counted

#: So many trials do not fail one after another by chance, and the rest would only wait out their retries too.
MAX_FAILURES_IN_A_ROW = 8
#: A task's id and a trial's number.
TrialKey = tuple[str, int]
#: Given each finished trial, with the traceback of the agent's function if that raised.
OnTrial = Callable[[Trajectory, str], None]


class IncompleteRunError(RuntimeError):
    """A run stopped before its end, and has no score. Its finished trials are in its file, if it has one."""


class _StoppedError(Exception):
    """Unwinds a trial of a run that has stopped."""


class _RunLedger(MemoryLedger):
    """Lets no call start once its run has stopped."""

    def __init__(self, limits: RunLimits, check: Callable[[], None]) -> None:
        super().__init__(limits.budget, limits.token_cap)
        self._check = check

    def balance(self) -> Balance:
        self._check()
        return super().balance()


class _TrialSource(LiveModels):
    """The run's models under its pace and budget, and the caller's functions as they are."""

    def __init__(
        self, players: Players, wait: Callable[[float], None], governor: Governor, ledger: MemoryLedger
    ) -> None:
        super().__init__(players.specs, wait, governor, ledger)
        self._players = players

    def ask(self, role: Role, request: Callable[[], Request]) -> Reply:
        self._wait(0)
        return self._players.ask(role, request) if self._specs[role].function else super().ask(role, request)


class Runner:
    """One run, of an agent's `function` or else of the agent's model."""

    def __init__(
        self,
        plan: RunPlan,
        players: Players,
        limits: RunLimits,
        function: AgentFunction | None = None,
        file: RunFile | None = None,
    ) -> None:
        """Raises `SpecError` before anything is spent."""
        self._plan, self._players, self._function, self._file = plan, players, function, file
        self._expectations = plan.expectations()
        plan.prepare_prompts()
        self.settings = plan.settings(players.specs)
        self.order = [(task.id, number) for number in range(plan.trials) for task in plan.tasks]
        self.trials: dict[TrialKey, Trajectory] = {}
        self.tracebacks: dict[TrialKey, str] = {}
        self._is_paced = not any(spec.function for spec in players.specs.values())
        self._concurrency = limits.concurrency or (None if self._is_paced else FUNCTION_CONCURRENCY)
        self._governor, self._ledger = Governor(self._concurrency), _RunLedger(limits, self._check)
        self._lock, self._stopped = threading.RLock(), threading.Event()
        self._stopped_by: BaseException | None = None
        self._failures: list[CallError] = []
        self._failures_in_a_row, self._is_saved, self._is_closed = 0, True, False
        if file and (begun := file.begun(self.settings, plan.tasks)):
            self._resume(begun)
        if len(self.trials) < len(self.order):
            self._ledger.balance().check(players.specs)

    @property
    def results(self) -> Results:
        trials = [self.trials[key] for key in self.order if key in self.trials]
        name = str(self._file.path) if self._file else ""
        return Results(name=name, settings=self.settings, tasks=self._plan.tasks, trials=trials)

    def play(self, on_trial: OnTrial) -> Results:
        """Plays the trials that it lacks. Raises `IncompleteRunError`, or whatever the user's function raises."""
        waiting = [key for key in self.order if key not in self.trials]
        if self._file and waiting:
            # So that a file that cannot be written is found out before any call.
            self._file.save(self.results)
        calls = self._concurrency or HIGHEST_PACE
        pool = ThreadPoolExecutor(
            max(calls, trials_in_play(calls, len(waiting))) if self._is_paced else calls, "tauboard-trial"
        )
        try:
            playing = {pool.submit(copy_context().run, self._play, key, on_trial) for key in waiting}
            while playing := wait(playing, SECONDS_BETWEEN_LOOKS).not_done:
                self._save_if_rested()
        finally:
            with self._lock:
                self._stopped.set()
                self._is_closed = True
                pool.shutdown(wait=False, cancel_futures=True)
                if self._file and (waiting or not self._is_saved):
                    self._file.save(self.results, with_checks=len(self.trials) == len(self.order))
        if len(self.trials) < len(self.order):
            raise self._stopped_by or self._failed()
        return self.results

    def _resume(self, begun: Results) -> None:
        """Takes up its finished trials, and counts what they cost against the budget."""
        kept = {name: getattr(begun.settings, name) for name in ("timestamp", *RunLabels._fields)}
        self.settings, wanted = self._plan.labels.over(replace(self.settings, **kept)), set(self.order)
        self._is_saved = labels_for_file(self.settings) == labels_for_file(begun.settings)
        for trial in begun.trials:
            if (trial.task_id, trial.trial) in wanted and not trial.damage:
                self.trials[trial.task_id, trial.trial] = trial
                cost = sum(filter(None, (trial.agent_cost, trial.user_cost, trial.judge_cost, trial.discarded_cost)))
                paid = (each for each in trial.messages if each.role == "user" or not self._function)
                tokens = sum((each.prompt_tokens or 0) + (each.completion_tokens or 0) for each in paid)
                self._ledger.settle("user", Reply(cost=cost, prompt_tokens=tokens))

    def _play(self, key: TrialKey, on_trial: OnTrial) -> None:
        expectation = self._expectations[key[0]]
        driver = FunctionDriver(self._function, self._check) if self._function else None
        try:
            self._check()
            source = _TrialSource(self._players, self._wait, self._governor, self._ledger)
            trial = play_trial(self.settings, expectation, key[1], source, driver or Dialogue.play)
            trial.claimed_reward = grade(trial, expectation, solo=self.settings.solo).reward
            with self._lock:
                # After an interrupt the caller has gone, and another call may be using the file.
                if not self._is_closed:
                    self._keep(key, trial, driver.traceback if driver else "")
                    on_trial(trial, self.tracebacks.get(key, ""))
        except _StoppedError:
            pass
        except FatalError as error:
            self._stop(IncompleteRunError(str(error)))
        except CallError as error:
            with self._lock:
                self._failures.append(error)
                self._failures_in_a_row += 1
                if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                    self._stop(self._failed())
        except BaseException as error:
            self._stop(error)

    def _keep(self, key: TrialKey, trial: Trajectory, traceback: str) -> None:
        self.trials[key], self._failures_in_a_row, self._is_saved = trial, 0, False
        if traceback:
            self.tracebacks[key] = traceback
            first = self.order[:FIRST_TRIALS]
            if all(each in self.tracebacks for each in first):
                self.trials = {each: kept for each, kept in self.trials.items() if each not in self.tracebacks}
                self._stop(IncompleteRunError(f"{all_raised(len(first))}\n\n{self.tracebacks[first[0]]}"))
        self._save_if_rested()

    def _save_if_rested(self) -> None:
        with self._lock:
            if self._file and not self._is_saved and self._file.is_rested:
                self._file.save(self.results)
                self._is_saved = True

    def _failed(self) -> IncompleteRunError:
        failed = counted(len(self._failures), "trial")
        return IncompleteRunError(f"{failed} could not be finished. The last error: {self._failures[-1]}")

    def _stop(self, why: BaseException) -> None:
        with self._lock:
            self._stopped_by = self._stopped_by or why
            self._stopped.set()

    def _wait(self, seconds: float) -> None:
        self._stopped.wait(seconds)
        self._check()

    def _check(self) -> None:
        if self._stopped.is_set():
            raise _StoppedError
