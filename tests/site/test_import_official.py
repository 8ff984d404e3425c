"""`import_official`, against a folder and a server with the official layout."""

import gzip
import json
import shutil
import sys
from io import StringIO
from typing import NamedTuple

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from harness.claims.locations import OFFICIAL
from leaderboard.models import Attachment, Claim, OfficialImport, Run
from leaderboard.models.claims import LoadedContent
from leaderboard.services.claims import built_in, official_import, official_job
from leaderboard.services.jobs import leases
from leaderboard.services.runs.publishing import unpublish
from tests import scripted, spoken
from tests.site.claiming import seen
from tests.site.official_board import add_entry, list_entries, put, served

pytestmark = pytest.mark.django_db


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def import_official(source, *flags):
    out, err = StringIO(), StringIO()
    try:
        call_command("import_official", str(source), *flags, stdout=out, stderr=err)
    except CommandError as error:
        return Outcome(error.returncode, out.getvalue(), f"{err.getvalue()}{error}")
    return Outcome(0, out.getvalue(), err.getvalue())


def airline(passes):
    return scripted.whole_run("airline", "base", fails=lambda index, trial: index >= passes)


def verdicts(client):
    return {each.model_name: seen(client, each)["verdict"] for each in Claim.objects.filter(organisation="Quill Labs")}


@pytest.fixture
def board(tmp_path, settings):
    settings.TAUBOARD_HOME = tmp_path / "home"
    settings.TAUBOARD_HOME.mkdir()
    return tmp_path / "board"


@pytest.fixture
def server(board):
    with served(board) as server:
        yield server


@pytest.mark.parametrize("over_http", [True, False])
def test_each_claim_is_decided_once_and_bad_entries_stop_nothing(client, board, server, over_http):
    put(board / "broken" / "submission.json", ["no submission"])
    list_entries(board, "absent", "broken", None)
    add_entry(board, "lost", "Quill 0", {"airline": 1}, {"airline": ("gone.json", None)})
    add_entry(board, "junk", "Quill 00", {"airline": 2}, {"airline": ("junk.json", {"a": 1})})
    add_entry(board, "a", "Quill 1", {"airline": 60}, {"airline": ("a b+#.json", airline(30))}, reasoning_effort="low")
    add_entry(board, "b", "Quill 2", {"airline": 90}, {"airline": ("results.json", airline(20))})
    add_entry(board, "c", "Quill 3", {"airline": 70})
    misstated = {"methodology": {"user_simulator": "another"}}
    add_entry(board, "d", "Quill 4", {"airline": 90}, {"airline": ("d.json", airline(10))}, **misstated)
    add_entry(board, "e", "Quill 5", {"airline": 50}, {"airline": ("e.json", airline(25))}, submission_type="custom")
    source = server.address if over_http else board
    expected = dict.fromkeys(["Quill 0", "Quill 00", "Quill 3"], "unverified")
    expected |= {"Quill 1": "confirmed", "Quill 2": "contradicted", "Quill 4": "contradicted", "Quill 5": "confirmed"}

    code, out, err = import_official(source)
    assert (code, err.count("refused."), verdicts(client)) == (2, 5, expected)
    assert out.index("To fetch: 5 runs") < out.index("Run ")
    assert "Imported 4 runs and 7 new claims. Claims: 2 confirmed, 2 contradicted, 3 unverified." in out
    ranked = {(run.name, run.reasoning_effort) for run in Run.objects.all() if run.ranks}
    assert ranked == {("Quill 1", "low"), ("Quill 2", ""), ("Quill 4", "")}
    link = f"{server.address + '/' if over_http else OFFICIAL}a/trajectories/a%20b%2B%23.json"
    assert seen(client, Claim.objects.get(model_name="Quill 1"))["transcripts_url"] == link
    assert "/lost/trajectories/gone.json" in client.get(Claim.objects.get(model_name="Quill 0").get_absolute_url()).text

    server.downloads()
    assert "Skipping 4 runs" in import_official(source).out
    assert server.downloads() == [("junk.json", None)] * over_http
    assert (Run.objects.count(), verdicts(client)) == (4, expected)
    assert [each.name for each in (board.parent / "home" / official_import.DOWNLOADS).iterdir()] == ["lock"]


def test_a_later_import_follows_the_board_and_leaves_what_staff_did(client, board, server):
    add_entry(board, "a", "Quill 1", {"airline": 60}, {"airline": ("a.json", airline(20))})
    import_official(server.address)
    put(board / "a/trajectories/a.json", airline(30))
    import_official(server.address)
    assert verdicts(client) == {"Quill 1": "confirmed"}

    server.downloads()
    add_entry(board, "a", "Quill 1", {"airline": 62}, {"airline": ("a.json", None)})
    import_official(server.address)
    assert (server.downloads(), verdicts(client)) == ([], {"Quill 1": "contradicted"})

    Attachment.objects.all().delete()
    unpublish(run := Run.objects.first())
    add_entry(board, "copy", "Quill 2", {"airline": 60}, {"airline": ("a.json", airline(30))})
    import_official(board)
    run.refresh_from_db()
    assert (run.is_public, run.model_name) == (False, "Quill 1")
    assert not Attachment.objects.filter(claim__model_name="Quill 1")
    assert set(verdicts(client).values()) == {"unverified"}


@pytest.mark.parametrize("changes", [False, True])
def test_a_broken_download_goes_on_where_it_stopped_unless_the_file_has_changed(client, board, server, changes):
    add_entry(board, "a", "Quill 1", {"airline": 60}, {"airline": ("a.json", airline(30))})
    server.cuts["a.json"] = 1000
    assert "closed before its end" in import_official(server.address).err
    assert [part for _, part in server.downloads()] == [None, "bytes=1000-", "bytes=2000-"]
    server.cuts.clear()
    if changes:
        put(board / "a/trajectories/a.json", airline(5))
    assert import_official(server.address).code == 0
    assert server.downloads() == [("a.json", None if changes else "bytes=3000-")]
    assert verdicts(client) == {"Quill 1": "contradicted" if changes else "confirmed"}


def test_a_voice_folder_is_fetched_by_its_index_and_resumed_by_trial(client, board, server):
    run = spoken.as_voice(airline(30))
    add_entry(board, "v", "Quill Voice", {"airline": 90}, {"airline": ("regular_1.5", run)}, modality="voice")
    last = board / "v/trajectories/regular_1.5/simulations/trial-49.json"
    last.rename(board / "aside")
    code, out, err = import_official(server.address)
    assert (code, Run.objects.count()) == (2, 0)
    assert "1 run, about " in out
    assert "trial-49.json cannot be had (HTTP 403" in err
    (board / "aside").rename(last)
    server.downloads()
    assert import_official(server.address).code == 0
    assert [name for name, _ in server.downloads()] == ["results.json", "trial-49.json"]
    stored = Run.objects.get()
    assert (stored.mode, stored.trial_count, verdicts(client)) == ("voice", 50, {"Quill Voice": "contradicted"})
    assert "already stored" in import_official(board).out


def test_filters_and_a_dry_run(board, server):
    add_entry(board, "a", "Quill 1", {"airline": 60, "retail": 5}, {"airline": ("a.json", airline(30))})
    add_entry(board, "v", "Plume", {"airline": 60}, modality="voice")
    size = f"{(board / 'a/trajectories/a.json').stat().st_size / 1000:.1f} kB"
    for flags, said in {
        "": f"2 submissions, 3 claims. To fetch: 1 run, {size}.",
        "--model=QUILL": "1 submission, 2 claims. To fetch: 1 run",
        "--domain=retail": "1 submission, 1 claim. To fetch: 0 runs",
        "--modality=voice": "1 submission, 1 claim. To fetch: 0 runs",
        "--claims-only": "2 submissions, 3 claims. To fetch: 0 runs",
        "--max-size=0.01": "Leaving out 1 run",
    }.items():
        assert said in import_official(server.address, "--dry-run", *flags.split()).out
    assert (server.downloads(), Claim.objects.count()) == ([], 0)
    assert "No entry" in import_official(board, "--model=other").err
    assert "manifest.json cannot be had" in import_official(board / "a").err
    assert "no password or query" in import_official(f"{server.address}?key=1").err
    with official_import.download_folder():
        assert "Another import" in import_official(board).err


@pytest.mark.parametrize("over_http", [True, False])
def test_no_name_leads_out_of_the_board(board, server, over_http):
    outside = board.parent / "outside"
    add_entry(board.parent, "outside", "Outside", {"airline": 60}, {"airline": ("run.json", airline(30))})
    run = outside / "trajectories/run.json"
    list_entries(board, "../outside", str(outside), "..", "", "..\\outside", "a\0")
    names = ["../../../outside/trajectories/run.json", str(run), f"http://127.0.0.1:{server.server_port}/outside"]
    for number, name in enumerate([*names, "%2e%2e/run.json", "moved.json"]):
        add_entry(board, f"e{number}", f"Quill {number}", {"airline": 60}, {"airline": (name, None)})
    server.redirects["moved.json"] = "/outside/trajectories/run.json"
    (board / "e4/trajectories").mkdir()
    (board / "e4/trajectories/moved.json").symlink_to(run)
    add_entry(board, "v", "Quill Voice", {"airline": 60}, {"airline": ("run", None)}, modality="voice")
    put(board / "v/trajectories/run/results.json", {"simulation_index": [{"id": "../../../../../outside/submission"}]})

    code, _, err = import_official(server.address if over_http else board)
    assert (code, err.count("refused."), Run.objects.count()) == (2, 12, 0)
    assert all(path.startswith("/board/") and ".." not in path for _, path, _ in server.requests)
    assert not Claim.objects.filter(model_name="Outside")
    assert not Claim.objects.filter(transcripts_url__contains="outside")


def test_a_domain_that_is_not_installed_is_kept_unchecked(client, board):
    run = scripted.whole_run()
    run["info"]["environment_info"]["domain_name"] = "vault"
    add_entry(board, "a", "Quill 1", {"vault": 100}, {"vault": ("vault.json", run)})
    code, out, _ = import_official(board)
    assert (code, Attachment.objects.get().run.status, verdicts(client)) == (0, "unchecked", {"Quill 1": "unverified"})
    assert "reverify --unchecked" in out


def test_the_real_submissions_list_their_transcripts_and_double_no_built_in_claim(client, shared, board, server):
    files = {file.stem: file for file in (shared / "published/submissions").glob("*.json")}
    expected = set()
    for name, file in files.items():
        put(board / name / "submission.json", content := json.loads(file.read_text()))
        inside = "/results.json" if content.get("modality") == "voice" else ""
        expected |= {f"{name}/trajectories/{each}{inside}" for each in (content.get("trajectory_files") or {}).values()}
    list_entries(board, *files)
    built_in.load()
    # As on a site whose claims were loaded before they had links.
    Claim.objects.update(transcripts_url="")
    LoadedContent.objects.exclude(name="claims").delete()
    built_in.load()
    built = set(Claim.objects.exclude(transcripts_url="").values_list("transcripts_url", flat=True))
    assert len(built) == 24
    assert built < {OFFICIAL + each for each in expected}

    assert "0 runs and 124 new claims" in import_official(server.address).out
    asked = {path.removeprefix("/board/") for _, path, _ in server.requests if "/trajectories/" in path}
    links = Claim.objects.exclude(transcripts_url="").values_list("transcripts_url", flat=True)
    assert asked == expected == {link.removeprefix(OFFICIAL).removeprefix(f"{server.address}/") for link in links}
    assert "64 submissions" in import_official(shared / "published", "--claims-only").out


def test_real_files_are_checked_over_http(client, shared, board, server):
    real = json.loads(gzip.decompress((shared / "results/airline-gpt-4o.json.gz").read_bytes()))
    passes = [each["reward_info"]["reward"] for each in real["simulations"]]
    add_entry(board, "a", "GPT-4o", {"airline": 100 * sum(passes) / len(passes)}, {"airline": ("a.json", None)})
    (board / "a/trajectories").mkdir()
    shutil.copy(shared / "results/airline-gpt-4o.json.gz", board / "a/trajectories/a.json")
    assert (import_official(server.address).code, verdicts(client)) == (0, {"GPT-4o": "confirmed"})


@pytest.fixture
def press(admin_client, settings, server, monkeypatch, django_capture_on_commit_callbacks):
    """Presses a button of the import's page, lets a worker take so many of its messages, and gives the page."""
    settings.TAUBOARD_OFFICIAL_URL, messages = server.address, []
    monkeypatch.setattr(official_job, "send", lambda task, pk, queue: messages.append(pk))
    # A pool's threads cannot see the test's transaction.
    monkeypatch.setattr(official_job, "SECONDS_BETWEEN_REPORTS", float("inf"))

    def press(action, steps=100):
        with django_capture_on_commit_callbacks(execute=True):
            if action:
                assert admin_client.post("/claims/official/", {"action": action}).status_code == 302
        for _ in range(steps):
            if messages:
                official_job.advance(messages.pop())
        return " ".join(admin_client.get("/claims/official/").text.split())

    return press


def test_staff_see_the_size_and_then_a_worker_imports_entry_by_entry(client, board, server, press):
    assert "manifest.json cannot be had" in press("measure")
    add_entry(board, "one", "Quill 1", {"airline": 60}, {"airline": ("one.json", airline(30))})
    add_entry(board, "lost", "Quill 0", {"airline": 60}, {"airline": ("lost.json", None)})
    add_entry(board, "two", "Quill 2", {"airline": 90}, {"airline": ("two.json", airline(20))})
    add_entry(board, "spoken", "Quill V", {"airline": 10}, modality="voice")
    assert "Failed" in press("all")
    assert "Finding the size" in press("measure", steps=0)
    size = sum(file.stat().st_size for file in board.glob("*/trajectories/*"))
    assert f"{size / 1024:.1f} KB" in press("measure")
    assert (server.downloads(), verdicts(client)) == ([], {})

    assert "1 of 3 entries done" in press("text", steps=1)
    assert "Stopped" in press("stop")
    assert verdicts(client) == {"Quill 1": "confirmed"}
    press("measure")
    page = press("text")
    assert ("3 of 3 entries gave 1 run." in page, "lost.json cannot be had" in page) == (True, True)
    assert verdicts(client) == {"Quill 0": "unverified", "Quill 1": "confirmed", "Quill 2": "contradicted"}
    assert server.downloads() == [("one.json", None), ("two.json", None)]


def killed_at(monkeypatch, press, module, name):
    """A worker takes the next message, and dies in this function: it tidies nothing up, and its lease lapses."""
    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(leases.Lease, "release", leases.Lease.abandon)
        patch.setattr(module, name, lambda *_, **__: sys.exit())
        press(None, steps=1)
    official_job.sweep()
    assert OfficialImport.objects.get().lease, "Its lease has yet to lapse."
    OfficialImport.objects.update(lease_until=timezone.now())
    official_job.sweep()


@pytest.mark.parametrize(("deaths", "verdict"), [(1, "confirmed"), (official_job.MAX_ATTEMPTS, "unverified")])
def test_an_import_goes_on_after_its_worker_is_killed(client, board, server, press, monkeypatch, deaths, verdict):
    add_entry(board, "one", "Quill 1", {"airline": 60}, {"airline": ("one.json", airline(30))})
    add_entry(board, "two", "Quill 2", {"airline": 90}, {"airline": ("two.json", airline(20))})
    press("measure")
    press("text", steps=0)
    for _ in range(deaths):
        killed_at(monkeypatch, press, official_import, "import_run")
    page = press(None)
    assert ("2 of 2 entries gave" in page, "cut off 3 times" in page) == (True, deaths > 1)
    assert verdicts(client) == {"Quill 1": verdict, "Quill 2": "contradicted"}


def test_sizing_that_kills_each_worker_is_given_up(board, press, monkeypatch):
    press("measure", steps=0)
    for _ in range(official_job.MAX_ATTEMPTS):
        killed_at(monkeypatch, press, official_job, "plan")
    assert "Finding its size was cut off 3 times" in press(None)
