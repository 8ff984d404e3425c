import pytest
from django.contrib.auth.models import User

from harness.results.formats.stored import pack
from leaderboard.models import TaskSet
from tests import viewing


def test_a_run_lists_its_trials(client, store):
    run = store(viewing.booking_run())
    rows = client.get(f"/api/v1/runs/{run.pk}/trials/").json()["results"]
    assert [(row["task_id"], row["trial"], row["reward"], row["claimed_reward"], row["flags"]) for row in rows] == [
        (viewing.BOOKING_TASK, 0, 1, 1, []),
        (viewing.BOOKING_TASK, 1, 0, 0, []),
        (viewing.BOOKING_TASK, 2, 0, 0, []),
    ]
    assert [row["page"] for row in rows] == [f"/trials/{row['id']}/" for row in rows]
    failed = client.get(f"/api/v1/runs/{run.pk}/trials/?passed=false&error=any").json()["results"]
    assert [row["trial"] for row in failed] == [1]


def test_a_trial_has_its_messages_changes_and_wrong_field(client, store):
    content = viewing.booking_run()
    trial = client.get(f"/api/v1/trials/{store(content).trials.get(number=1).pk}/").json()
    given = content["simulations"][1]["messages"]
    assert [(each["role"], each["content"]) for each in trial["messages"]] == [(m["role"], m["content"]) for m in given]
    assert trial["messages"][6]["tool_calls"] == given[6]["tool_calls"]
    assert {change["turn"] for change in trial["changes"]} == {6}
    booked = next(change for change in trial["changes"] if change["path"] == "reservations.HATHAT")
    bags = booked["after"]["total_baggages"]
    assert booked["before"] is None
    [wrong] = trial["differences"]
    assert wrong == {
        "path": "reservations.HATHAT.total_baggages",
        "expected": bags - 1,
        "actual": bags,
        "kind": "changed",
        "turn": 6,
        "action": 0,
    }
    assert (trial["cause"], trial["differences_count"], trial["dual_control"]) == ("wrong_argument", True, None)
    assert [(each["status"], each["turn"]) for each in trial["actions"]] == [("different", 6)]
    assert trial["policy"] == content["info"]["environment_info"]["policy"]


def test_a_field_that_nobody_wrote_leads_to_the_missing_action(client, store):
    trial = client.get(f"/api/v1/trials/{store(viewing.booking_run()).trials.get(number=2).pk}/").json()
    assert trial["changes"] == []
    assert {(each["turn"], each["action"]) for each in trial["differences"]} == {(None, 0)}


def test_faults_are_fixed_and_broken_again(client, store):
    trial = client.get(f"/api/v1/trials/{store(viewing.phone_run()).trials.get(number=1).pk}/").json()
    states = {each["name"]: [(state["turn"], state["state"]) for state in each["states"]] for each in trial["faults"]}
    assert states == {
        "airplane_mode_on": [(None, "present"), (2, "fixed"), (8, "broken")],
        "user_abroad_roaming_enabled_off": [(None, "present"), (6, "fixed")],
    }
    sides = {side: [(each["turn"], each["actor"]) for each in seen] for side, seen in trial["dual_control"].items()}
    assert sides == {
        "phone": [(None, None), (2, "user"), (6, "user"), (8, "user")],
        "carrier": [(None, None), (4, "agent")],
    }
    assert trial["differences"]
    assert not trial["differences_count"]


def addresses(run):
    one, other = (trial.pk for trial in run.trials.all()[:2])
    pages = [f"/trials/{one}/", f"/trials/{one}/compare/{other}/", f"/search/?run={run.pk}"]
    return [*pages, *(f"/api/v1{page}" for page in pages), f"/api/v1/runs/{run.pk}/trials/"]


def test_a_private_run_is_its_owners_alone(client, store):
    owner = User.objects.create_user("owner")
    run = store(viewing.booking_run(), public=False, owner=owner)
    shown = store(viewing.booking_run(model="scripted-public")).trials.first().pk
    hidden = run.trials.first().pk
    mixed = [f"/trials/{shown}/compare/{hidden}/", f"/search/?task={run.trials.first().task_id}&against={hidden}"]
    client.force_login(User.objects.create_user("stranger"))
    assert {client.get(address).status_code for address in addresses(run) + mixed} == {404}
    client.force_login(owner)
    assert {client.get(address).status_code for address in addresses(run) + mixed} == {200}


def test_a_private_task_set_hides_its_trials(client, store):
    run = store(viewing.booking_run())
    run.task_set = TaskSet.objects.create(slug="own", domain="airline", edition="2025", packed_tasks=pack([]))
    run.save()
    assert {client.get(address).status_code for address in addresses(run)} == {404}


@pytest.mark.parametrize("address", ["trials/{}/", "runs/{}/trials/", "trials/{0}/compare/{0}/"])
def test_a_huge_id_is_not_found(client, db, address):
    assert client.get("/api/v1/" + address.format(10**30)).status_code == 404


def test_the_schema_describes_what_is_sent(client, store):
    trial = store(viewing.phone_run()).trials.first()
    schema = client.get("/api/v1/schema/?format=json").json()
    described = schema["components"]["schemas"]["TrialDetail"]["properties"]
    assert described.keys() == client.get(f"/api/v1/trials/{trial.pk}/").json().keys()
    assert {"q", "tool", "run"} <= {each["name"] for each in schema["paths"]["/api/v1/search/"]["get"]["parameters"]}
