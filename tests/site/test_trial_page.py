import re
import tomllib
from html import unescape
from pathlib import Path

import pytest
from django.utils.html import strip_tags

from domains import registry
from leaderboard.models import Run
from tests import scripted, viewing


def html_of(client, run, number=0):
    response = client.get(run.trials.get(number=number).get_absolute_url())
    assert response.status_code == 200
    return response.text


def words(html):
    return " ".join(unescape(strip_tags(html)).split())


def verdict(html):
    return words(re.search(r'<section class="verdict.*?</section>', html, re.S)[0])


def turn(html, number):
    return words(re.search(rf'<li id="turn-{number}".*?(?=<li id="turn-|<p class="ending")', html, re.S)[0])


def test_the_verdict_names_the_field_and_the_turn(client, store):
    html = html_of(client, store(viewing.booking_run()), 1)
    assert "✗ Failed Wrong argument." in verdict(html)
    assert re.search(r"reservations HATHAT total_baggages \d \d Turn 6: book_reservation", verdict(html))
    for part in ("One bag seems wise.", "the user never received it", "4321 in", "$0.012", "✗ Cause"):
        assert part in turn(html, 6)
    assert "Error: Reservation NOSUCH not found" in turn(html, 4)


def test_a_write_that_never_came_links_to_its_action(client, store):
    html = html_of(client, store(viewing.booking_run()), 2)
    assert '<a href="#action-0">Never called</a>: book_reservation' in html
    assert 'id="action-0"' in html


def test_the_verdict_is_fair_to_an_agent_that_left_out_a_call_against_the_policy(client, store):
    domain = registry.get("airline", "2025")
    task = domain.tasks["9"]
    calls = [call for call in scripted.actions_of(task) if call[1] != "cancel_reservation"]
    refused = ("assistant", "cancel_reservation", {"reservation_id": "NOSUCH"})
    played = scripted.simulation(domain, task, [*calls, refused], reward=0.0)
    said = verdict(html_of(client, store(scripted.results(domain, [played]))))
    assert "A call left out: cancel_reservation" in said
    assert "Never called" not in said
    assert "put down to the task, and not to the agent Expected action 1, cancel_reservation, breaks" in said


def test_differences_that_do_not_count_say_so(client, store):
    said = verdict(html_of(client, store(viewing.phone_run())))
    assert "✓ Passed" in said
    assert "from the expected state that do not count" in said


def test_a_finding_stands_at_its_turn(client, store):
    content = viewing.booking_run()
    result = content["simulations"][0]["messages"][3]
    result["content"] = result["content"].replace("gold", "lead").replace("example.com", "example.net")
    html = html_of(client, store(content))
    assert "Audit: output differs" in turn(html, 2)
    assert "What the replay answers" in turn(html, 2)
    assert "Audit: output differs" in verdict(html)


def test_a_flag_is_explained_at_its_turn(client, store):
    domain = registry.get("airline", "2025")
    task = domain.tasks[viewing.BOOKING_TASK]
    early = scripted.simulation(domain, task, [], reward=0.0, says="Shall I book it?", last="Yes. ###STOP###")
    assert "Early stop The user ended the trial" in turn(html_of(client, store(scripted.results(domain, [early]))), 3)


def test_uploaded_text_stays_text(client, store):
    content = viewing.booking_run(model=viewing.HOSTILE)
    trial = content["simulations"][1]
    trial["messages"][2]["tool_calls"][0] |= {"name": viewing.HOSTILE, "arguments": {viewing.HOSTILE: viewing.HOSTILE}}
    trial["messages"][3] |= {"content": viewing.HOSTILE, "error": True}
    trial["messages"][6]["tool_calls"][0]["arguments"]["origin"] = viewing.HOSTILE
    trial["messages"][6]["raw_data"] = {"reasoning_content": viewing.HOSTILE}
    content["tasks"][0]["user_scenario"]["persona"] = content["info"]["environment_info"]["policy"] = viewing.HOSTILE
    run = store(content)
    one, other = (each.pk for each in run.trials.all()[1:])
    for address in (f"/trials/{one}/", f"/trials/{one}/compare/{other}/", f"/search/?run={run.pk}&q=<script>"):
        html = client.get(address).text
        assert "&lt;script&gt;" in html
        assert not re.search(r'<script>|<img|href="javascript', html)


def test_a_long_dialogue_is_whole(client, store):
    content = viewing.phone_run()
    domain = registry.get("telecom", "2025")
    toggles = [("user", "toggle_airplane_mode", {})] * 251
    content["simulations"] = [scripted.simulation(domain, domain.tasks[viewing.PHONE_TASK], toggles, reward=0.0)]
    html = html_of(client, store(content))
    assert {int(number) for number in re.findall(r'id="turn-(\d+)"', html)} == set(range(506))
    assert "fixed by the user, turn 502" in verdict(html)


def test_an_unchecked_run_says_that_there_is_no_replay(client, store):
    content = viewing.booking_run()
    content["info"]["environment_info"] = {"domain_name": "bank", "policy": "Be *kind*."}
    html = html_of(client, store(content), 1)
    assert "There is no replay" in verdict(html)
    assert "claims a reward of 0" in verdict(html)
    assert "<strong>Booked</strong>" in html
    assert "Be <em>kind</em>." in html


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"messages": "none"}, "The trial cannot be replayed"),
        ({"messages": [], "termination_reason": "infrastructure_error", "info": {"error": "No quota"}}, "No quota"),
        ({"termination_reason": "max_steps"}, "It scores 0 whatever these say."),
        ({"messages": [{"role": "tool", "id": "x", "content": "stray"}]}, "This tool result answers no call."),
    ],
)
def test_a_broken_trial_opens(client, store, change, said):
    content = viewing.booking_run()
    content["simulations"][1] |= change
    trial = store(content).trials.get(position=1)
    assert said in verdict(client.get(trial.get_absolute_url()).text)
    assert client.get(f"/api/v1/trials/{trial.pk}/").json()["reward"] == 0


def test_a_phone_with_malformed_settings_is_drawn(client, store):
    domain = registry.get("telecom", "2025")
    calls = [("user", "set_apn_settings", {"apn_settings": "x"}), ("user", "set_network_mode_preference", {"mode": []})]
    trial = scripted.simulation(domain, domain.tasks[viewing.PHONE_TASK], calls, reward=0.0)
    assert '<dt>APN</dt><dd class="">Malformed</dd>' in html_of(client, store(scripted.results(domain, [trial])))


def test_a_plug_in_domain_is_replayed(client, store, tmp_path, monkeypatch):
    example = Path(__file__).parents[2] / "examples" / "hotel"
    points = tomllib.loads((example / "pyproject.toml").read_text())["project"]["entry-points"][registry.GROUP]
    (installed := tmp_path / "hotel-1.dist-info").mkdir()
    (installed / "entry_points.txt").write_text(f"[{registry.GROUP}]\nhotel = {points['hotel']}")
    monkeypatch.syspath_prepend(example)
    monkeypatch.syspath_prepend(tmp_path)
    hotel = registry.get("hotel")
    task = next(task for task in hotel.tasks.values() if hotel.facets(task).subtasks)
    trials = [scripted.simulation(hotel, task), scripted.simulation(hotel, task, [], trial=1, reward=0.0)]
    run = store(scripted.results(hotel, trials))
    assert "<ins>" in html_of(client, run, 0)
    assert "Missing write." in verdict(html_of(client, run, 1))


def test_a_trial_of_an_incomplete_run_leads_to_its_neighbours(client, store, django_assert_max_num_queries):
    run = store(viewing.booking_run())
    Run.objects.update(status=Run.Status.INCOMPLETE)
    passed, failed, last = run.trials.all()
    with django_assert_max_num_queries(6):
        html = client.get(failed.get_absolute_url()).text
    assert f'href="/trials/{last.pk}/" data-key="n"' in html
    assert "Previous failure" not in html
    assert f"/trials/{failed.pk}/compare/{passed.pk}/" in html


@pytest.mark.parametrize(
    "name",
    [
        "v1-airline-react-grok-4-fast.json.gz",
        "telecom-solo-gpt-4.1-4-trials.json.gz",
        "odd/voice-single-simulation.json.gz",
    ],
)
def test_real_trials_show_every_turn(client, store, shared, name):
    for trial in store(shared / "results" / name).trials.all()[:15]:
        html = client.get(trial.get_absolute_url()).text
        assert sorted(int(number) for number in re.findall(r'id="turn-(\d+)"', html)) == list(range(trial.turns))
        assert " ".join(trial.explanation.split()) in verdict(html)
        assert set(re.findall(r'href="#([^"]+)"', html)) <= set(re.findall(r' id="([^"]+)"', html))


def test_a_fix_made_on_the_wrong_line_names_the_argument_and_its_turn(client, store):
    domain = registry.get("telecom", "2025")
    task = domain.tasks["[mobile_data_issue]data_mode_off|data_usage_exceeded[PERSONA:None]"]
    calls = scripted.actions_of(task)
    calls[1][2]["line_id"] = "L1001"
    run = store(scripted.results(domain, [scripted.simulation(domain, task, calls, reward=0.0)]))
    said = "Other arguments: refuel_data with line_id L1001 in place of L1002, by the agent at turn 4"
    assert said in words(html_of(client, run))
