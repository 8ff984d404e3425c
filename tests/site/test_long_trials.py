import json
import tracemalloc

import pytest

import tauboard
from domains import environment, registry
from domains.changes import changes_of
from tests import scripted
from tests.harness.auditing import verify

REFUEL = ("assistant", "refuel_data", {"customer_id": "C1001", "line_id": "L1002", "gb_amount": 1.0})
BILLS = ("assistant", "get_bills_for_customer", {"customer_id": "C1001"})


def run_of(calls):
    domain = registry.get("telecom")
    task = domain.tasks[domain.splits["base"][0]]
    return scripted.results(domain, [scripted.simulation(domain, task, calls, reward=0.0)])


def test_memory_grows_with_the_number_of_writes_and_no_faster():
    def peak(writes):
        run = run_of([REFUEL] * writes)
        tracemalloc.start()
        assert verify(run).status == "nonstandard"
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(300) < 2.5 * peak(150)


def test_a_long_record_keeps_each_of_its_versions():
    world = environment.Environment(registry.get("telecom"))
    outcomes = [world.call(*REFUEL) for _ in range(80)]
    bills = [next(edit for edit in outcome.edits if edit.table == "bills") for outcome in outcomes]
    first = len(bills[0].after["line_items"])
    assert [len(edit.after["line_items"]) for edit in bills] == list(range(first, first + 80))
    assert [change.path[2:] for change in changes_of(bills[-1:])] == [("total_due",), ("line_items", first + 78)]


@pytest.mark.parametrize("calls", [[REFUEL] * 200, [REFUEL] * 50 + [BILLS] * 200], ids=["writes", "reads"])
def test_a_trial_past_the_limit_on_work_is_refused(calls, monkeypatch):
    run = run_of(calls)
    monkeypatch.setattr(environment, "MAX_WORK_BYTES", 1024**2)
    assert "too long to replay: its calls rewrite and return more than the limit of 1 MiB" in verify(run).reason


def test_live_play_that_reaches_the_limit_fails_that_trial_alone(monkeypatch, tmp_path):
    monkeypatch.setattr(environment, "MAX_WORK_BYTES", 1024**2)

    def agent(episode):
        while not episode.done:
            episode.step({"tool_calls": [{"function": {"name": REFUEL[1], "arguments": json.dumps(REFUEL[2])}}] * 30})

    task, saved = tauboard.tasks("telecom")[0].id, tmp_path / "run.json"
    run = tauboard.run("telecom", agent=agent, user=lambda *_: "Hello.", task_ids=[task], save_to=saved)
    [trial] = json.loads(saved.read_text())["simulations"]
    assert (run.pass_k, trial["termination_reason"]) == ({1: 0.0}, "agent_error")
    assert "more than the limit of 1 MiB" in trial["info"]["error"]
    assert verify(saved).status == "nonstandard"


def test_a_task_whose_set_up_is_past_the_limit_is_not_replayed(monkeypatch):
    run = run_of([])
    action = {"env_type": "assistant", "func_name": REFUEL[1], "arguments": REFUEL[2]}
    run["tasks"][0]["initial_state"]["initialization_actions"] += [action] * 200
    monkeypatch.setattr(environment, "MAX_WORK_BYTES", 1024**2)
    assert verify(run).status == "unchecked"


def test_the_page_and_the_json_of_500_writes_are_small(client, store, monkeypatch):
    trial = store(run_of([REFUEL] * 500)).trials.get()
    page, answer = client.get(trial.get_absolute_url()), client.get(f"/api/v1/trials/{trial.pk}/")
    assert len(page.content) < 3_000_000
    assert len(answer.content) < 1_200_000
    [bill] = [record["versions"] for record in answer.json()["records"] if record["table"] == "bills"]
    assert [each["omitted"] for each in bill[-3:]] == [False, True, False]
    assert len(bill[-1]["record"]["line_items"]) >= 500

    # As for a trial that was stored before there was a limit.
    monkeypatch.setattr(environment, "MAX_WORK_BYTES", 1024**2)
    assert client.get(f"/api/v1/trials/{trial.pk}/").json()["replayed"] is False


def test_a_page_cuts_results_short_once_it_has_shown_enough(client, store, monkeypatch):
    address = store(run_of([BILLS] * 5)).trials.get().get_absolute_url()
    assert "Cut short" not in client.get(address).text
    monkeypatch.setattr("harness.report.dialogue.MAX_SHOWN_OUTPUT", 100)
    assert client.get(address).text.count("Cut short") == 5


def test_the_json_grows_with_the_trials_file_where_each_result_repeats_a_growing_record(client, store):
    airline = registry.get("airline", "2025")
    booking = airline.database["reservations"]["Z7GOZK"]
    card = next(key for key in airline.database["users"][booking["user_id"]]["payment_methods"] if "credit" in key)

    def beyond_the_messages(writes):
        given = {"reservation_id": "Z7GOZK", "payment_id": card}
        bags = [given | {"total_baggages": count, "nonfree_baggages": count} for count in range(5, 5 + writes)]
        calls = [("assistant", "update_reservation_baggages", arguments) for arguments in bags]
        sent = scripted.simulation(airline, airline.tasks["0"], calls, reward=0.0)
        trial = store(scripted.results(airline, [sent])).trials.get()
        answer = client.get(f"/api/v1/trials/{trial.pk}/").json()
        assert [each["content"] for each in answer.pop("messages")] == [each["content"] for each in sent["messages"]]
        return len(json.dumps(answer))

    assert beyond_the_messages(240) < 2 * beyond_the_messages(120)
