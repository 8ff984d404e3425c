"""`tauboard.run`: a whole run of an agent, in this process."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from domains import registry
from domains.tasks import Task
from harness.audit.auditor import TrialReport, audit, with_signs
from harness.audit.editions import CustomTasks
from harness.audit.findings import Finding, Status
from harness.commands.terminal import printable, progress
from harness.live import env_file
from harness.live.agent_functions import function_spec
from harness.live.agents import AGENTS, read_instructions, standard_agent
from harness.live.calls import ROLES, Role
from harness.live.episode import AgentFunction
from harness.live.options import PlayOptions, RunLimits
from harness.live.plan import NO_USER, RunPlan, check_belongs
from harness.live.players import Player, Players, name_of
from harness.live.runner import OnTrial, Runner, TrialKey
from harness.live.saved_runs import RunFile
from harness.live.specs import DEFAULT_MODEL, SpecError
from harness.results.formats.task_files import read_tasks
from harness.results.labels import LABEL_KEYWORDS, RunLabels
from harness.results.trajectory import Mode, Results, Trajectory, is_pass
from harness.wording import counted

SECONDS_BETWEEN_LINES = 10
_KEYWORDS = {
    *LABEL_KEYWORDS,
    *(each.keyword for group in (PlayOptions, RunLimits) for each in group.declared().values()),
    *(f"{role}_llm_args" for role in ROLES),
    *("agent_llm", "user_llm", "judge_llm", "user_persona", "auto_resume"),
}


@dataclass(frozen=True, kw_only=True)
class PlayedRun:
    """A whole run, with its audit."""

    status: Status
    #: By k, from 1 to the number of trials a task.
    pass_k: dict[int, float]
    #: Each one's `task_id`, `trial`, `reward`, `cause`, `explanation` and `violations`.
    trials: list[TrialReport] = field(repr=False)
    findings: list[Finding] = field(repr=False)
    #: By task id and trial number, for the trials of this call in which the agent raised. No file holds them.
    tracebacks: dict[TrialKey, str] = field(repr=False)
    #: Its settings, tasks and transcripts.
    results: Results = field(repr=False)


def run(
    domain: str,
    *,
    agent: AgentFunction | str,
    user: Player = None,
    mode: Mode | None = None,
    judge: Player = None,
    save_to: str | PathLike[str] | None = None,
    agent_prompt: str | PathLike[str] | None = None,
    tasks: Sequence[Task] | None = None,
    tasks_file: str | PathLike[str] | None = None,
    show_progress: bool = True,
    **options: Any,
) -> PlayedRun:
    """Plays a domain's tasks, audits the run, and returns it.

    `agent` is a function that plays an `Episode`, which may be async, or a LiteLLM name for the standard agent.
    It may also be a choice of `--agent`, such as `react`, with its model in `agent_llm`.
    `user` and `judge` are as for `Episode`. `agent_prompt` is a file of instructions for the standard agent, and
    `tasks` or `tasks_file` stands in for the split. `options` are the other flags of `run_benchmark`, such as
    `num_trials`, `task_split_name`, `max_concurrency`, `user_llm_args`, `name` and `tags` (a dict).

    Finished trials are kept in `save_to`, and the same call goes on from there. Raises `ValueError` for a run that
    cannot start, and `IncompleteRunError` for one that stops early.
    """
    if unknown := sorted(options.keys() - _KEYWORDS):
        raise TypeError(f"run() has no option {unknown[0]!r}. It has: {', '.join(sorted(_KEYWORDS))}.")
    if not agent:
        raise SpecError("The agent is a function that plays an episode, or a LiteLLM name.")
    kind = standard_agent(mode or ("no-user" if user == NO_USER else "default"))
    # As on the command line, these two may name a kind of player, whose model is then given apart.
    if isinstance(agent, str) and agent in AGENTS:
        if mode and agent != kind:
            raise SpecError(f"The agent {agent} implies its mode. Leave out mode.")
        kind, agent = agent, options.get("agent_llm") or DEFAULT_MODEL
    user = options.get("user_llm") if user in (None, "user_simulator") else user
    judge = judge or options.get("judge_llm")
    tasks = read_tasks(Path(tasks_file).read_bytes()) if tasks_file else tasks
    edition = options.get("edition") and str(options["edition"])
    task_ids = options.get("task_ids")
    plan = RunPlan.from_keywords(
        options
        | {"agent": kind, "edition": edition}
        | {"task_ids": [str(each) for each in task_ids] if isinstance(task_ids, list | tuple | range) else task_ids},
        domain_name=domain,
        task_set=None if tasks is None else _own_tasks(domain, edition, tasks),
        no_user=user == NO_USER,
        user_persona=options.get("user_persona") or {},
        labels=RunLabels.from_keywords(options),
        agent_prompt=read_instructions(Path(agent_prompt)) if agent_prompt else None,
    )
    given: dict[Role, dict[str, Any]] = {role: options.get(f"{role}_llm_args") or {} for role in ROLES}
    arguments = {role: plan.domain.rules.default_arguments(role) | each for role, each in given.items()}
    env_file.load_keys(has_loose_key=env_file.has_loose_key(arguments.values()))
    file = RunFile(Path(save_to)) if save_to else None
    players: dict[Role, Any] = {"agent": agent, "user": user, "judge": judge}
    cast = Players({role: players[role] for role in plan.roles}, arguments)
    function = agent if callable(agent) else None
    if function:
        cast.specs["agent"] = function_spec(name_of(function), options.get("agent_llm"), given["agent"])
    runner = Runner(plan, cast, RunLimits.from_keywords(options), function, file)
    with _reporting(runner, is_shown=show_progress) as on_trial:
        results = runner.play(on_trial)
    report = audit(results)
    if not callable(agent) and not callable(user) and not results.settings.custom:
        report = with_signs(report, [])
    return PlayedRun(
        status=report.status,
        pass_k=report.pass_k,
        trials=report.trials,
        findings=report.findings,
        tracebacks=runner.tracebacks,
        results=results,
    )


def _own_tasks(domain: str, edition: str | None, tasks: Sequence[Task]) -> CustomTasks:
    if not tasks or len({task.id for task in tasks}) < len(tasks):
        raise SpecError("Give at least one task, and no two with the same id.")
    world = registry.get(domain, edition)
    for task in tasks:
        check_belongs(task, world)
    return CustomTasks("", world.edition, list(tasks))


@contextmanager
def _reporting(runner: Runner, *, is_shown: bool) -> Iterator[OnTrial]:
    """Shows a bar on a terminal, and elsewhere a line now and then. The first traceback is shown in any case."""
    total, printed = len(runner.order), time.monotonic()

    def say(words: str) -> None:
        if is_shown:
            passed = sum(is_pass(trial.claimed_reward) for trial in runner.trials.values())
            raised = f", {len(runner.tracebacks):,} raised" if runner.tracebacks else ""
            print(f"{words}{len(runner.trials):,}/{total:,} trials, {passed:,} passed{raised}", file=sys.stderr)

    def on_trial(trial: Trajectory, traceback: str) -> None:
        nonlocal printed
        if traceback and len(runner.tracebacks) == 1:
            lines = [f"The agent raised in task {trial.task_id}, trial {trial.trial}:", *traceback.splitlines()]
            print(*map(printable, lines), sep="\n", file=sys.stderr)
        if is_shown:
            advance()
        if not sys.stderr.isatty() and time.monotonic() - printed > SECONDS_BETWEEN_LINES:
            say("")
            printed = time.monotonic()

    if runner.trials:
        say(printable(f"Resumed from {runner.results.name}: "))
    with progress(counted(total, "trial"), total - len(runner.trials)) as advance:
        yield on_trial
    say("Finished: ")
