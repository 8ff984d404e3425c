from contextlib import nullcontext

import pytest
from msgspec.structs import replace

from harness.audit import voice_conditions
from harness.audit.fingerprints import TextPrint
from harness.live.specs import SpecError
from harness.results import formats
from leaderboard.models import Claim, Run
from leaderboard.queries.jobs import rerun_targets
from leaderboard.services.runs.imports import Labels, import_sources
from leaderboard.services.runs.storing import audit_run, create_run
from leaderboard.services.runs.upgrading import audit_outdated_runs
from tests import scripted, spoken


@pytest.fixture(autouse=True)
def _guidelines(monkeypatch):
    monkeypatch.setattr(voice_conditions, "GUIDELINES", TextPrint.of("Speak."))


def voice_run(complexity="regular", split="test", **names):
    return spoken.as_voice(scripted.whole_run("airline", split, **names), complexity)


def test_voice_runs_have_boards_of_their_own_by_complexity(client, store):
    regular, control = store(voice_run(model="scripted-a")), store(voice_run("control", model="scripted-b"))
    store(scripted.whole_run(model="scripted-c"))
    boards = client.get("/api/v1/boards/").json()["results"]
    assert sorted((each["mode"], each["variant"], each["ranked"]) for each in boards) == [
        ("default", "", 1),
        ("voice", "control", 1),
        ("voice", "regular", 1),
    ]
    for query, run, other in (("", regular, control), ("&variant=control", control, regular)):
        html = client.get(f"/?domain=airline&mode=voice{query}").text
        assert f"{run.get_absolute_url()}#interaction" in html
        assert f"{other.get_absolute_url()}#interaction" not in html
    assert "Time to respond" in client.get(regular.get_absolute_url()).text
    assert client.get(f"/api/v1/runs/{regular.pk}/").json()["interaction_metrics"]["response_rate"] == 1
    assert client.get(f"/compare/?a={regular.pk}&b={control.pk}").status_code == 200
    with pytest.raises(SpecError, match="voice run cannot be rerun"):
        rerun_targets.target_of(regular, "2025")


def test_an_official_voice_claim_is_confirmed_and_stands_beside_its_board(client, db, tmp_path):
    scripted.write(tmp_path / "run.json", voice_run(split="base", user_model="gpt-4.1-2025-04-14"))
    submission = {"model_name": "scripted-talker", "submission_type": "standard", "modality": "voice"}
    submission |= {"results": {"airline": {"pass_1": 100}}, "methodology": {"user_simulator": "v1.0"}}
    scripted.write(tmp_path / "submission.json", submission)
    outcomes = list(import_sources([str(tmp_path)], Labels(), lambda *_: nullcontext(lambda: None)))
    assert [each.verdict for each in outcomes if hasattr(each, "verdict")] == ["confirmed"]
    claim = Claim.objects.get()
    assert client.get(f"/api/v1/claims/{claim.pk}/").json()["verdict"] == "confirmed"
    queries = ("mode=voice", "mode=voice&variant=control", "mode=default")
    shown = [claim.get_absolute_url() in client.get(f"/?domain=airline&edition=2025&{each}").text for each in queries]
    assert shown == [True, False, False]


@pytest.mark.parametrize("has_ticks", [True, False])
def test_a_run_that_was_stored_unchecked_is_checked_if_it_kept_its_ticks(client, db, tmp_path, has_ticks):
    path = scripted.write(tmp_path / "run.json", voice_run())
    [results] = formats.read(path, keep=has_ticks)
    results.settings.speech = None
    results.trials = [
        replace(trial, voice=None, messages=[replace(each, spoken=None) for each in trial.messages])
        for trial in results.trials
    ]
    run, _ = create_run(Run(origin=Run.Origin.IMPORT, is_public=True), audit_run(results))
    Run.objects.update(audit_version=0, identity="import:as it was then")
    audit_outdated_runs()
    run.refresh_from_db()
    assert run.status == ("verified" if has_ticks else "unchecked")
    assert ("send the original file again" in client.get(run.get_absolute_url()).text) != has_ticks
    assert client.get(run.trials.first().get_absolute_url()).status_code == 200
    again, is_new = create_run(Run(origin=Run.Origin.IMPORT), audit_run(next(formats.read(path, keep=True))))
    assert (again.pk, is_new, again.status) == (run.pk, False, "verified")


def test_a_real_trial_shows_its_times_and_what_was_misheard(client, store, shared):
    trial = store(shared / "results/voice/retail-task-85.json.gz").trials.get()
    html = client.get(trial.get_absolute_url()).text
    assert all(words in html for words in ("Voice call", "0:05.2", "probably misheard"))
    speech = client.get(f"/api/v1/trials/{trial.pk}/").json()["speech"]
    assert (speech[1]["start"], speech[1]["end"]) == pytest.approx((5.2, 8.0))
