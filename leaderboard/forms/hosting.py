"""A user's request for a hosted run."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from domains import registry
from domains.telecom import MANUAL
from harness.live.hosted import check_hostable
from harness.live.specs import ModelSpec, SpecError
from harness.wording import clipped
from leaderboard.models import Claim, HostedRun, TaskSet
from leaderboard.queries.claims import backing
from leaderboard.queries.hosting.plans import plan_for
from leaderboard.queries.jobs.rerun_targets import UNPLAYABLE

MAX_TRIALS_ASKED = 16
#: What is to be played: the label, and the request's fields that say so.
_Offer = tuple[str, dict[str, Any]]


class HostingRequestForm(forms.ModelForm[HostedRun]):
    board = forms.ChoiceField(
        label="Tasks", help_text="A run that backs a claim has its score on the claim’s page, published or not."
    )
    mode = forms.ChoiceField(
        choices=[("default", "With the simulated customer"), ("no-user", "No user: a ticket, in telecom only")],
        help_text="A run that backs a claim is played in the claim’s mode.",
    )
    trials = forms.IntegerField(label="Trials a task", min_value=1, max_value=MAX_TRIALS_ASKED, initial=4)
    field_order = ["board", "mode", "trials", "agent_name", "organisation", "notes", "publish"]

    class Meta:
        model = HostedRun
        fields = ["trials", "agent_name", "organisation", "notes", "publish"]
        widgets = {"notes": forms.Textarea({"rows": 3})}

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        self.initial["trials"] = self.fields["trials"].initial
        groups = {
            "Back one of your claims": {f"claim/{claim.pk}": _of_claim(claim) for claim in backing.backable_by(user)},
            "Private tasks": _of_sets(is_private=True),
            "Official boards": _official(self.data.get("board") or self.initial.get("board") or ""),
            "Public task sets": _of_sets(is_private=False),
        }
        self._offers = {key: fields for offers in groups.values() for key, (_, fields) in offers.items()}
        board = self.fields["board"]
        assert isinstance(board, forms.ChoiceField)
        board.choices = [
            (legend, [(key, label) for key, (label, _) in offers.items()])
            for legend, offers in groups.items()
            if offers
        ]

    def clean_agent_name(self) -> str:
        try:
            return ModelSpec.parse(self.cleaned_data["agent_name"], {}, "agent")[0].name
        except SpecError as error:
            raise forms.ValidationError("A name must hold no key or address.") from error

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        hosted, given = self.instance, self.cleaned_data
        for name, value in ({"mode": given["mode"], "trials": given["trials"]} | self._offers[given["board"]]).items():
            setattr(hosted, name, value)
        try:
            plan = plan_for(hosted, hosted.trials)
            check_hostable(plan)
            _ = plan.tasks
        except UNPLAYABLE as error:
            raise forms.ValidationError(str(error)) from error


def _of_claim(claim: Claim) -> _Offer:
    plan = backing.board_of(claim)
    board = {"domain": claim.domain, "edition": plan.domain.edition, "split": plan.split, "mode": plan.mode}
    return f"{clipped(str(claim))}: {claim.headline[1]}%", board | {"claim": claim}


def _of_sets(*, is_private: bool) -> dict[str, _Offer]:
    new = {"new": ("A newly generated set of telecom tasks", {"domain": MANUAL.name, "edition": MANUAL.edition})}
    return (new if is_private else {}) | {
        f"{each.domain}/{each.edition}/{each.slug}": (
            f"{clipped(each.name)} ({each.domain}, {each.task_count:,} tasks)",
            {"domain": each.domain, "edition": each.edition, "split": each.slug, "task_set": each},
        )
        for each in TaskSet.objects.filter(is_private=is_private).defer("packed_tasks").order_by("-pk")
    }


def _official(linked: str) -> dict[str, _Offer]:
    """Each edition's base split, and any other that a board's link names."""
    boards = [(name, each, "base") for name in registry.names() for each in reversed(registry.editions(name))]
    asked, _, split = linked.rpartition("/")
    boards += [
        (name, each, split) for name, each, _ in boards if asked == f"{name}/{each.edition}" and split in each.splits
    ]
    return {
        f"{name}/{each.edition}/{split}": (
            f"{name} {each.edition}, {split}",
            {"domain": name, "edition": each.edition, "split": split},
        )
        for name, each, split in boards
    }
