"""The flags of `run_benchmark`, which are those of `tau2 run`, and what they mean."""

import json
import os
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from harness.commands import label_flags
from harness.commands.flag_types import FUNCTION, json_object, number
from harness.live import env_file
from harness.live.agent_functions import function_spec
from harness.live.agents import AGENTS, read_instructions, standard_agent
from harness.live.calls import ROLES, Role
from harness.live.options import Option, OptionGroup, PlayOptions, RunLimits
from harness.live.plan import NO_USER, RunPlan
from harness.live.specs import DEFAULT_MODEL, ModelSpec, SpecError, SpecsByRole, with_official_temperature
from harness.results.labels import RunLabels
from leaderboard.management import lacking_flags
from leaderboard.management.task_set_options import task_set_of
from leaderboard.models import Job, TaskSet

Options = dict[str, Any]
_RUN_ID = Option(int, None, "Run", bounds=(1, 10**15))
_LOG_LEVELS = {name: name for name in ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")}
_LOG_LEVELS |= {"TRACE": "DEBUG", "SUCCESS": "INFO"}
#: The reference's task sets that are not just their domain's name, each as a domain and a split.
_NAMED_SETS = {"telecom_full": ("telecom", "full"), "telecom_small": ("telecom", "small")}
_METAVARS = {int: "N", float: "AMOUNT"}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("what to play").add_argument
    add("--domain", "-d", help="airline, retail, telecom, telecom-workflow, or a plug-in")
    add("--task-set", metavar="SLUG", help="a task set of this site, in place of a domain's split")
    add("--task-set-name", metavar="NAME", help="the domain's own name, telecom_full or telecom_small")
    add("--tasks-file", type=Path, metavar="FILE", help="tasks to keep as a private set, which --task-set can name")
    add_declared(add, PlayOptions)
    add = parser.add_argument_group("who plays").add_argument
    add("--user", choices=["user_simulator", NO_USER], default="user_simulator")
    add("--agent-prompt", type=Path, metavar="FILE", help="instructions in place of the standard agent's; it is custom")
    add("--user-persona", type=json_object, metavar="JSON", help='{"verbosity": "minimal"}; such a run is not ranked')
    for role in ROLES:
        add(f"--{role}-llm", metavar="MODEL", help=f"as LiteLLM names it (default: {DEFAULT_MODEL})")
        add(f"--{role}-llm-args", type=json_object, metavar="JSON", help="for LiteLLM; temperature is 0 unless given")
    add = parser.add_argument_group("how").add_argument
    add_declared(add, RunLimits)
    add("--save-to", type=Path, metavar="FILE", help="also write the finished run, in the reference's format")
    add("--publish", action=BooleanOptionalAction, help="show the run to everyone; with --resume, a finished one too")
    add("--resume", type=partial(number, _RUN_ID), metavar="RUN", help="go on with a run, by its id")
    add("--auto-resume", action="store_true", help="go on with the run that has this --save-to, if there is one")
    add("--log-level", type=str.upper, choices=_LOG_LEVELS, help="INFO logs endings and restarts, and DEBUG retries")
    label_flags.add_arguments(parser)
    lacking_flags.add_arguments(parser)


def prepare_environment(options: Options) -> list[str]:
    """Sets the variables that the command's own workers inherit, and gives the names of those read from `.env`."""
    if level := options["log_level"]:
        os.environ["TAUBOARD_TRIAL_LOG_LEVEL"] = _LOG_LEVELS[level]
    return env_file.load_keys(has_loose_key=env_file.has_loose_key(options[f"{role}_llm_args"] for role in ROLES))


def plan_of(options: Options, warn: Callable[[str], None]) -> tuple[RunPlan, TaskSet | None]:
    task_set = task_set_of(options, warn)
    if not task_set and not options["domain"]:
        raise SpecError("Give --domain, --task-set, --tasks-file or --resume.")
    no_user, agent = options["user"] == NO_USER, options["agent"]
    if _function_of(options):
        agent = standard_agent("no-user" if no_user else "default")
    plan = RunPlan.from_keywords(
        options | {"task_split_name": _split_of(options, is_custom=bool(task_set)), "agent": agent},
        domain_name=task_set.domain if task_set else options["domain"],
        task_set=task_set.for_audit() if task_set else None,
        no_user=no_user,
        agent_prompt=options["agent_prompt"] and read_instructions(options["agent_prompt"]),
        user_persona=options["user_persona"] or {},
        labels=RunLabels.from_keywords(options),
    )
    return plan, task_set


def secrets_of(options: Options) -> dict[str, str]:
    """The variables that carry the keys in its arguments to a worker."""
    parsed = (ModelSpec.parse(role, options[f"{role}_llm_args"] or {}, role) for role in ROLES)
    return {name: value for _, variables in parsed for name, value in variables.items()}


def specs_of(options: Options, plan: RunPlan) -> SpecsByRole:
    defaults = plan.domain.rules.default_arguments
    specs = {role: _spec(options, role, ModelSpec(name=DEFAULT_MODEL, arguments=defaults(role))) for role in plan.roles}
    if function := _function_of(options):
        specs["agent"] = function_spec(function, options["agent_llm"], options["agent_llm_args"] or {})
    return specs


def resumed_specs(options: Options, job: Job) -> SpecsByRole:
    """The models of a resumed job. Addresses, keys, prices and the judge can be given anew, and nothing else."""
    if _function_of(options) not in ("", job.agent_function):
        raise SpecError(f"A resumed run keeps its agent: {job.agent_function or 'a model'}.")
    specs = job.specs
    for role, spec in sorted(job.specs.items()):
        given, arguments = _spec(options, role, spec), options[f"{role}_llm_args"] or {}
        if role == "judge" and given.name != spec.name:
            specs[role] = given
        elif given.name != spec.name or any(spec.arguments.get(key) != given.arguments.get(key) for key in arguments):
            raise SpecError(f"A resumed run keeps its {role}: {spec.name}, with {json.dumps(spec.arguments)}.")
        elif spec.secrets_variable and not given.secrets_variable:
            raise SpecError(f"Keys are never stored, so give --{role}-llm-args again.")
        elif arguments:
            specs[role].base_url = given.base_url or spec.base_url
            specs[role].own_price = given.own_price or spec.own_price
            specs[role].secrets_variable, specs[role].retries = given.secrets_variable, given.retries
    return specs


def set_limits(job: Job, options: Options) -> None:
    """Lays the limits that were given over those that the job has."""
    for name, value in asdict(RunLimits.from_keywords(options)).items():
        if value is not None:
            setattr(job, name, value)


def _function_of(options: Options) -> str:
    return str(options["agent"]) if ":" in (options["agent"] or "") else ""


def _agent(text: str) -> str:
    """Only here can code be named. A form or a file has the option's own choices."""
    if text not in AGENTS and not FUNCTION.fullmatch(text):
        raise ArgumentTypeError(f"give package.module:function, or one of {', '.join(AGENTS)}")
    return text


def _split_of(options: Options, *, is_custom: bool) -> str | None:
    name, split = options["task_set_name"], options["task_split_name"]
    if not name:
        return str(split) if split else None
    domain, named_split = _NAMED_SETS.get(name, (name, split))
    # The two telecom domains differ only in their policy.
    if is_custom or domain.removesuffix("-workflow") != options["domain"].removesuffix("-workflow"):
        raise SpecError(f"--task-set-name {name} is not these tasks. Use --task-split-name, or --task-set SLUG.")
    if split not in (None, "base", named_split):
        raise SpecError(f"--task-set-name {name} is the split {named_split}. Leave out --task-split-name.")
    return str(named_split) if named_split else None


def _spec(options: Options, role: Role, default: ModelSpec) -> ModelSpec:
    arguments = with_official_temperature(default.arguments | (options[f"{role}_llm_args"] or {}))
    return ModelSpec.parse(options[f"{role}_llm"] or default.name, arguments, role)[0]


def add_declared(add: Callable[..., object], group: type[OptionGroup]) -> None:
    for option in group.declared().values():
        how: dict[str, Any] = {"choices": option.choices}
        if option.kind in _METAVARS:
            how = {"type": partial(number, option), "metavar": _METAVARS[option.kind]}
        elif option.kind is tuple:
            how = {"nargs": "+"}
        elif option.kind is bool:
            how = {"action": BooleanOptionalAction}
        choices = "; ".join(f"{name}: {label}" for name, label in (option.choices or {}).items())
        if option.keyword == "agent":
            how, choices = {"type": _agent}, f"{choices}; MODULE:FUNCTION: your own, from the working directory"
        default = f" (default: {option.default})" if option.default else ""
        words = ". ".join(filter(None, [option.label, option.help, choices])) + default
        add(f"--{option.keyword.replace('_', '-')}", help=words.replace("%", "%%"), **how)
