"""A score is shown under the model that earned it, and a name is public only while its run is."""

import json

import pytest

from leaderboard.models import Claim, LanguageModel, ModelAlias, Run
from leaderboard.services.claims import built_in, lifecycle
from leaderboard.services.runs import publishing
from tests.site.boards import rows
from tests.site.claiming import made, run_failing
from tests.site.sending import OFFICIAL, Person, as_file, run_bytes, work

pytestmark = pytest.mark.django_db
CHECKPOINTS = [f"/ckpt/run7/global_step_{step}/hf" for step in (200, 400, 600)]


@pytest.fixture
def staff():
    return Person("staff", is_staff=True)


def nameless(change=0):
    """A run as a 2024 file has it, with no word of its models."""
    return as_file(run_failing(change)["simulations"], "old.json")


def edit(person, submission, **fields):
    assert person.browser.post(f"/submissions/{submission.pk}/edit/", fields).status_code == 302
    work()
    submission.refresh_from_db()


def test_models_with_like_names_are_ranked_apart(client, store):
    names = ["Command R", "Command R+", "Command R Plus", "acme-2026-01-10", "acme-2026-09-30", *CHECKPOINTS]
    runs = [store(run_failing(number, model=f"openai/{name}")) for number, name in enumerate(names)]
    assert [row["model_label"] for row in rows("boards/ranking")] == names
    assert all(run.name in client.get(run.model.get_absolute_url()).text for run in runs)
    assert len(rows("models")) == len(names)


def test_same_model_follows_the_catalogue():
    same = ModelAlias.objects.same_model
    assert same("GPT-4.1", "azure/gpt-4.1-2025-04-14")
    assert not same("gpt-4o-2024-05-13", "gpt-4o-2024-11-20")
    assert not same("Quill 1", "quill-1-2026-01-10")
    ModelAlias.objects.create(key="quill-1-20260110", model=publishing.model_named("Quill 1"))
    assert same("Quill 1", "quill-1-2026-01-10")


@pytest.mark.parametrize("corrected", ["Command R", "Command R+"])
def test_a_corrected_name_shows_as_corrected(staff, corrected):
    submission = staff.submit(model_name="comMand r")
    staff.act(submission, "publish")
    staff.act(submission, "withdraw")
    edit(staff, submission, model_name=corrected)
    assert Run.objects.get().name == corrected
    staff.act(submission, "publish")
    assert [row["model_label"] for row in rows("boards/ranking")] == [corrected]
    assert [row["name"] for row in rows("models")] == [corrected]


def test_a_sender_does_not_respell_a_model_that_others_use_or_staff_named(store):
    first = store(run_failing(1, model="Quill 1"))
    assert store(run_failing(2, model="QUILL-1")).name == "Quill 1"
    LanguageModel.objects.update(name="Quill One", is_curated=True)
    publishing.publish(first)
    assert first.name == "Quill One"


def test_staff_correct_a_public_run_and_its_simulator(admin_client, store):
    run = store(run_failing(1, model="Quil 1"))
    fields = {"model_name": "Quill 1", "model": run.model_id, "simulator": "Sim 4.1"}
    assert admin_client.post(f"/admin/leaderboard/run/{run.pk}/change/", fields).status_code == 302
    [row] = rows("boards/ranking", simulator="sim-4-1")
    assert (row["model_label"], row["simulator"]) == ("Quill 1", "Sim 4.1")


def test_a_typed_simulator_keeps_its_spelling(staff):
    submission = staff.submit(nameless(), domain="airline", model_name="Quill 1", user_model="gpt-4.1")
    run = submission.runs.get()
    assert (run.simulator, run.simulator_name) == ("gpt-4-1", "gpt-4.1")
    assert "gpt-4-1" not in staff.page(submission)


@pytest.mark.parametrize("with_official", [False, True])
@pytest.mark.parametrize("form_is_sent_back", [False, True])
def test_what_was_filled_in_from_one_file_labels_no_other(staff, with_official, form_is_sent_back):
    submission = staff.submit(as_file(), *[as_file(OFFICIAL | {"results": {}}, "submission.json")] * with_official)
    first = "Scripted Official" if with_official else "scripted-agent"
    assert (submission.model_name, submission.user_model) == (first, "scripted-user")
    shown = {"model_name": first, "user_model": "scripted-user"} if form_is_sent_back else {}
    edit(staff, submission, file=[nameless(), as_file(run_bytes("other"))], domain="airline", **shown)
    labels = [(run.model_name, run.simulator) for run in submission.runs]
    assert labels == [(first, "scripted-user"), ("Unnamed model", ""), ("other", "scripted-user")]
    assert "needs a model name" in staff.act(submission, "publish").text


def test_a_grok_run_added_to_a_gpt_submission_is_not_gpt(staff, shared):
    def real(name):
        return as_file((shared / "results" / name).read_bytes(), name)

    submission = staff.submit(real("telecom-gpt-4o.json.gz"))
    form = staff.browser.get(f"/submissions/{submission.pk}/edit/").context["form"]
    edit(staff, submission, file=real("v1-retail-grok-4-1-fast.json.gz"), model_name=form["model_name"].value())
    assert [run.model_name for run in submission.runs] == ["gpt-4o", "Unnamed model"]


def test_a_duplicate_takes_no_name_away(staff):
    first = staff.submit(nameless(), domain="airline", model_name="Quill 1", user_model="sim", organisation="Lab")

    def labels():
        run = first.runs.get()
        return run.model_name, run.simulator, run.organisation

    empty = staff.submit(nameless(), domain="airline")
    assert labels() == ("Quill 1", "sim", "Lab")
    renamed = staff.submit(nameless(), domain="airline", model_name="Quill 2")
    assert labels() == ("Quill 2", "sim", "Lab")
    for duplicate in empty, renamed:
        staff.act(duplicate, "delete")
    assert labels() == ("Quill 1", "sim", "Lab")


@pytest.mark.parametrize("how", ["withdrawn", "made private", "deleted", "claim rejected", "claim deleted"])
def test_a_name_leaves_the_site_with_its_last_public_use(client, staff, how):
    if how.startswith("claim"):
        claim = made(model_name="Secret 7")
    else:
        submission = staff.submit(model_name="Secret 7", airline_pass_1="75" if how == "withdrawn" else "")
        staff.act(submission, "publish")
    own = ["/models/secret-7/", *(f"/api/v1/models/secret-7/{part}" for part in ("", "modes/", "fresh/"))]
    lists = ["/overview/", "/api/v1/models/"]
    assert {client.get(page).status_code for page in own} == {200}
    assert all("Secret 7" in client.get(page).text for page in lists)
    {
        "withdrawn": lambda: staff.act(submission, "withdraw"),
        "made private": lambda: publishing.unpublish(Run.objects.get()),
        "deleted": lambda: Run.objects.all().delete(),
        "claim rejected": lambda: lifecycle.decide(claim, Claim.State.REJECTED),
        "claim deleted": lambda: claim.delete(),
    }[how]()
    assert {client.get(page).status_code for page in own} == {404}
    assert not any("secret" in client.get(page).text.lower() for page in lists)


def test_real_names_are_joined_and_kept_apart(shared):
    """Each name of a model or simulator in the real results, the official board's files and the built-in claims."""
    built_in.load()
    lines = [line.split("\t") for line in (shared / "results" / "sources.tsv").read_text().splitlines()[1:]]
    names = {name for line in lines for name in line[5:7]} | set(Claim.objects.values_list("model_name", flat=True))
    for path in (shared / "published" / "submissions").iterdir():
        file = json.loads(path.read_bytes())
        names |= {file["model_name"], (file["methodology"].get("user_simulator") or "").partition(" (")[0]}
    by_model = {}
    for name in sorted(names - {""}):
        by_model.setdefault(publishing.model_named(name).pk, []).append(name)

    def letters(name):
        return "".join(filter(str.isalnum, name.lower().rpartition("/")[2]))

    # Besides these, a model's names agree letter for letter, and no two models' names do.
    joined = sorted(sorted({*map(letters, each)}) for each in by_model.values() if len({*map(letters, each)}) > 1)
    assert joined == [
        ["claude37sonnet", "claude37sonnetlatest"],
        ["claudesonnet45", "claudesonnet4520250929"],
        ["gemini30pro", "gemini3pro", "gemini3propreview"],
        ["gpt41", "gpt4120250414"],
        ["gpt41mini", "gpt41mini20250414"],
        ["gpt4o", "gpt4o20241120"],
        ["gpt55", "gpt5520260423"],
        ["gptrealtime2", "openaigptrealtime2"],
    ]
    spellings = [spelled for each in by_model.values() for spelled in {*map(letters, each)}]
    assert len(spellings) == len(set(spellings))
