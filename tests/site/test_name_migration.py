"""The upgrade that splits models which the first release merged. Rows are put as that release left them."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.admin.models import CHANGE, LogEntry

from harness.claims.statement import Statement
from leaderboard.models import Claim, LanguageModel, ModelAlias, Organisation, Run, Submission
from leaderboard.services.claims.imports import publish_statements
from leaderboard.services.runs.publishing import model_named
from tests.site.sending import Person, as_file, run_bytes

pytestmark = pytest.mark.django_db
migration = import_module("leaderboard.migrations.0006_split_merged_models")


def merged(shown, *names, aliases=(), **fields):
    keys = aliases or [migration.old_keys(names[0])[-1]]
    model = LanguageModel.objects.create(name=shown, slug=keys[0], **fields)
    ModelAlias.objects.bulk_create(ModelAlias(key=key, model=model) for key in keys)
    for name in names:
        Run.objects.create(model_name=name, model=model, is_public=True)
    return model


def upgraded():
    migration.split(apps, None)
    return [run.name for run in Run.objects.order_by("pk")]


def test_merged_runs_are_split_by_their_own_names():
    plus = merged("Command R+", "Command R+", "Command R", "cohere/command-r")
    merged("acme-2026-01-10", "acme-2026-01-10", "acme-2026-09-30")
    merged("hf", "openai//ckpt/step_200/hf", "openai//ckpt/step_400/hf")
    openai = Organisation.objects.create(name="OpenAI")
    merged("GPT-4.1", "gpt-4.1-2026-02-02", "azure/gpt-4.1-2025-04-14", organisation=openai)
    assert upgraded() == [
        *("Command R+", "Command R", "Command R", "acme-2026-01-10", "acme-2026-09-30"),
        *("/ckpt/step_200/hf", "/ckpt/step_400/hf", "gpt-4.1-2026-02-02", "GPT-4.1"),
    ]
    assert model_named("command r+") == plus
    assert all(model_named(run.model_name) == run.model for run in Run.objects.all())
    assert LanguageModel.objects.count() == 8


def test_what_staff_decided_stays(admin_user):
    aliases = ["quill-1", "q1-7b", "quill-20260110"]
    model = merged("Quill One", "quill-1", "ollama/q1:7b", "quill-2026-01-10", "chosen by hand", aliases=aliases)
    LogEntry.objects.log_actions(admin_user.pk, [model], CHANGE)
    assert upgraded() == ["Quill One"] * 4
    assert model_named("Q1:7b").name == "Quill One"


def test_simulators_are_split_too():
    for name in "sim-2026-01-10", "sim-2026-09-30", "gpt-4.1-2025-04-14":
        Run.objects.create(simulator=migration.old_keys(name)[-1], settings={"user_llm": name})
    Run.objects.create(simulator="Set by staff", settings={"user_llm": "sim"})
    typed = Submission.objects.create(owner=Person("owner").user, user_model="gpt-4.1")
    typed.uploads.create(size=1).runs.add(Run.objects.create(simulator="gpt-4-1"))
    merged("GPT-4.1", aliases=["gpt-4-1"], organisation=Organisation.objects.create(name="OpenAI"))
    Run.objects.create(simulator="gpt-4-1")
    upgraded()
    runs = Run.objects.order_by("pk")
    assert [run.simulator_name for run in runs] == [
        *("sim-2026-01-10", "sim-2026-09-30", "gpt-4.1", "Set by staff", "gpt-4.1", "GPT-4.1")
    ]
    assert len({run.simulator for run in runs}) == 4


@pytest.mark.parametrize(("added_after", "name"), [(60, "other"), (0, "scripted-agent")])
def test_a_name_copied_onto_a_later_file_is_taken_back(added_after, name):
    staff = Person("staff", is_staff=True)
    submission = staff.submit(as_file(), as_file(run_bytes("other")), model_name="scripted-agent")
    staff.act(submission, "publish")
    first, later = submission.uploads.all()
    later.created = first.created + timedelta(seconds=added_after)
    later.save()
    assert upgraded() == ["scripted-agent", name]


def test_an_imported_claim_is_still_found_by_its_file():
    stated = Statement(
        model_name="Quill + Mentor", domain="airline", figures={"1": "50"}, measured_by="vendor", source=""
    )
    publish_statements([stated])
    Claim.objects.update(identity=migration.identity(Claim.objects.get(), ["quill-mentor"]))
    upgraded()
    assert publish_statements([stated]) == 0
