"""The three ways to make a task set in the admin: generate it, upload it, or put tasks under personas."""

import secrets
from typing import Any

from django import forms

from domains import registry
from domains.data import DataError
from domains.domain import Domain
from domains.personas import under_each
from domains.tasks import Task
from domains.telecom import MANUAL, WORKFLOW, compose
from domains.telecom.issues import ISSUES, PERSONAS
from harness.audit.task_sets import UnfitError
from harness.results.formats import task_files
from harness.results.limits import MAX_TASKS, UnreadableError
from leaderboard.models import Persona, TaskSet
from leaderboard.services.boards import task_sets

_MOST_FAULTS = max(len(issue.groups) for issue in ISSUES.values())
_Choices = list[tuple[str, str]]


def _editions() -> _Choices:
    """Each domain's newest first."""
    known = ((name, each) for name in registry.names() for each in reversed(registry.editions(name)))
    return [(f"{name}/{each.edition}", f"{name} {each.edition}") for name, each in known if each.rules.has_variants]


def _personas() -> dict[str, str | None]:
    """Telecom's, which can be given to any domain, and the site's own."""
    return compose.official_personas() | dict(Persona.objects.values_list("name", "text"))


def _any_of(choices: Any, **options: Any) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(choices=choices, widget=forms.CheckboxSelectMultiple, **options)


class NewSetForm(forms.ModelForm[TaskSet]):
    world = forms.ChoiceField(label="Domain", choices=_editions)

    #: Set once the form is valid.
    draft: task_sets.Draft

    class Meta:
        model = TaskSet
        fields = ["name", "slug", "is_private"]

    def make(self, domain: Domain, given: dict[str, Any]) -> tuple[list[Task], str]:
        """The tasks, and a sentence on where they came from."""
        raise NotImplementedError

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        self.instance.slug = self.cleaned_data["slug"]
        try:
            domain = registry.get(*self.cleaned_data["world"].rsplit("/", 1))
            self.draft = task_sets.draft(self.instance, domain, *self.make(domain, self.cleaned_data))
        except UnfitError as error:
            raise forms.ValidationError(list(error.args)) from error
        except (compose.RequestError, DataError) as error:
            raise forms.ValidationError(str(error)) from error


class GenerateForm(NewSetForm):
    world = forms.ChoiceField(
        label="Domain", choices=[(f"{each.name}/{each.edition}", each.name) for each in (MANUAL, WORKFLOW)]
    )
    seed = forms.IntegerField(
        required=False,
        min_value=0,
        max_value=2**63 - 1,
        help_text="Whoever guesses it can make the same tasks. Leave it empty for a random one.",
    )
    like = forms.ChoiceField(
        label="Same mix as",
        required=False,
        choices=lambda: [("", "---------"), *((split, split) for split in sorted(MANUAL.splits))],
        help_text="A split’s issue types, fault counts and personas. Only then can a model’s page set its public "
        "score beside its score here. Leave the fields below empty.",
    )
    count = forms.IntegerField(label="Or this many tasks", required=False, min_value=1, max_value=MAX_TASKS)
    issues = _any_of([(name, issue.title) for name, issue in ISSUES.items()], label="Issue types", required=False)
    fault_counts = _any_of([(str(count), str(count)) for count in range(1, _MOST_FAULTS + 1)], required=False)
    personas = _any_of(
        [(name, name) for name in PERSONAS], required=False, help_text="A list with nothing ticked allows everything."
    )

    def make(self, domain: Domain, given: dict[str, Any]) -> tuple[list[Task], str]:
        seed = secrets.randbits(63) if given["seed"] is None else given["seed"]
        filters = {"--issue": given["issues"], "--faults": given["fault_counts"], "--persona": given["personas"]}
        command = f"generate_tasks --seed {seed}"
        if bool(given["like"]) == bool(given["count"]):
            raise UnfitError("Give either a split to match, or a number of tasks.")
        if given["like"] and any(filters.values()):
            raise UnfitError("A split sets the mix itself, so tick no issue type, fault count or persona.")
        if given["like"]:
            return compose.generate_like(seed, given["like"]), f"{command} --like {given['like']}"
        counts = [int(count) for count in given["fault_counts"]]
        tasks = compose.generate(
            seed, given["count"], issues=given["issues"], fault_counts=counts, personas=given["personas"]
        )
        flags = (" ".join([flag, *values]) for flag, values in filters.items() if values)
        return tasks, " ".join([command, f"--count {given['count']}", *flags])


class UploadForm(NewSetForm):
    file = forms.FileField(help_text="A JSON list of tasks in tau2-bench’s format, such as generate_tasks writes.")

    def make(self, domain: Domain, given: dict[str, Any]) -> tuple[list[Task], str]:
        file = given["file"]
        try:
            return task_files.read_tasks(file.read(task_files.MAX_BYTES + 1)), f"The file {file.name}"
        except UnreadableError as error:
            raise forms.ValidationError({"file": str(error)}) from error


class PersonasForm(NewSetForm):
    split = forms.CharField(initial="base", help_text="base, train or test; in telecom also small, full.")
    personas = _any_of(
        lambda: [(name, name) for name in _personas()],
        help_text="Every task is played under each. None is the task with no persona; Easy and Hard are telecom’s.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # The tasks are public already.
        self.initial["is_private"] = False

    def make(self, domain: Domain, given: dict[str, Any]) -> tuple[list[Task], str]:
        split = given["split"]
        if split not in domain.splits:
            raise UnfitError(f"{domain.name} has no split {split}. It has: {', '.join(domain.splits)}.")
        chosen = {name: text for name, text in _personas().items() if name in given["personas"]}
        tasks = under_each((domain.tasks[key] for key in domain.splits[split]), chosen)
        return tasks, f"The {split} split, under each of: {', '.join(chosen)}"
