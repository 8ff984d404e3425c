import re

from tests import viewing


def test_trials_of_two_runs_are_aligned_on_their_calls(client, store):
    passed = store(viewing.booking_run(model="scripted-a")).trials.get(number=0)
    failed = store(viewing.booking_run(model="scripted-b")).trials.get(number=1)
    pair = client.get(f"/api/v1/trials/{passed.pk}/compare/{failed.pk}/").json()
    rows = [(row["status"], row["left"] and row["left"]["turn"], row["right"]["turn"]) for row in pair["calls"]]
    assert rows == [("same", 2, 2), ("alone", None, 4), ("arguments", 4, 6)]
    assert (pair["divergence"], pair["write_divergence"], pair["tasks_differ"]) == (1, 2, False)
    assert [change["path"] for change in pair["calls"][2]["differences"]] == ["total_baggages"]
    [end] = pair["end_differences"]
    assert (end["path"], end["right"] - end["left"]) == ("reservations.HATHAT.total_baggages", 1)
    assert (end["left_as_expected"], end["right_as_expected"]) == (True, False)


def test_the_page_holds_both_dialogues_whole_and_in_order(client, store):
    _, one, other = store(viewing.booking_run()).trials.all()
    html = client.get(f"/trials/{one.pk}/compare/{other.pk}/").text
    turns = [[int(each) for each in re.findall(rf"/trials/{trial.pk}/#turn-(\d+)", html)] for trial in (one, other)]
    assert turns == [[0, 1, 2, 4, 6, 6, 8, 9], [0, 1, 2, 4, 5]]


def test_a_trial_does_not_part_from_itself(client, store):
    trial = store(viewing.phone_run()).trials.first().pk
    html = client.get(f"/trials/{trial}/compare/{trial}/").text
    assert "Their calls are the same." in html
    assert "They leave the same state." in html


def test_trials_of_different_tasks_are_refused(client, store):
    one, other = (store(content).trials.first().pk for content in (viewing.booking_run(), viewing.phone_run()))
    for prefix in ("", "/api/v1"):
        response = client.get(f"{prefix}/trials/{one}/compare/{other}/")
        assert response.status_code == 400
        assert "different tasks" in response.text
