"""The audit of one run: replays each trial, and says how far the run can be believed and compared."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from domains import registry
from domains.bridge import VARIABLE, BridgeError
from domains.environment import SetupError
from domains.tasks import Task
from harness.audit.conditions import Prompts, beyond_limits, check_header
from harness.audit.editions import CustomTasks, Recognition, candidates, recognise, split_of
from harness.audit.endings import Endings
from harness.audit.findings import Finding, Status, status_of, worst_first
from harness.audit.releases import why_another_release
from harness.audit.retrieval import UnknownRetrievalError
from harness.audit.signs.survey import Survey
from harness.audit.trial_counts import SeenTrials, fewer_than_planned, uneven
from harness.explain.causes import Cause, cause_of, cause_of_ending
from harness.explain.fixes import Blame, FailureGroup, Fix, fixes_of, group_of
from harness.explain.flags import flags_of
from harness.explain.violations import Breach, Violation, as_violations, rulebook_of
from harness.replay.expectation import Expectation, expect
from harness.replay.grading import Grade, grade
from harness.replay.transcript import last_turn
from harness.results.limits import UnreadableError, within_memory
from harness.results.trajectory import INFRASTRUCTURE_ENDINGS, SCORING_ENDINGS, Mode, Results, Trajectory, is_pass
from harness.results.voice import Interaction
from harness.scoring.pass_k import Tally, pass_k
from harness.wording import counted, shown

_IF_A_FORK = "If a fork of tau2 with other tools played the run, verify it with that fork."


class TrialReport(Struct):
    task_id: str
    trial: int
    claimed_reward: float | None
    #: None in a run that cannot be replayed.
    reward: float | None
    flags: list[str] = []
    cause: str | None = None
    explanation: str | None = None
    turn: int | None = None
    violations: list[Violation] = []
    #: For a failure: whose it is, and its entry among the run's `fixes`.
    blame: Blame | None = None
    group: str | None = None

    @property
    def failure_group(self) -> FailureGroup | None:
        return FailureGroup(self.blame, self.group) if self.blame and self.group else None


class Report(Struct):
    file: str
    domain: str
    edition: str | None
    split: str | None
    mode: Mode
    status: Status
    pass_k: dict[int, float]
    findings: list[Finding]
    trials: list[TrialReport]
    #: pass^1, counting only passes with no violation. None unless every rule of the domain could be checked.
    clean_pass: float | None = None
    fixes: list[Fix] = []
    #: For a voice run, as a submission.json gives them.
    interaction_metrics: dict[str, object] | UnsetType = UNSET


#: Called after each trial. The grade is None for a trial that could not be replayed.
OnTrial = Callable[[Trajectory, TrialReport, Grade | None], None]


def audit(results: Results, on_trial: OnTrial | None = None, *, task_set: CustomTasks | None = None) -> Report:
    return Audit(results, task_set).run(on_trial)


def with_signs(report: Report, signs: list[Finding]) -> Report:
    """The report with these in place of its signs of unreal play. A caller that played both sides itself gives none."""
    findings = worst_first([*(each for each in report.findings if not each.sign), *signs])
    return replace(report, findings=findings, status=status_of(findings))


@contextmanager
def _refusing_if_the_bridge_fails() -> Iterator[None]:
    try:
        yield
    except BridgeError as error:
        raise UnreadableError(f"It cannot be replayed. {error}") from error


class Audit:
    """The audit of one run. `run` raises `UnreadableError` for a file of which no trial can be read."""

    @_refusing_if_the_bridge_fails()
    def __init__(self, results: Results, task_set: CustomTasks | None = None) -> None:
        self.results = results
        self._task_set = task_set
        self.recognition: Recognition | None = None
        self._unsupported = results.settings.why_unreplayable or f"the domain {shown(results.settings.domain)}"
        self._remedy = ""
        if not results.settings.why_unreplayable:
            self._recognise()
        #: The tasks that trials are graded on, by id.
        self.tasks = self.recognition.tasks if self.recognition else {task.id: task for task in results.tasks}
        self._expectations: dict[str, Expectation] = {}
        self._findings: list[Finding] = []
        self._notes: Counter[str] = Counter()
        self._seen = SeenTrials()
        self._checks_every_rule = True
        #: Summed over the trials so far. None until one has ticks.
        self.interaction: Interaction | None = None
        self._survey = Survey(results.settings, self.recognition.domain) if self.recognition else None

    def _recognise(self) -> None:
        if not candidates(self.results):
            self._remedy = f" {registry.how_to_add(self.results.settings.domain)}"
            return
        try:
            recognition = recognise(self.results, self._task_set)
        except UnknownRetrievalError as error:
            self._unsupported, self._remedy = "this run's retrieval", f" {error}"
            return
        if _is_other_world(recognition):
            self._unsupported = f"these tasks, none of which fits the {recognition.domain.name} that it knows"
        elif why := why_another_release(self.results, recognition):
            self._unsupported = f"what may be another release or fork of {recognition.domain.name}"
            self._remedy = f" {why} To check it, set {VARIABLE} to the installation that played it."
        else:
            self.recognition = recognition

    @within_memory()
    @_refusing_if_the_bridge_fails()
    def run(self, on_trial: OnTrial | None = None) -> Report:
        settings, recognition = self.results.settings, self.recognition
        prompts = Prompts(settings, recognition.domain) if recognition else None
        trials, obstacles, endings = [], [], Endings(settings)
        for trajectory in self.results.trials:
            self._notes["secrets"] += trajectory.secrets_removed
            endings.add(trajectory)
            if trajectory.voice:
                self.interaction = Interaction.total([self.interaction or Interaction(), trajectory.voice.interaction])
            trial = TrialReport(trajectory.task_id, trajectory.trial, trajectory.claimed_reward, None)
            graded = None
            if recognition and prompts:
                prompts.check(trajectory, self.tasks.get(trajectory.task_id))
                graded = self._judge(recognition, trajectory, trial)
            if trajectory.damage or (trial.cause == "bad_transcript" and not graded):
                obstacles.append(trajectory.damage or trial.explanation)
            trials.append(trial)
            if on_trial:
                on_trial(trajectory, trial, graded)
        if len(obstacles) == len(trials):
            raise UnreadableError(f"None of its trials can be read. The first: {obstacles[0]}")
        findings = [*self._findings, *self._noted(len(trials)), *endings.findings()]
        if not recognition or not prompts or not self._survey:
            message = f"Tauboard cannot replay {self._unsupported}, so the run's rewards are not checked.{self._remedy}"
            return self._report(None, None, {}, [Finding("unsupported", message), *findings], trials)
        tallies = tallies_of(trials)
        splits = {self._task_set.name: [task.id for task in self._task_set.tasks]} if self._task_set else None
        split, missing = split_of(tallies, splits or recognition.domain.splits)
        findings += [*recognition.findings, *missing, *uneven(tallies, self._seen.numbers), *prompts.findings.values()]
        findings += check_header(settings, recognition.domain)
        if split and not any(each.code == "trials_uneven" for each in findings):
            findings += fewer_than_planned(tallies, settings.num_trials or 0)
        findings += self._survey.findings({each.code for each in findings})
        report = self._report(recognition.domain.edition, split, pass_k(tallies.values()), findings, trials)
        report.fixes = fixes_of((trial.task_id, trial.failure_group) for trial in trials)
        if recognition.domain.policy_rules and self._checks_every_rule:
            report.clean_pass = pass_k(tallies_of(trials, clean=True).values()).get(1)
        return report

    def _report(
        self,
        edition: str | None,
        split: str | None,
        scores: dict[int, float],
        findings: list[Finding],
        trials: list[TrialReport],
    ) -> Report:
        name, settings = self.results.name, self.results.settings
        status = status_of(findings)
        report = Report(
            name, settings.domain, edition, split, settings.mode, status, scores, worst_first(findings), trials
        )
        report.interaction_metrics = self.interaction.official if self.interaction else UNSET
        return report

    def _judge(self, recognition: Recognition, trajectory: Trajectory, trial: TrialReport) -> Grade | None:
        """Fills in the trial's report."""
        graded = None
        try:
            graded = self._grade(recognition, trajectory)
            cause = cause_of(graded) if graded else cause_of_ending(trajectory)
            trial.flags = flags_of(graded, cause) if graded else []
        except SetupError as error:
            graded, cause = None, Cause("bad_transcript", f"The trial cannot be replayed: {error}.")
            self._find("bad_transcript", cause.sentence, trajectory)
        trial.reward = graded.reward if graded else 0.0
        broken = self._check_rules(graded, trial) if graded and trajectory.messages else []
        if cause:
            trial.cause, trial.explanation, trial.turn = cause.kind, cause.sentence, cause.turn
            trial.blame, trial.group = group_of(cause, trajectory.ending, graded, trial.flags, broken)
        self._notes["infrastructure"] += trajectory.ending in INFRASTRUCTURE_ENDINGS
        repeat, is_copy = self._seen.add(trajectory)
        if repeat:
            self._find("trials_repeated", repeat, trajectory)
        if graded and self._survey and not is_copy:
            self._survey.add(graded)
        self._check_reward(trajectory, trial, graded)
        return graded

    def _check_rules(self, graded: Grade, trial: TrialReport) -> list[Breach]:
        """An agent answers only for the rules of the policy that it was given."""
        rules = rulebook_of(graded, graded.replay.trajectory.policy or self.results.settings.policy)
        self._checks_every_rule &= rules.is_whole
        broken = rules.broken_in(graded)
        trial.violations = as_violations(broken, graded.expectation)
        return broken

    def _grade(self, recognition: Recognition, trajectory: Trajectory) -> Grade | None:
        if trajectory.damage:
            raise SetupError(trajectory.damage)
        if trajectory.messages and bool(trajectory.voice) != self.results.settings.voice:
            raise SetupError("it is in ticks, in a text run" if trajectory.voice else "it has no ticks, in a voice run")
        task = self.tasks.get(trajectory.task_id) or self._absent_task(recognition, trajectory)
        if task is None:
            return None
        if task.id not in self._expectations:
            self._expectations[task.id] = expect(recognition.domain, task)
        graded = grade(trajectory, self._expectations[task.id], solo=self.results.settings.solo)
        if recognition.domain.remote:
            self._notes["retrieval"] += sum(step.outcome.trusted for step in graded.replay.steps)
        for code, message, turn in graded.replay.discrepancies:
            may_be_fork = code == "output_differs" and recognition.domain.remote
            self._find(code, f"{message} {_IF_A_FORK}" if may_be_fork else message, trajectory, turn)
        return graded

    def _absent_task(self, recognition: Recognition, trajectory: Trajectory) -> Task | None:
        """The official task, for a trial whose file lacks its own. A trial that crashed needs none."""
        if not trajectory.messages and trajectory.ending not in SCORING_ENDINGS:
            return None
        domain = recognition.domain
        task = domain.tasks.get(trajectory.task_id) if domain.has_tasks() and not self._task_set else None
        if task is None:
            raise SetupError(f"the file does not hold its task, {shown(trajectory.task_id)}")
        self.tasks[task.id] = task
        self._findings.append(
            Finding("settings_unknown", "The file lacks this task; the official one is used.", task.id)
        )
        return task

    def _check_reward(self, trajectory: Trajectory, trial: TrialReport, graded: Grade | None) -> None:
        claimed, reward = trajectory.claimed_reward, trial.reward or 0.0
        if graded and graded.awaits_judge:
            self._find("judge_incomplete", "It lacks a verdict on each assertion, and counts as a failure.", trajectory)
        elif claimed is not None and abs(claimed - reward) > 1e-6 and not trajectory.damage:
            why = f" {trial.explanation}" if trial.explanation else ""
            message = f"The file gives a reward of {claimed:g}, and the replay gives {reward:g}.{why}"
            self._find("reward_differs", message, trajectory, last_turn(trajectory))
        if graded and reward:
            self._notes["judged"] += bool(graded.expectation.task.judged_assertions)
            if excess := beyond_limits(graded.replay):
                self._find("limits_raised", f"It passed after {excess}.", trajectory)

    def _find(self, code: str, message: str, trajectory: Trajectory, turn: int | None = None) -> None:
        self._findings.append(Finding(code, message, trajectory.task_id or None, trajectory.trial, turn))

    def _noted(self, total: int) -> Iterator[Finding]:
        if crashed := self._notes["infrastructure"]:
            message = f"{crashed:,} of {counted(total, 'trial')} ended in an infrastructure error, and count as failed."
            yield Finding("infrastructure_errors", message)
        if judged := self._notes["judged"]:
            message = f"The judge's verdicts are taken as recorded in {counted(judged, 'passed trial')}."
            yield Finding("judge_trusted", message)
        if trusted := self._notes["retrieval"]:
            calls = f"{counted(trusted, 'call')} to the shell, or to a search that needs a model,"
            message = f"What {calls} returned is taken as recorded. The documents that searches quote are checked."
            yield Finding("retrieval_trusted", message)
        if self._notes["secrets"] or self.results.settings.secrets_removed:
            yield Finding("secrets_removed", "Keys, tokens or endpoint addresses in the file were removed.")


def _is_other_world(recognition: Recognition) -> bool:
    """Whether none of the tasks can be set up, as when a fork keeps a domain's name for a world with other data."""
    for task in recognition.tasks.values():
        with suppress(SetupError):
            expect(recognition.domain, task)
            return False
    return bool(recognition.tasks)


def tallies_of(trials: list[TrialReport], *, clean: bool = False) -> dict[str, Tally]:
    totals = Counter(trial.task_id for trial in trials if trial.task_id)
    passes = Counter(trial.task_id for trial in trials if is_pass(trial.reward) and not (clean and trial.violations))
    return {task_id: Tally(passes[task_id], total) for task_id, total in totals.items()}
