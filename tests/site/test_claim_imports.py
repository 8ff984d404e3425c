"""The built-in claims, `import_claims`, and aliases."""

import json
import tomllib
from io import StringIO

import msgspec
import pytest
from django.core.management import CommandError

from harness.claims import official
from leaderboard.management.commands.import_claims import Command
from leaderboard.models import Claim, LanguageModel, ModelAlias
from leaderboard.services.claims import built_in
from leaderboard.services.runs.publishing import model_named
from tests.site.claiming import made, run_failing, seen
from tests.site.sending import OFFICIAL

pytestmark = pytest.mark.django_db


def import_claims(*paths):
    output = StringIO()
    Command(stdout=output, stderr=output).handle(paths=paths)
    return output.getvalue().splitlines()[-1]


def listed(client, query=""):
    return client.get(f"/api/v1/claims/?format=json&{query}").json()["results"]


def test_a_first_start_shows_what_vendors_quote_beside_what_sierra_measured(client):
    built_in.load()
    assert len(listed(client, "measured_by=vendor")) == 14
    gaps = client.get("/api/v1/claims/gaps/").json()["results"]
    assert [(each["model"], each["claimed"], each["measured"]["score"], each["verdict"]) for each in gaps[:2]] == [
        ("GPT-5.2", 0.987, 0.8969, "unverified"),
        ("Claude Opus 4.5", 0.982, 0.9232, "unverified"),
    ]
    assert "Sierra measured <b>92.3%</b>" in client.get("/claims/").text
    assert "98.7" in client.get("/?domain=telecom").text
    assert "92.3" in client.get("/models/claude-opus-4-5/").text
    # The paper and the repository do differ on this one model.
    assert {each["model"] for each in listed(client, "checks=true")} == {"GPT-4o"}


def test_built_in_claims_that_staff_delete_stay_deleted():
    built_in.load()
    Claim.objects.all().delete()
    built_in.load()
    assert not Claim.objects.exists()


def test_a_models_names_are_one_model_and_listed_snapshots_are_two():
    earlier = model_named("anthropic/claude-opus-4.5")
    built_in.load()
    for name in ("Claude Opus 4.5", "claude-opus-4-5-20251101", "anthropic/claude-opus-4.5"):
        model = model_named(name)
        assert (model.pk, model.name, model.organisation.name) == (earlier.pk, "Claude Opus 4.5", "Anthropic")
    assert model_named("claude-3-5-sonnet-20241022").name == "Claude 3.5 Sonnet (October 2024)"
    assert model_named("us.anthropic.claude-3-5-sonnet-20240620-v1:0").name == "Claude 3.5 Sonnet (June 2024)"


def test_two_snapshots_are_not_at_odds_and_two_accounts_of_one_are(client):
    claim = made(model_name="quill-1-20250101")
    made(model_name="quill-1-20250601", figures={"1": "90"}, source="A later post")
    assert seen(client, claim)["checks"] == []
    other = made(model_name="quill-1-2025-01-01", figures={"1": "90"}, source="A talk")
    assert [(each["code"], each["other"]) for each in seen(client, claim)["checks"]] == [("at_odds", other.pk)]


def test_all_official_submissions_import_twice_without_doubling(client, shared):
    folder = shared / "published" / "submissions"
    built_in.load()
    assert import_claims(folder) == "Imported 65 submissions: 151 claims, 124 new."
    assert import_claims(*folder.iterdir()) == "Imported 65 submissions: 151 claims, 0 new."
    found = {(each["model"], each["domain"], check["code"]) for each in listed(client) for check in each["checks"]}
    assert found >= {
        ("Claude 3.7 Sonnet", "airline", "unattainable"),
        ("Claude 3.7 Sonnet", "airline", "at_odds"),
        ("Qwen3-Max-Thinking-Preview", "telecom", "identical"),
        ("GPT-5", "telecom", "identical"),
        ("Qwen3-Max", "telecom", "impossible"),
    }
    assert not {model for model, _, _ in found} & {"GPT-5.2", "Claude Opus 4.5", "Gemini 3 Pro"}
    for claim in Claim.objects.all()[::7]:
        assert client.get(claim.get_absolute_url()).status_code == 200


def test_the_official_manifest_is_followed(shared, tmp_path):
    assert import_claims(shared / "published").startswith("Imported 64 submissions")
    Claim.objects.all().delete()
    for name in "listed", "A_EXAMPLE_new-model", "A_EXAMPLE_voice-model":
        (tmp_path / "public" / name).mkdir(parents=True)
        (tmp_path / "public" / name / "submission.json").write_text(json.dumps(OFFICIAL | {"model_name": name}))
    (tmp_path / "public" / "manifest.json").write_text(
        json.dumps({"submissions": [], "legacy_submissions": ["listed"]})
    )
    (tmp_path / "manifest.json").write_text(json.dumps({"name": "A web page"}))
    import_claims(tmp_path)
    assert Claim.objects.get().model_name == "listed"
    (tmp_path / "public" / "manifest.json").write_text("{")
    with pytest.raises(CommandError):
        import_claims(tmp_path / "public")
    assert Claim.objects.count() == 1


def test_the_built_in_file_says_of_sierras_runs_what_their_submissions_do(shared):
    def facts(statement):
        return msgspec.structs.replace(statement, notes="", organisation="")

    files = (shared / "published" / "submissions").iterdir()
    theirs = [facts(each) for file in files for each in official.read(file.read_bytes()).linked(file.stem)]
    ours = built_in.statements(tomllib.loads(built_in.FILE.read_text())["sources"])
    ours = [facts(each) for each in ours if each.source.startswith("Official")]
    assert len(ours) == 27
    assert all(each in theirs for each in ours)


def test_a_bad_file_is_refused_and_the_rest_are_imported(tmp_path):
    for name, content in (("a", {"model_name": 3}), ("b", OFFICIAL | {"model_name": "Nul\0" + "x" * 300})):
        (tmp_path / name).mkdir()
        (tmp_path / name / "submission.json").write_text(json.dumps(content))
        (tmp_path / name / "trajectories.json").write_text("{}")
    with pytest.raises(CommandError, match="2 files could not be imported"):
        import_claims(tmp_path, tmp_path / "absent.json")
    assert Claim.objects.get().figures == {"1": "75"}


def test_runs_and_claims_follow_the_aliases_that_staff_edit(client, admin_client, store):
    claim, run = made(), store(run_failing(10, model="openai/q1-chat"))
    assert seen(client, claim)["measured"] is None

    def give_aliases(names):
        fields = {"name": "Quill 1", "slug": "quill-1", "organisation": claim.model.organisation_id, "names": names}
        assert (
            admin_client.post(f"/admin/leaderboard/languagemodel/{claim.model_id}/change/", fields).status_code == 302
        )

    give_aliases("Quill 1\nQ1 Chat")
    assert seen(client, claim)["measured"]["page"] == run.get_absolute_url()
    assert LanguageModel.objects.count() == 1
    give_aliases("Quill 1")
    assert seen(client, claim)["measured"] is None

    alias = ModelAlias.objects.get(key="q1-chat")
    admin_client.post(f"/admin/leaderboard/modelalias/{alias.pk}/change/", {"key": "Q1 chat", "model": claim.model_id})
    assert seen(client, claim)["gap"] == -0.25
