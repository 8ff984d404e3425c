"""The admin's forms that spend money. Each shows an estimate first, and starts a job only once that is confirmed."""

import hashlib
import uuid
from typing import Any

from django import forms
from django.contrib.auth.models import User

from domains import registry
from domains.data import DataError
from harness.live import estimates
from harness.live.calls import ROLES, Role
from harness.live.options import PlayOptions, RunLimits
from harness.live.plan import RunPlan
from harness.live.specs import SpecError, SpecsByRole
from leaderboard.forms.run_options import field_for, fields_for, values_for
from leaderboard.models import Claim, Endpoint, Job, RerunOutcome, Run, TaskSet
from leaderboard.queries.jobs.likeness import RerunDifference, obstacle_in
from leaderboard.queries.jobs.rerun_targets import RerunTarget, playable_editions, target_of
from leaderboard.services.jobs import reruns, reviewing, starting


def _endpoint_field(label: str, help_text: str = "") -> "forms.ModelChoiceField[Endpoint]":
    return forms.ModelChoiceField(Endpoint.objects.all(), label=label, required=False, help_text=help_text)


class SpendingForm(forms.Form):
    agent_model = _endpoint_field("Agent’s model")
    user_model = _endpoint_field("User simulator", "Not needed in no-user mode.")
    judge_model = _endpoint_field("Judge", "Needed only where a judge grades tasks, as in retail 2026.")

    #: These are set once the form is valid.
    specs: SpecsByRole
    estimate: list[estimates.CostEstimate]
    differences: list[RerunDifference] = []
    #: Why its result could decide nothing.
    obstacle = ""
    what: str

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields |= self.option_fields() | fields_for(RunLimits)
        self.fields["budget"].required = True
        self.order_fields(self.field_order)

    def option_fields(self) -> dict[str, forms.Field]:
        """Its fields for what is played."""
        return {}

    def prepare(self) -> None:
        """Sets `specs`, `estimate` and `what`. Raises `SpecError`."""
        raise NotImplementedError

    def launch(self, job: Job) -> None:
        raise NotImplementedError

    def clean(self) -> None:
        if self.errors:
            return
        try:
            self.prepare()
            starting.prepare(self._job(), self.specs)
        except (SpecError, DataError, registry.UnknownDomainError) as error:
            raise forms.ValidationError(str(error)) from error

    @property
    def total(self) -> float | None:
        return estimates.total_dollars(self.estimate)

    def new_confirmation(self) -> str:
        """A token that confirms these values alone, so that what starts is what was estimated."""
        return self._digest() + uuid.uuid4().hex[:16]

    def is_confirmed_by(self, confirmation: str) -> bool:
        return len(confirmation) == 32 and confirmation.isalnum() and confirmation.startswith(self._digest())

    def start(self, user: User, confirmation: str) -> Job:
        job = self._job()
        job.started_by, job.confirmation = user, confirmation
        return starting.once(job, self.launch)

    def choose_models(self, roles: list[Role], inherited: dict[Role, dict[str, Any]] | None = None) -> None:
        if missing := [
            str(self.fields[f"{role}_model"].label) for role in roles if not self.cleaned_data[f"{role}_model"]
        ]:
            raise SpecError(f"Choose an endpoint for: {', '.join(missing)}.")
        self.specs = {role: self.cleaned_data[f"{role}_model"].spec((inherited or {}).get(role)) for role in roles}

    def _job(self) -> Job:
        endpoints = {role: self.cleaned_data[f"{role}_model"].pk for role in self.specs}
        return Job(endpoints=endpoints, **values_for(RunLimits, self.cleaned_data))

    def _digest(self) -> str:
        return hashlib.sha256(repr([self.cleaned_data, self.specs]).encode()).hexdigest()[:16]


class StartForm(SpendingForm):
    domain = forms.ChoiceField(required=False, choices=lambda: [("", "---------"), *((n, n) for n in registry.names())])
    task_set = forms.ModelChoiceField(
        TaskSet.objects.defer("packed_tasks"), required=False, help_text="In place of a domain, edition and split."
    )
    publish = forms.BooleanField(
        required=False, help_text="Under the LiteLLM name of the agent’s model, from the start."
    )
    field_order = ["domain", "edition", "split", "task_set", "agent", *(f"{role}_model" for role in ROLES), "trials"]
    field_order += [*RunLimits.declared(), *PlayOptions.declared()]

    def option_fields(self) -> dict[str, forms.Field]:
        return fields_for(PlayOptions)

    def prepare(self) -> None:
        given = self.cleaned_data
        task_set: TaskSet | None = given["task_set"]
        if not task_set and not given["domain"]:
            raise SpecError("Choose a domain or a task set.")
        self.plan = RunPlan(
            domain_name=task_set.domain if task_set else given["domain"],
            task_set=task_set.for_audit() if task_set else None,
            **values_for(PlayOptions, given),
        )
        defaults = {role: self.plan.domain.rules.default_arguments(role) for role in ROLES}
        self.choose_models(self.plan.roles, {role: each for role, each in defaults.items() if each})
        self.estimate, self.what = estimates.of_run(self.plan, self.specs), str(self.plan)

    def launch(self, job: Job) -> None:
        given = self.cleaned_data
        starting.start_run(job, self.plan, self.specs, task_set=given["task_set"], publish=given["publish"])


class RerunForm(SpendingForm):
    edition = forms.ChoiceField(help_text="The entry’s own is not stated, or is not known here.")
    spot_check = forms.IntegerField(required=False, min_value=1)
    trials = field_for(PlayOptions.declared()["trials"], required=True)
    declaration = forms.CharField(
        label="Declare the models",
        required=False,
        max_length=500,
        help_text="If an endpoint serves the entry’s model under another name, say how you know. "
        "This is published with your username.",
    )
    field_order = [*(f"{role}_model" for role in ROLES), "declaration", "edition", "spot_check", "trials"]

    def __init__(self, data: Any, source: Run | Claim) -> None:
        """Raises `SpecError` for what cannot be rerun at all."""
        self.target: RerunTarget = target_of(source)
        plan = self.target.plan
        initial: dict[str, Any] = {"trials": plan.trials, "edition": plan.edition}
        initial |= self.target.likely_endpoints()
        last = next((each for each in source.outcomes.all() if each.is_open and not each.rerun.is_witnessed), None)
        super().__init__(data, initial=initial | (_extending(last) if last else {}))
        if last:
            advice = f"With the same models, this extends the inconclusive rerun. {last.outlook}"
            self.fields["trials"].help_text = advice
        self.fields[
            "spot_check"
        ].help_text = (
            f"A number of tasks, drawn at random. Empty plays all {len(plan.tasks):,}: only that can reproduce it."
        )
        edition = self.fields["edition"]
        assert isinstance(edition, forms.ChoiceField)
        edition.choices = [(each, each) for each in playable_editions(source.domain)]
        if plan.edition == source.edition or len(playable_editions(source.domain)) == 1:
            del self.fields["edition"]

    def prepare(self) -> None:
        given = self.cleaned_data
        self.target = target = target_of(self.target.source, given.get("edition"))
        self.plan = target.replan(given["trials"], given["spot_check"])
        # Those of the whole entry, so that what is needed does not depend on the draw.
        self.choose_models(target.plan.roles, target.arguments)
        self.estimate = estimates.of_run(self.plan, self.specs, target.some_transcripts())
        self.differences = target.differences(self.plan, self.specs, reruns.declared_by(given["declaration"], target))
        self.obstacle, self.what = target.obstacle or obstacle_in(self.differences), str(self.plan)

    def launch(self, job: Job) -> None:
        reruns.start_rerun(job, self.target, self.plan, self.specs, self.cleaned_data["declaration"])


def _extending(outcome: RerunOutcome) -> dict[str, Any]:
    """The form's values that extend a rerun."""
    rerun = outcome.rerun
    values = {f"{role}_model": pk for role, pk in rerun.job.endpoints.items()}
    values |= {"edition": rerun.job.run.edition, "declaration": rerun.declaration}
    return values | ({"trials": outcome.more_trials} if outcome.more_trials else {})


class JudgeForm(SpendingForm):
    def __init__(self, data: Any, run: Run) -> None:
        """Raises `SpecError` for a run with nothing to judge."""
        self.run, self.trial_count = run, len(starting.trials_to_judge(run))
        super().__init__(data)
        del self.fields["agent_model"], self.fields["user_model"]
        self.fields["judge_model"].help_text = "Its verdicts replace the run’s, once it has given them all."

    def prepare(self) -> None:
        self.choose_models(["judge"])
        self.estimate = estimates.of_judging(self.specs["judge"], self.trial_count)
        self.what = f"Judges {self.trial_count:,} of the run’s {self.run.trial_count:,} trials"

    def launch(self, job: Job) -> None:
        starting.start_judging(job, self.run, self.specs["judge"])


class ModelReviewForm(SpendingForm):
    passes = forms.BooleanField(label="Passes too", required=False, help_text="Otherwise only failures are reviewed.")

    def __init__(self, data: Any, run: Run) -> None:
        self.run = run
        super().__init__(data)
        del self.fields["agent_model"], self.fields["user_model"]
        self.fields["judge_model"].label = "Reviewer"
        self.fields["judge_model"].help_text = "It is sent the transcripts. Its reviews are shown under its name."

    def prepare(self) -> None:
        self.choose_models(["judge"])
        reviewer = self.specs["judge"]
        self.trials = reviewing.trials_to_review(self.run, reviewer.name, passes=self.cleaned_data["passes"])
        if not self.trials:
            raise SpecError(f"No trial is left for {reviewer.name} to review.")
        self.estimate = estimates.of_judging(reviewer, len(self.trials), estimates.REVIEW_TOKENS)
        self.what = f"Reviews {len(self.trials):,} of the run’s {self.run.trial_count:,} trials"

    def launch(self, job: Job) -> None:
        starting.start_review(job, self.run, self.specs["judge"], self.trials)
