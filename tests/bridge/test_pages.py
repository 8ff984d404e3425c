"""A bridged run on a site, with the installation and without it."""

from io import StringIO

import pytest
from django.core.management import call_command

from domains import registry
from domains.bridge import VARIABLE
from leaderboard import queues
from leaderboard.models import Run
from leaderboard.queries.boards.listing import BoardKey
from leaderboard.services.boards import baselines
from leaderboard.services.runs.publishing import publish
from tests import scripted


@pytest.fixture
def run_of_mock(tau2):
    domain = registry.get("mock")
    right, wrong = domain.tasks["create_task_1"], domain.tasks["update_task_1"]
    mistake = [("assistant", "update_task_status", {"task_id": "task_1", "status": "archived"})]
    played = [scripted.simulation(domain, right), scripted.simulation(domain, wrong, mistake, reward=0.0)]
    return scripted.results(domain, played)


def reverify(*flags):
    said = StringIO()
    call_command("reverify", *flags, stdout=said, stderr=said)
    return said.getvalue()


def test_a_run_waits_unchecked_is_picked_up_and_keeps_its_diffs_without_the_installation(
    run_of_mock, forked_python, store, client, monkeypatch
):
    monkeypatch.delenv(VARIABLE)
    run = store(run_of_mock)
    page = client.get(run.get_absolute_url()).text
    assert run.status == "unchecked"
    assert VARIABLE in page
    assert "Claimed pass^1" in page
    assert "50.0%" in page

    monkeypatch.setenv(VARIABLE, forked_python)
    assert "status: unchecked → nonstandard" in reverify("--unchecked")

    monkeypatch.delenv(VARIABLE)
    assert "left as it was" in reverify()
    run.refresh_from_db()
    failed = run.trials.get(reward=0)
    assert (run.status, run.score(1), failed.cause) == ("nonstandard", 0.5, "wrong_argument")
    assert "<del>pending</del> → <ins>archived</ins>" in client.get(failed.get_absolute_url()).text
    assert "<ins>completed</ins>" in client.get(failed.task.get_absolute_url()).text
    assert client.get(BoardKey.of(run)._replace(split="base").page).status_code == 200


def test_a_board_gets_its_baselines_once_a_run_on_it_is_public(
    run_of_mock, store, monkeypatch, django_capture_on_commit_callbacks
):
    monkeypatch.setattr(registry, "names", lambda bridged: [])
    monkeypatch.setattr(queues, "send", lambda task, queue: baselines.load())
    run = store(run_of_mock, public=False)
    baselines.load()
    assert Run.objects.count() == 1
    with django_capture_on_commit_callbacks(execute=True):
        publish(run)
    floor, ceiling = Run.objects.filter(origin="baseline", is_public=True, split="base").order_by("pk")
    assert {(each.domain, each.edition) for each in Run.objects.all()} == {("mock", run.edition)}
    assert floor.score(1) < 0.5 < ceiling.score(1)
