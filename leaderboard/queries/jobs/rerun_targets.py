"""A run or a claim, as something to play again.

Nothing that it says is believed beyond its official tasks, its limits and an allowlist of sampling arguments.
"""

import json
import random
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from domains import registry
from domains.rules import MAX_ERRORS, MAX_STEPS
from harness.live.agents import AGENTS, STANDARD_AGENTS
from harness.live.calls import Role
from harness.live.options import SEED
from harness.live.plan import RunPlan
from harness.live.specs import SpecError, SpecsByRole, allowed_arguments
from harness.results.trajectory import SETTING_NAMES, Settings, Trajectory
from harness.wording import clipped
from leaderboard.models import Claim, Endpoint, ModelAlias, Run, TaskSet, Transcript
from leaderboard.models.catalogue import model_key
from leaderboard.queries.runs.details import without_seeds

NOT_STATED = "not stated"
TRANSCRIPTS_SAMPLED = 40
_MODELS = (SETTING_NAMES["agent_llm"], SETTING_NAMES["user_llm"])
_AUDITED = {
    "policy_changed": SETTING_NAMES["policy"],
    "simulator_changed": SETTING_NAMES["guidelines"],
    "tasks_changed": "tasks",
}
#: The audit's findings speak for the first four, and the rest do not change what is measured.
_NOT_COMPARED = ("user", "user_persona", "policy", "guidelines", "seed", "commit")


@dataclass
class RerunTarget:
    """A run or a claim, with the plan that would play it again."""

    source: Run | Claim
    #: Of a whole rerun.
    plan: RunPlan
    #: What the source says of each setting. None is unknown.
    stated: dict[str, object]
    #: False where its edition or its mode cannot be played here.
    is_comparable: bool
    arguments: dict[Role, dict[str, Any]]
    task_set: TaskSet | None = None
    #: What the audit found to be other than official.
    unofficial: list[str] = field(default_factory=list)

    def replan(self, trials: int, spot_check: int | None = None) -> RunPlan:
        """The plan of one rerun. A spot check draws blindly: tasks picked by result would regress to the mean."""
        keys = [task.id for task in self.plan.tasks]
        drawn = random.sample(keys, min(spot_check or len(keys), len(keys)))
        return replace(self.plan, trials=trials, task_ids=tuple(drawn))

    def is_whole(self, plan: RunPlan) -> bool:
        return len(plan.tasks) == len(self.plan.tasks)

    def differences(self, plan: RunPlan, specs: SpecsByRole) -> list[dict[str, str]]:
        ours = _described(plan.settings(specs), plan.domain.edition, plan.mode, len(plan.tasks), plan.trials)
        ours["reasoning effort"] = specs["agent"].arguments.get("reasoning_effort")
        ours = without_seeds(ours) if self.task_set else ours
        found = [
            (name, _text(theirs), _text(ours[name]))
            for name, theirs in self.stated.items()
            if not (_same_model(theirs, ours[name]) if name in _MODELS else theirs == ours[name])
        ]
        found += [(name, "changed", "official") for name in self.unofficial]
        return [{"setting": name, "original": theirs, "rerun": here} for name, theirs, here in found]

    def likely_endpoints(self) -> dict[str, Endpoint]:
        """Those of the staff's endpoints that serve the models it names."""
        named = {"agent_model": self.stated[_MODELS[0]], "user_model": self.stated[_MODELS[1]]}
        return {
            part: endpoint
            for endpoint in Endpoint.objects.reverse()
            for part, name in named.items()
            if _same_model(name, endpoint.litellm_name)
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
    elif edition not in playable:
        is_retired = any(each.edition == source.edition for each in registry.editions(source.domain))
        # The 2026 edition came out with the spring of that year.
        is_old = is_retired or (source.date and source.date.isoformat() < "2026-03")
        edition = playable[0 if is_old else -1]
    return _of_run(source, edition) if isinstance(source, Run) else _of_claim(source, edition)


def playable_editions(domain: str) -> list[str]:
    return [each.edition for each in registry.editions(domain) if each.rules.is_playable]


def _of_run(run: Run, edition: str | None) -> RerunTarget:
    if run.is_baseline or run.score(1) is None:
        raise SpecError("Only a model's run that has a score can be rerun.")
    settings = msgspec.convert(run.settings, Settings)
    scores = dict(run.task_scores.values_list("task_key", "trials"))
    task_set = run.task_set.for_audit() if run.task_set else None
    plan = RunPlan(
        domain_name=run.domain,
        edition=edition,
        task_set=task_set,
        agent=_agent(run.mode, settings.agent if run.origin == Run.Origin.HARNESS else None),
        no_user=settings.solo,
        trials=min(scores.values()),
        max_steps=min(settings.max_steps or MAX_STEPS, MAX_STEPS),
        max_errors=min(settings.max_errors or MAX_ERRORS, MAX_ERRORS),
        seed=SEED if settings.seed is None else settings.seed,
    )
    if edition == run.edition:
        official = {task.id for task in task_set.tasks} if task_set else plan.domain.tasks
        plan = replace(plan, task_ids=tuple(key for key in scores if key in official))
        if not plan.task_ids:
            raise SpecError("None of this run's tasks is an official one.")
    stated = _described(settings, run.edition, run.mode, run.task_count, plan.trials)
    if task_set:
        # What differs is shown with the rerun, where a private set's seeds must not be.
        stated = without_seeds(stated)
    stated |= dict(zip(_MODELS, [run.model_name, settings.user_llm or run.simulator or None], strict=True))
    codes = set(run.findings.filter(code__in=_AUDITED).values_list("code", flat=True))
    return RerunTarget(
        source=run,
        plan=plan,
        stated=stated,
        is_comparable=edition == run.edition and plan.mode == run.mode,
        arguments={"agent": allowed_arguments(settings.agent_args), "user": allowed_arguments(settings.user_args)},
        task_set=run.task_set,
        unofficial=[name for code, name in _AUDITED.items() if code in codes],
    )


def _of_claim(claim: Claim, edition: str | None) -> RerunTarget:
    if claim.voice or "1" not in claim.figures:
        raise SpecError("Only a claim of pass^1 in text can be rerun.")
    mode = claim.mode or "default"
    splits = registry.get(claim.domain, edition).splits
    plan = RunPlan(
        domain_name=claim.domain,
        edition=edition,
        split=claim.split if claim.split in splits else "base",
        agent=_agent(mode, claim.agent),
        no_user=mode.startswith("no-user"),
        trials=claim.trials or 1,
    )
    stated: dict[str, object] = {
        **dict(zip(_MODELS, [claim.model_name, claim.simulator or None], strict=True)),
        SETTING_NAMES["agent"]: _agent(mode, None) if claim.agent == Claim.Agent.STANDARD else claim.agent or None,
        "reasoning effort": claim.reasoning_effort or None,
        "edition": claim.edition or None,
        "mode": mode,
        "number of tasks": claim.tasks or len(plan.tasks),
        SETTING_NAMES["num_trials"]: claim.trials,
    }
    return RerunTarget(
        source=claim,
        plan=plan,
        stated=stated,
        is_comparable=claim.edition in ("", edition) and claim.split in ("", plan.split) and plan.mode == mode,
        arguments={"agent": allowed_arguments({"reasoning_effort": claim.reasoning_effort})},
    )


def _agent(mode: str, own: str | None) -> str:
    return own if own in AGENTS and mode != "oracle-plan" else STANDARD_AGENTS.get(mode, STANDARD_AGENTS["no-user"])


def _described(settings: Settings, edition: str, mode: str, tasks: int, trials: int) -> dict[str, object]:
    played = msgspec.structs.replace(settings, num_trials=trials, user_args={} if settings.solo else settings.user_args)
    named = {label: getattr(played, name) for name, label in SETTING_NAMES.items() if name not in _NOT_COMPARED}
    return named | {"edition": edition, "mode": mode, "number of tasks": tasks}


def _same_model(theirs: object, ours: object) -> bool:
    """Whether two names mean one model. With no user here, whichever the source names had no part in it."""
    if not (isinstance(theirs, str) and isinstance(ours, str)):
        return ours is None
    known = ModelAlias.objects.models_for([theirs, ours])
    return known[theirs] == known[ours] if known[theirs] and known[ours] else model_key(theirs) == model_key(ours)


def _text(value: object) -> str:
    return NOT_STATED if value is None else clipped(json.dumps(value) if isinstance(value, dict) else str(value), 200)
