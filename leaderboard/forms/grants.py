"""The admin's form that grants a hosted run."""

from dataclasses import replace
from typing import Any

from django import forms
from django.db import transaction

from harness.audit.task_sets import UnfitError
from harness.live import estimates
from harness.live.calls import Role
from harness.live.options import HostingLimits, PlayOptions
from harness.live.specs import SpecError
from harness.wording import listed
from leaderboard.forms.jobs import SpendingForm
from leaderboard.forms.run_options import field_for, fields_for, values_for
from leaderboard.models import HostedRun, Job
from leaderboard.queries.claims import backing
from leaderboard.queries.hosting.plans import plan_for
from leaderboard.queries.hosting.standing import cautions_for, players_of
from leaderboard.services.boards import task_sets
from leaderboard.services.hosting import fresh_sets, granting

NEW, ASKED = "new", "asked"


class GrantForm(SpendingForm):
    tasks = forms.ChoiceField(widget=forms.RadioSelect)
    trials = field_for(PlayOptions.declared()["trials"], required=True)
    publish = forms.BooleanField(
        required=False, help_text="Under the name above, from the start. Otherwise its player can publish it later."
    )
    field_order = ["tasks", "user_model", "judge_model", "trials", "budget", "token_cap", *HostingLimits.declared()]
    compared = ("Claim", "This run")

    def __init__(self, data: Any, hosted: HostedRun) -> None:
        """Raises `SpecError` for a request that is not waiting."""
        if hosted.state != HostedRun.State.REQUESTED or not hosted.owner:
            raise SpecError(f"This request is {hosted.state if hosted.owner else 'of a deleted account'}.")
        self.hosted, self._cautions = hosted, cautions_for(hosted, hosted.owner)
        choices = self._choices()
        super().__init__(data, initial={"tasks": choices[0][0], "trials": hosted.trials, "publish": hosted.publish})
        del self.fields["agent_model"]
        tasks = self.fields["tasks"]
        assert isinstance(tasks, forms.ChoiceField)
        tasks.choices = choices

    def option_fields(self) -> dict[str, forms.Field]:
        return fields_for(HostingLimits)

    @property
    def facts(self) -> list[tuple[str, object]]:
        hosted = self.hosted
        starts = HostedRun.objects.started().filter(owner=hosted.owner)
        earlier = f"{starts.filter(domain=hosted.domain).count():,} in {hosted.domain}, and {starts.count():,} in all"
        if hosted.split:
            earlier = f"{starts.on_board_of(hosted).count():,} on this board, {earlier}"
        found = {"Asked by": hosted.owner, "Agent’s name": hosted.agent_name, "Organisation": hosted.organisation}
        found |= {"Their notes": hosted.notes, "Hosted runs that they have started": earlier}
        if claim := hosted.claim:
            word = f"To grant it is your word that {hosted.owner} speaks for this claim, and plays its agent."
            found["It will decide"] = f"Claim {claim.pk}: {claim}, {claim.headline[1]}%. {word}"
        found["Before you grant it"] = "\n".join(self._cautions)
        return [(label, value) for label, value in found.items() if value]

    def prepare(self) -> None:
        hosted, given = self.hosted, self.cleaned_data
        self.plan = plan = plan_for(hosted, given["trials"])
        roles: list[Role] = [role for role in plan.roles if role != "agent"]
        defaults = {role: plan.domain.rules.default_arguments(role) for role in roles}
        self.choose_models(roles, {role: each for role, each in defaults.items() if each})
        settings = granting.settings_for(hosted, plan, self.specs)
        self.estimate = estimates.of_run(plan, self.specs)
        newly = ", on newly generated tasks" if given["tasks"] == NEW else ""
        self.what = f"{plan}{newly}. Its player pays for the agent"
        if hosted.claim:
            _, self.differences, self.obstacle = backing.foresee(hosted.claim, plan, settings)
            if self.obstacle:
                raise SpecError(f"This run could not decide the claim. {self.obstacle}")

    def launch(self, job: Job) -> None:
        hosted, given = self.hosted, self.cleaned_data
        hosted.publish = given["publish"]
        try:
            draft = fresh_sets.draft_like(hosted) if given["tasks"] == NEW else None
        except UnfitError as error:
            raise SpecError(" ".join(error.args)) from error
        with transaction.atomic():
            task_set = task_sets.create(draft) if draft else hosted.task_set
            plan = replace(self.plan, task_set=task_set.for_audit()) if task_set else self.plan
            granting.grant(hosted, job, plan, self.specs, HostingLimits(**values_for(HostingLimits, given)), task_set)

    def _choices(self) -> list[tuple[str, str]]:
        """The default comes first."""
        hosted, asked = self.hosted, self.hosted.task_set
        new = [(NEW, "A newly generated private set, like the tasks that were asked for. Nobody has played it.")]
        new = new if fresh_sets.can_generate(hosted) and not hosted.claim else []
        if not hosted.split:
            return new
        if not (asked and asked.is_private):
            return [(ASKED, f"{hosted.board}, as asked. These tasks are public."), *new]
        players = players_of(asked)
        seen = f"It has been open to {listed(players, 20)}." if players else "No outside agent has played it."
        shows = "Playing shows its problems to the player."
        return [*new, (ASKED, f"The private set {asked}, as asked. {seen} {shows}")]
