"""A run or a claim, as something to play again.

Nothing that it says is believed beyond its official tasks, its limits and an allowlist of sampling arguments.
"""

import random
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import msgspec

from domains import registry
from domains.bridge.banking import retrieval_in
from domains.data import DataError
from harness.claims.figures import share
from harness.claims.settings import retrieval_of
from harness.live.agents import AGENTS, SPEAKERS, STANDARD_AGENTS
from harness.live.calls import Role
from harness.live.options import SEED
from harness.live.plan import RunPlan
from harness.live.specs import SpecError, SpecsByRole, allowed_arguments, with_official_temperature
from harness.results.trajectory import SETTING_NAMES, Settings, Trajectory
from harness.scoring.pass_k import Tally
from harness.scoring.reruns import RerunGap, Tallies, gap_to_figure, gap_to_run
from harness.wording import listed, shown
from leaderboard.models import Claim, Endpoint, ModelAlias, Run, TaskSet, Transcript
from leaderboard.queries.jobs import likeness
from leaderboard.queries.jobs.likeness import AGENT_MODEL, USER_MODEL, Described
from leaderboard.queries.runs.transcripts import header_of

TRANSCRIPTS_SAMPLED = 40
#: What planning a rerun may raise.
UNPLAYABLE = (SpecError, DataError, registry.UnknownDomainError)
_AUDITED = {
    "policy_changed": SETTING_NAMES["policy"],
    "simulator_changed": SETTING_NAMES["guidelines"],
    "tasks_changed": "tasks",
}


@dataclass
class RerunTarget:
    """A run or a claim, with the plan that would play it again."""

    source: Run | Claim
    #: Of a whole rerun.
    plan: RunPlan
    #: What the source says of each setting.
    stated: Described
    #: By role. A role that is here is sent these and no default.
    arguments: dict[Role, dict[str, Any]]
    #: Why no rerun can decide it, if none can.
    obstacle: str = ""
    task_set: TaskSet | None = None
    #: A run's results by task. A claim has none.
    tallies: Tallies = field(default_factory=dict)

    @cached_property
    def tasks(self) -> list[str]:
        return [task.id for task in self.plan.tasks]

    def measure(self, rerun: Tallies) -> RerunGap:
        if isinstance(self.source, Run):
            return gap_to_run(self.tallies, rerun)
        tasks = min(self.source.tasks or len(self.tasks), len(self.tasks))
        return gap_to_figure(share(self.source.figures["1"]), tasks, self.source.trials or 1, rerun)

    def replan(self, trials: int, spot_check: int | None = None) -> RunPlan:
        """The plan of one rerun. A spot check draws blindly: tasks picked by result would regress to the mean."""
        drawn = random.sample(self.tasks, min(spot_check or len(self.tasks), len(self.tasks)))
        # With an earlier rerun's seed, a model might only repeat that one's trials.
        taken = set(self.source.reruns.values_list("job__run__settings__seed", flat=True))
        seed = self.plan.seed
        while seed in taken:
            seed = random.randrange(1_000_000)
        return replace(self.plan, trials=trials, task_ids=tuple(drawn), seed=seed)

    def differences(self, plan: RunPlan, specs: SpecsByRole, declared: Described) -> list[likeness.RerunDifference]:
        task_set = self.task_set.pk if self.task_set else None
        played = likeness.described(plan.settings(specs), plan.domain.edition, task_set, len(plan.tasks), plan.trials)
        return likeness.differences(self.stated, played, declared)

    def likely_endpoints(self) -> dict[str, Endpoint]:
        """Those of the staff's endpoints that serve the models it names."""
        named = {"agent_model": self.stated[AGENT_MODEL], "user_model": self.stated[USER_MODEL]}
        return {
            part: endpoint
            for endpoint in Endpoint.objects.reverse()
            for part, name in named.items()
            if likeness.same_model(name, endpoint.litellm_name)
        }

    def some_transcripts(self) -> list[Trajectory]:
        if isinstance(self.source, Claim):
            return []
        sample = Transcript.objects.filter(trial__run=self.source).order_by("trial__digest")[:TRANSCRIPTS_SAMPLED]
        return [transcript.trajectory for transcript in sample]


def target_of(source: Run | Claim, edition: str | None = None) -> RerunTarget:
    """Plans how to play a source again, or raises `SpecError`. `edition` counts only if its own cannot be played."""
    playable = playable_editions(source.domain)
    if not playable:
        raise SpecError(f"The domain {source.domain} is not installed here, so it cannot be played.")
    if source.edition in playable:
        edition = source.edition
    elif retrieval := _retrieval_of(source):
        alike = [each for each in playable if retrieval_in(each) == retrieval]
        if not alike:
            raise SpecError(f"The installed {source.domain} has no retrieval configuration {shown(retrieval)}.")
        edition = edition if edition in playable else alike[0]
    elif edition not in playable:
        # An entry that names no edition is taken for τ²-bench's, as those of the original say so.
        playable = [each.edition for each in registry.editions(source.domain) if each.rules.has_variants]
        # The 2026 edition came out with the spring of that year.
        is_old = source.domain in registry.BUILT_IN and source.date and source.date.isoformat() < "2026-03"
        edition = playable[0 if is_old else -1]
    return _of_run(source, edition) if isinstance(source, Run) else _of_claim(source, edition)


def _retrieval_of(source: Run | Claim) -> str:
    stated = retrieval_of(source.retrieval) if isinstance(source, Claim) else ""
    return stated or retrieval_in(source.edition)


def playable_editions(domain: str) -> list[str]:
    return [each.edition for each in registry.editions(domain)]


def tallies_of(run: Run) -> Tallies:
    return {key: Tally(*counts) for key, *counts in run.task_scores.values_list("task_key", "passes", "trials")}


def _of_run(run: Run, edition: str | None) -> RerunTarget:
    if run.origin == Run.Origin.HOSTED:
        raise SpecError("A hosted run cannot be rerun: only its owner has its agent.")
    if run.mode == "voice":
        raise SpecError("A voice run cannot be rerun here: Tauboard replays speech, and does not play it.")
    if "retrieval_changed" in run.breakdowns.departures:
        raise SpecError("A run with retrieval settings of its own cannot be rerun: only the usual ones are played.")
    tallies = tallies_of(run)
    if run.is_baseline or run.score(1) is None or not tallies:
        raise SpecError("Only a model's run that has a replayed score can be rerun.")
    settings = msgspec.convert(run.settings, Settings)
    task_set = run.task_set.for_audit() if run.task_set else None
    rules = registry.get(run.domain, edition).rules
    is_bare = not rules.files_state_conditions and not settings.agent
    settings.agent = _agent_by_prompt(run, edition) if is_bare else settings.agent
    # Where a file's ReAct is the edition's own, it is the one that is played here.
    is_ours = run.origin == Run.Origin.HARNESS or not rules.files_state_conditions
    plan = RunPlan(
        domain_name=run.domain,
        edition=edition,
        task_set=task_set,
        agent=_agent(run.mode, settings.agent if is_ours else None),
        no_user=settings.solo,
        trials=min(tally.trials for tally in tallies.values()),
        max_steps=min(settings.max_steps or rules.max_steps, rules.max_steps),
        max_errors=min(filter(None, (settings.max_errors, rules.max_errors)), default=None),
        seed=SEED if settings.seed is None else settings.seed,
        enforce_communication_protocol=settings.enforce_communication_protocol,
        send_reasoning=settings.sends_reasoning,
    )
    if edition == run.edition:
        official = {task.id for task in task_set.tasks} if task_set else plan.domain.tasks
        plan = replace(plan, task_ids=tuple(key for key in tallies if key in official))
        if not plan.task_ids:
            raise SpecError("None of this run's tasks is an official one.")
    # A run's effort may have been read from an argument of another name, or given by staff.
    agent_args = allowed_arguments({"reasoning_effort": run.reasoning_effort}) | settings.agent_args
    # The audit has settled its retrieval, under whatever name the file gives it, and found that no option changes it.
    settings.retrieval_config, settings.retrieval_options = _retrieval_of(run) or None, {}
    settings = msgspec.structs.replace(settings, agent_args=agent_args)
    stated = likeness.described(settings, run.edition, run.task_set_id, run.task_count, plan.trials)
    sent = allowed_arguments(agent_args)
    sent = with_official_temperature(sent) if is_bare else sent
    return RerunTarget(
        source=run,
        plan=plan,
        stated=stated | _models_of(run),
        arguments={
            "agent": sent,
            "user": allowed_arguments(settings.user_args),
        },
        obstacle=_obstacle_of(run),
        task_set=run.task_set,
        tallies=tallies,
    )


def _agent_by_prompt(run: Run, edition: str | None) -> str:
    """The agent of a file that names none, known by its system prompt."""
    if "custom_agent" not in run.breakdowns.departures:
        return STANDARD_AGENTS["default"]
    prompt = header_of(run).settings.policy or ""
    for name in SPEAKERS[registry.get(run.domain, edition).rules.speakers].in_text:
        plan = RunPlan(domain_name=run.domain, edition=edition, agent=name)
        if plan.first_request("agent", plan.tasks[0]).messages[0]["content"].split() == prompt.split():
            return name
    return "custom"


def _models_of(run: Run) -> Described:
    """The models that a run is ranked under, by its own names for them unless staff have moved it."""
    is_moved = run.is_public and run.model and ModelAlias.objects.model_for(run.model_name) != run.model
    return {AGENT_MODEL: run.name if is_moved else run.model_name, USER_MODEL: run.simulator_as_written or None}


def _obstacle_of(run: Run) -> str:
    if run.status == Run.Status.MISMATCHED:
        return "The replay contradicts the run’s file, and a mismatched run is never reproduced."
    changed = [name for code, name in _AUDITED.items() if code in run.breakdowns.departures]
    return f"The run changed the official {listed(changed)}, which a rerun does not." if changed else ""


def _of_claim(claim: Claim, edition: str | None) -> RerunTarget:
    if claim.voice or "1" not in claim.figures:
        raise SpecError("Only a claim of pass^1 in text can be played here.")
    mode = claim.mode or "default"
    domain = registry.get(claim.domain, edition)
    plan = RunPlan(
        domain_name=claim.domain,
        edition=edition,
        split=claim.split if claim.split in domain.splits else "base",
        agent=_agent(mode, claim.agent),
        no_user=mode.startswith("no-user"),
        trials=claim.trials or 1,
    )
    effort = claim.reasoning_effort.strip().lower()
    arguments = allowed_arguments({"reasoning_effort": effort})
    stated: Described = {
        AGENT_MODEL: claim.model_name,
        USER_MODEL: claim.simulator or None,
        SETTING_NAMES["agent"]: _agent(mode, None) if claim.agent == Claim.Agent.STANDARD else claim.agent or None,
        "domain": claim.domain,
        "edition": claim.edition or None,
        "mode": mode,
        SETTING_NAMES["retrieval_config"]: _retrieval_of(claim) or None,
        "task set": "official",
        likeness.SPLIT: plan.split,
        likeness.TASKS: claim.tasks or len(plan.tasks),
        likeness.TRIALS: claim.trials,
        **likeness.sampling("agent", arguments),
    }
    if effort and not arguments:
        # Words such as "enabled" or "16k" name no argument, and say only whether the model reasoned.
        stated[likeness.REASONING] = "off" if effort in ("off", "disabled", "no") else "on"
    return RerunTarget(
        source=claim,
        plan=plan,
        stated=stated,
        # The original harness always sends its agent a temperature.
        arguments={
            "agent": arguments if domain.rules.files_state_conditions else with_official_temperature(arguments),
            "user": {},
        },
        obstacle="" if claim.split in ("", plan.split) else f"The split {claim.split} cannot be played here.",
    )


def _agent(mode: str, own: str | None) -> str:
    return own if own in AGENTS and mode != "oracle-plan" else STANDARD_AGENTS.get(mode, STANDARD_AGENTS["no-user"])
