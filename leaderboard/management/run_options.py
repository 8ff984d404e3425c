"""The flags of `run_benchmark`, which are those of `tau2 run`, and what they mean."""

import json
import math
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from harness.live.calls import ROLES, Role
from harness.live.plan import AGENTS, NO_USER, SEED, Plan
from harness.live.specs import DEFAULT_MODEL, Cast, ModelSpec, SpecError, with_official_temperature
from harness.results.trajectory import MAX_ERRORS, MAX_STEPS
from leaderboard.management.task_set_options import task_set_of
from leaderboard.models import Job, TaskSet

Options = dict[str, Any]
DEFAULT_CONCURRENCY = 3


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("what to play").add_argument
    add("--domain", "-d", help="airline, retail, telecom, telecom-workflow, or a plug-in")
    add("--edition", help="2025 or 2026 (default: the domain's newest)")
    add("--task-split-name", default="base", metavar="SPLIT", help="(default: base)")
    add("--task-set", metavar="SLUG", help="a task set of this site, in place of a domain's split")
    add("--tasks-file", type=Path, metavar="FILE", help="tasks to keep as a private set, which --task-set can name")
    add("--task-ids", nargs="+", default=[], metavar="ID")
    add("--num-tasks", type=_count, metavar="N", help="only the first N")
    add("--num-trials", type=_count, default=1, metavar="N", help="trials a task (default: 1)")
    add("--max-steps", type=_count, default=MAX_STEPS, metavar="N", help=f"(default: {MAX_STEPS})")
    add("--max-errors", type=_count, default=MAX_ERRORS, metavar="N", help=f"(default: {MAX_ERRORS})")
    add("--seed", type=int, default=SEED, help=f"(default: {SEED})")
    add = parser.add_argument_group("who plays").add_argument
    add("--agent", choices=AGENTS, default="llm_agent", help="_solo is no-user mode, and _gt is oracle-plan mode")
    add("--user", choices=["user_simulator", NO_USER], default="user_simulator")
    for role in ROLES:
        add(f"--{role}-llm", metavar="MODEL", help=f"as LiteLLM names it (default: {DEFAULT_MODEL})")
        add(f"--{role}-llm-args", type=_json_object, metavar="JSON", help="for LiteLLM; temperature is 0 unless given")
    add = parser.add_argument_group("how").add_argument
    add("--max-concurrency", type=_count, metavar="N", help=f"trials at once (default: {DEFAULT_CONCURRENCY})")
    add("--budget", type=_dollars, metavar="DOLLARS", help="no call starts once this is spent")
    add("--token-cap", type=lambda text: _count(text, 10**15), metavar="N", help="the same, in tokens")
    add("--save-to", type=Path, metavar="FILE", help="also write the finished run, in the reference's format")
    add("--publish", action=BooleanOptionalAction, help="default: yes, unless your own server has a known model's name")
    add("--resume", type=lambda text: _count(text, 10**15), metavar="RUN", help="go on with a run, by its id")


def plan_of(options: Options, warn: Callable[[str], None]) -> tuple[Plan, TaskSet | None]:
    task_set = task_set_of(options, warn)
    if not task_set and not options["domain"]:
        raise SpecError("Give --domain, --task-set, --tasks-file or --resume.")
    plan = Plan(
        domain_name=task_set.domain if task_set else options["domain"],
        edition=options["edition"],
        split=options["task_split_name"],
        task_set=task_set.for_audit() if task_set else None,
        task_ids=tuple(options["task_ids"]),
        num_tasks=options["num_tasks"],
        agent=options["agent"],
        no_user=options["user"] == NO_USER,
        trials=options["num_trials"],
        max_steps=options["max_steps"],
        max_errors=options["max_errors"],
        seed=options["seed"],
    )
    return plan, task_set


def secrets_of(options: Options) -> dict[str, str]:
    """The variables that carry the keys in its arguments to a worker."""
    parsed = (ModelSpec.parse(role, options[f"{role}_llm_args"] or {}, role) for role in ROLES)
    return {name: value for _, variables in parsed for name, value in variables.items()}


def cast_of(options: Options, plan: Plan) -> Cast:
    return {role: _spec(options, role, ModelSpec(name=DEFAULT_MODEL)) for role in plan.roles}


def resumed_cast(options: Options, job: Job) -> Cast:
    """Addresses, keys and prices can be given anew. What would change the play cannot, apart from who judges."""
    cast = job.specs
    for role, spec in sorted(job.specs.items()):
        given, arguments = _spec(options, role, spec), options[f"{role}_llm_args"] or {}
        if role == "judge" and given.name != spec.name:
            cast[role] = given
        elif given.name != spec.name or any(spec.arguments.get(key) != given.arguments.get(key) for key in arguments):
            raise SpecError(f"A resumed run keeps its {role}: {spec.name}, with {json.dumps(spec.arguments)}.")
        elif spec.secrets_variable and not given.secrets_variable:
            raise SpecError(f"Keys are never stored, so give --{role}-llm-args again.")
        elif arguments:
            cast[role].base_url = given.base_url or spec.base_url
            cast[role].own_price = given.own_price or spec.own_price
            cast[role].secrets_variable, cast[role].retries = given.secrets_variable, given.retries
    return cast


def set_limits(job: Job, options: Options) -> None:
    job.concurrency = options["max_concurrency"] or job.concurrency or DEFAULT_CONCURRENCY
    job.budget = options["budget"] or job.budget
    job.token_cap = options["token_cap"] or job.token_cap


def _spec(options: Options, role: Role, default: ModelSpec) -> ModelSpec:
    arguments = with_official_temperature(default.arguments | (options[f"{role}_llm_args"] or {}))
    return ModelSpec.parse(options[f"{role}_llm"] or default.name, arguments, role)[0]


def _count(text: str, most: int = 1_000_000) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= most:
        raise ArgumentTypeError(f"give a whole number from 1 to {most:,}")
    return int(text)


def _dollars(text: str) -> float:
    try:
        amount = float(text)
    except ValueError:
        amount = math.nan
    if not 0 < amount < math.inf:
        raise ArgumentTypeError("give an amount above 0")
    return amount


def _json_object(text: str) -> dict[str, Any]:
    """The message does not quote the text, which may hold a key."""
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise ArgumentTypeError(f"give a JSON object ({error})") from None
