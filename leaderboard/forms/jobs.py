"""The admin's forms that spend money. Each shows an estimate first, and starts a job only once that is confirmed."""

import hashlib
import uuid
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.validators import MinValueValidator

from domains import registry
from domains.data import DataError
from harness.live import estimates
from harness.live.calls import ROLES, Role
from harness.live.plan import SEED, Plan
from harness.live.specs import Cast, SpecError
from harness.results.trajectory import MAX_ERRORS, MAX_STEPS
from leaderboard.models import Claim, Endpoint, Job, Run, TaskSet
from leaderboard.models.jobs import MAX_CONCURRENCY
from leaderboard.queries.jobs.rerun_targets import Entry, entry_of, playable_editions
from leaderboard.services.jobs import reruns, starting

MAX_TRIALS_A_TASK = 100
_AGENTS = [
    ("llm_agent", "Tool calling"),
    ("llm_agent_solo", "Tool calling, no-user mode"),
    ("llm_agent_gt", "Tool calling, oracle-plan mode"),
    ("react", "ReAct (custom, never ranked)"),
    ("act", "Act (custom, never ranked)"),
]


def _endpoint_field(label: str, help_text: str = "") -> "forms.ModelChoiceField[Endpoint]":
    return forms.ModelChoiceField(Endpoint.objects.all(), label=label, required=False, help_text=help_text)


class SpendingForm(forms.Form):
    agent_model = _endpoint_field("Agent’s model")
    user_model = _endpoint_field("User simulator", "Not needed in no-user mode.")
    judge_model = _endpoint_field("Judge", "Needed only where a judge grades tasks, as in retail 2026.")
    budget = forms.FloatField(
        validators=[MinValueValidator(0.0001)], help_text="In dollars. No call starts once it is spent."
    )
    token_cap = forms.IntegerField(
        required=False, min_value=1, max_value=10**15, help_text="Needed if a model’s price is unknown."
    )
    concurrency = forms.IntegerField(initial=8, min_value=1, max_value=MAX_CONCURRENCY, help_text="Trials at once.")

    #: These are set once the form is valid.
    cast: Cast
    estimate: list[estimates.CostEstimate]
    differences: list[dict[str, str]] = []
    what: str

    def prepare(self) -> None:
        """Sets `cast`, `estimate` and `what`. Raises `SpecError`."""
        raise NotImplementedError

    def launch(self, job: Job) -> None:
        raise NotImplementedError

    def clean(self) -> None:
        if self.errors:
            return
        try:
            self.prepare()
            starting.prepare(self._job(), self.cast)
        except (SpecError, DataError, registry.UnknownDomainError) as error:
            raise forms.ValidationError(str(error)) from error

    @property
    def total(self) -> float | None:
        known = [line.dollars for line in self.estimate if line.dollars is not None]
        return sum(known) if len(known) == len(self.estimate) else None

    def new_confirmation(self) -> str:
        """Holds for these values alone, so that what starts is what was estimated."""
        return self._digest() + uuid.uuid4().hex[:16]

    def is_confirmed_by(self, confirmation: str) -> bool:
        return len(confirmation) == 32 and confirmation.isalnum() and confirmation.startswith(self._digest())

    def start(self, user: User, confirmation: str) -> Job:
        job = self._job()
        job.started_by, job.confirmation = user, confirmation
        return starting.once(job, self.launch)

    def choose_cast(self, roles: list[Role], inherited: dict[Role, dict[str, Any]] | None = None) -> None:
        if missing := [
            str(self.fields[f"{role}_model"].label) for role in roles if not self.cleaned_data[f"{role}_model"]
        ]:
            raise SpecError(f"Choose an endpoint for: {', '.join(missing)}.")
        self.cast = {role: self.cleaned_data[f"{role}_model"].spec((inherited or {}).get(role)) for role in roles}

    def _job(self) -> Job:
        return Job(**{name: self.cleaned_data[name] for name in ("budget", "token_cap", "concurrency")})

    def _digest(self) -> str:
        return hashlib.sha256(repr([self.cleaned_data, self.cast]).encode()).hexdigest()[:16]


class StartForm(SpendingForm):
    domain = forms.ChoiceField(required=False, choices=lambda: [("", "---------"), *((n, n) for n in registry.names())])
    edition = forms.CharField(required=False, help_text="2025 or 2026. Empty is the domain’s newest.")
    split = forms.CharField(
        initial="base", required=False, help_text="base, train or test; in telecom also small, full."
    )
    task_set = forms.ModelChoiceField(
        TaskSet.objects.defer("packed_tasks"), required=False, help_text="In place of a domain, edition and split."
    )
    task_ids = forms.CharField(required=False, label="Only these tasks", help_text="Their ids, with spaces between.")
    num_tasks = forms.IntegerField(required=False, min_value=1, label="Only the first", help_text="A number of tasks.")
    agent = forms.ChoiceField(choices=_AGENTS)
    trials = forms.IntegerField(label="Trials a task", initial=1, min_value=1, max_value=MAX_TRIALS_A_TASK)
    max_steps = forms.IntegerField(initial=MAX_STEPS, min_value=1, max_value=10_000)
    max_errors = forms.IntegerField(initial=MAX_ERRORS, min_value=1, max_value=10_000)
    seed = forms.IntegerField(initial=SEED, min_value=0, max_value=2**31)
    publish = forms.BooleanField(
        required=False, help_text="Under the LiteLLM name of the agent’s model, from the start."
    )
    field_order = ["domain", "edition", "split", "task_set", "agent", *(f"{role}_model" for role in ROLES), "trials"]

    def prepare(self) -> None:
        given = self.cleaned_data
        task_set: TaskSet | None = given["task_set"]
        if not task_set and not given["domain"]:
            raise SpecError("Choose a domain or a task set.")
        self.plan = Plan(
            domain_name=task_set.domain if task_set else given["domain"],
            edition=given["edition"] or None,
            split=given["split"] or "base",
            task_set=task_set.for_audit() if task_set else None,
            task_ids=tuple(given["task_ids"].split()),
            **{name: given[name] for name in ("num_tasks", "agent", "trials", "max_steps", "max_errors", "seed")},
        )
        self.choose_cast(self.plan.roles)
        self.estimate, self.what = estimates.of_run(self.plan, self.cast), str(self.plan)

    def launch(self, job: Job) -> None:
        given = self.cleaned_data
        starting.start_run(job, self.plan, self.cast, task_set=given["task_set"], publish=given["publish"])


class RerunForm(SpendingForm):
    edition = forms.ChoiceField(help_text="The entry’s own is not stated, or cannot be played.")
    spot_check = forms.IntegerField(required=False, min_value=1)
    trials = forms.IntegerField(label="Trials a task", min_value=1, max_value=MAX_TRIALS_A_TASK)
    field_order = [*(f"{role}_model" for role in ROLES), "edition", "spot_check", "trials"]

    def __init__(self, data: Any, source: Run | Claim) -> None:
        """Raises `SpecError` for what cannot be rerun at all."""
        self.entry: Entry = entry_of(source)
        plan = self.entry.plan
        initial = {"trials": min(plan.trials, MAX_TRIALS_A_TASK), "edition": plan.edition}
        super().__init__(data, initial=initial | self.entry.likely_endpoints())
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
        self.entry = entry = entry_of(self.entry.source, given.get("edition"))
        self.plan = entry.replan(given["trials"], given["spot_check"])
        # Those of the whole entry, so that what is needed does not depend on the draw.
        self.choose_cast(entry.plan.roles, entry.arguments)
        self.estimate = estimates.of_run(self.plan, self.cast, entry.some_transcripts())
        self.differences, self.what = entry.differences(self.plan, self.cast), str(self.plan)
        if not entry.is_comparable:
            self.what += ". That is not what the entry played, so the result will be inconclusive"

    def launch(self, job: Job) -> None:
        reruns.start_rerun(job, self.entry, self.plan, self.cast)


class JudgeForm(SpendingForm):
    def __init__(self, data: Any, run: Run) -> None:
        """Raises `SpecError` for a run with nothing to judge."""
        self.run, self.trial_count = run, len(starting.trials_to_judge(run))
        super().__init__(data)
        del self.fields["agent_model"], self.fields["user_model"]
        self.fields["judge_model"].help_text = "Its verdicts replace the run’s, once it has given them all."

    def prepare(self) -> None:
        self.choose_cast(["judge"])
        self.estimate = estimates.of_judging(self.cast["judge"], self.trial_count)
        self.what = f"Judges {self.trial_count:,} of the run’s {self.run.trial_count:,} trials"

    def launch(self, job: Job) -> None:
        starting.start_judging(job, self.run, self.cast["judge"])
