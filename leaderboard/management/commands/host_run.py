import json
import os
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.base import CommandError

from harness.commands.terminal import printable
from harness.live import estimates
from harness.live.agents import standard_agent
from harness.live.calls import Role
from harness.live.hosted import check_hostable
from harness.live.options import HostingLimits
from harness.live.plan import NO_USER, RunPlan
from harness.live.specs import ModelSpec, SpecError, SpecsByRole
from harness.results.secrets import is_key_name
from harness.wording import listed
from leaderboard import queues
from leaderboard.management import run_options
from leaderboard.management.base import SiteCommand
from leaderboard.management.run_options import Options
from leaderboard.models import Claim, Endpoint, HostedRun, Job, TaskSet
from leaderboard.queries.claims import backing
from leaderboard.queries.hosting.standing import cautions_for, players_of
from leaderboard.services.hosting import granting
from leaderboard.services.jobs import workers
from leaderboard.templatetags.figures import dollars

_SITES_ROLES: tuple[Role, ...] = ("user", "judge")
_NOT_FOR_HOSTING = {
    "resume": "Its player goes on with it, and staff resume it on its page.",
    "auto_resume": "Its player goes on with it, and staff resume it on its page.",
    "save_to": "Once it is over, `tauboard export_results` writes it.",
    "agent_llm_args": "The agent is its player's own.",
    "log_level": "The site's workers play it.",
}


class Command(SiteCommand):
    help = (
        "Grant an account a hosted run, which its own agent then plays on this site. --agent-llm is only the name "
        "under which the run is shown. The last line printed is the run's path."
    )
    needs_site = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument_group("the grant").add_argument
        add("--for", dest="player", required=True, metavar="USERNAME", help="the account that plays it")
        add("--organisation", default="", help="who makes the agent")
        add("--claim", type=int, metavar="ID", help="a claim of theirs for a custom agent, which the run is to decide")
        for role in _SITES_ROLES:
            add(f"--{role}-endpoint", metavar="NAME", help=f"one of the admin's endpoints, in place of --{role}-llm")
        run_options.add_declared(add, HostingLimits)
        run_options.add_arguments(parser)

    def handle(self, **options: Any) -> None:
        try:
            self._host(options)
        except SpecError as error:
            raise CommandError(printable(str(error)), returncode=2) from error

    def _host(self, options: Options) -> None:
        _refuse_unfit_flags(options)
        hosted, job = _request(options), Job()
        plan, task_set = run_options.plan_of(_with_defaults(options, hosted.claim), self._warn)
        check_hostable(plan)
        specs = self._specs(options, plan, job)
        run_options.set_limits(job, options)
        self._warn_of(hosted, task_set, specs)
        granting.grant(hosted, job, plan, specs, HostingLimits.from_keywords(options), task_set)
        total = estimates.total_dollars(estimates.of_run(plan, specs))
        cost = "an unknown sum" if total is None else f"about {dollars(total)}"
        path = job.get_absolute_url()
        lines = [
            f"{plan}. It will cost the site {cost}, and expires on {hosted.expires:%Y-%m-%d %H:%M} UTC.",
            f"With a token in TAUBOARD_TOKEN, {hosted.owner} plays it so:",
            f"  tauboard play {settings.TAUBOARD_URL or 'http://HOST:PORT'}{path} --agent package.module:function",
            path,
        ]
        self.stdout.write("\n".join(map(printable, lines)))

    def _specs(self, options: Options, plan: RunPlan, job: Job) -> SpecsByRole:
        given, secrets = run_options.specs_of(options, plan), run_options.secrets_of(options)
        specs: SpecsByRole = {}
        for role in (role for role in _SITES_ROLES if role in given):
            if not (name := options[f"{role}_endpoint"]):
                specs[role] = self._for_workers(role, given[role], secrets)
            elif endpoint := Endpoint.objects.filter(name=name).first():
                specs[role] = endpoint.spec(plan.domain.rules.default_arguments(role) or None)
                job.endpoints[role] = endpoint.pk
            else:
                raise SpecError(f"The admin has no endpoint named {name}.")
        return specs

    def _for_workers(self, role: Role, spec: ModelSpec, secrets: dict[str, str]) -> ModelSpec:
        """The site's workers call it long after this command has ended, and no key is ever stored for them."""
        held = json.loads(secrets.get(spec.secrets_variable, "{}"))
        if others := sorted(held.keys() - {"api_key"}):
            raise SpecError(f"The {role}'s {listed(others)} cannot be stored. Use --{role}-endpoint.")
        if held:
            holders = (name for name, value in os.environ.items() if value == held["api_key"] and is_key_name(name))
            spec.secrets_variable, spec.key_variable = "", next(holders, "")
            spec.keyless = bool(spec.base_url) and not spec.key_variable
            sent = f"their own {spec.key_variable or 'key for its provider'}" if not spec.keyless else "no key"
            self._warn(f"The {role}'s key is not stored. The site's workers will send {sent}.")
        return spec

    def _warn_of(self, hosted: HostedRun, task_set: TaskSet | None, specs: SpecsByRole) -> None:
        for caution in cautions_for(hosted, hosted.owner) if hosted.owner else ():
            self._warn(caution)
        if task_set and task_set.is_private and (players := players_of(task_set)):
            self._warn(f"This private set has been open to {listed(players, 20)}, so its problems may be known.")
        if queues.MODELS not in workers.live_queues():
            self._warn("No worker is up. The run can be played once `tauboard serve` is.")
        elif specs and not workers.can_call_models_as_we_would():
            self._warn("The site's workers have other keys or addresses than this command. They will use their own.")

    def _warn(self, warning: str) -> None:
        self.stderr.write(printable(warning), str)


def _refuse_unfit_flags(options: Options) -> None:
    for name, instead in _NOT_FOR_HOSTING.items():
        if options[name]:
            raise SpecError(f"A hosted run has no --{name.replace('_', '-')}. {instead}")
    if ":" in (options["agent"] or ""):
        raise SpecError("The site imports no agent. Its player gives --agent to `tauboard play`.")


def _with_defaults(options: Options, claim: Claim | None) -> Options:
    """A claim gives the board, and the user gives the mode, as for an agent that is a function."""
    is_solo, defaults = options["user"] == NO_USER, {}
    if claim:
        board = backing.board_of(claim)
        is_solo = is_solo or board.mode == "no-user"
        defaults = {"domain": claim.domain, "edition": board.domain.edition, "task_split_name": board.split}
    defaults["agent"] = standard_agent("no-user" if is_solo else "default")
    return options | {name: value for name, value in defaults.items() if not options[name]}


def _request(options: Options) -> HostedRun:
    owner = User.objects.filter(username=options["player"], is_active=True).first()
    if owner is None:
        raise SpecError(f"There is no account {options['player']}.")
    claim = None
    if options["claim"] is not None and not (claim := Claim.objects.filter(pk=options["claim"]).first()):
        raise SpecError(f"There is no claim {options['claim']}.")
    name = options["agent_llm"] or (claim and claim.model_name) or options["name"] or f"{owner.username}’s agent"
    hosted = HostedRun(owner=owner, claim=claim, publish=bool(options["publish"]))
    hosted.agent_name, hosted.organisation = name[:200], options["organisation"][:200]
    return hosted
