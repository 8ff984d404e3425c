import pytest

from domains import prompts, registry
from domains.personas import families_of, under
from domains.telecom import MANUAL, compose
from harness.audit.task_sets import facets_of
from harness.scoring.pass_k import Tally
from harness.scoring.statistics import compare, estimate
from leaderboard.models import Persona
from tests.site.boards import rows
from tests.site.task_sets import make, played, refusal

AIRLINE = registry.get("airline", "2025")
CURT = "You are in a hurry, and answer in {three} words."
ON_AIRLINE = {"world": "airline/2025", "split": "test", "is_private": False}


@pytest.fixture
def curt(admin_client):
    admin_client.post("/admin/leaderboard/persona/add/", {"name": "In a hurry", "text": CURT})
    return Persona.objects.get()


def test_airline_under_personas_fills_every_per_persona_view(admin_client, client, store, curt):
    action = {"action": "make_task_set", "_selected_action": curt.pk}
    form = admin_client.post("/admin/leaderboard/persona/", action, follow=True).context["adminform"].form
    assert (form["personas"].value(), form["is_private"].value()) == (["In a hurry"], False)
    task_set = make(admin_client, "personas", personas=["None", "In a hurry"], **ON_AIRLINE)
    plain, hurried, *_ = task_set.for_audit().tasks
    assert (plain.user_scenario.persona, hurried.user_scenario.persona) == (None, CURT)
    assert CURT in prompts.user_prompt(AIRLINE, hurried)
    assert all(task.user_scenario.persona is None for task in AIRLINE.tasks.values())

    run = store(played(task_set, lambda index, _: index % 2 and index < 10), task_set=task_set)
    assert (run.status, run.split, run.ranks) == ("verified", "own", True)
    groups = rows(f"runs/{run.pk}/breakdown", by="persona")
    assert [(each["group"], each["tasks"], each["pass_k"]["1"]) for each in groups] == [
        ("In a hurry", 20, 0.75),
        ("None", 20, 1),
    ]
    for page in run.get_absolute_url(), "/breakdown/?domain=airline&split=own":
        assert f"/search/?run={run.pk}&amp;persona=In+a+hurry" in client.get(page).text
    assert len(rows("search", run=run.pk, persona="In a hurry", passed="false")) == 5
    assert CURT in client.get(run.trials.get(task_key=hurried.id).get_absolute_url()).text
    curt.delete()
    assert task_set.for_audit().tasks[1] == hurried


def test_a_telecom_task_keeps_its_faults_under_another_persona():
    for task in MANUAL.tasks[MANUAL.splits["base"][5]], *compose.generate(1, 1):
        variant = under(task, "In a hurry", CURT)
        assert facets_of(MANUAL, variant) == MANUAL.facets(task)._replace(persona="In a hurry")
        assert MANUAL.faults(variant) == MANUAL.faults(task) != []
        assert families_of([task.id, "other", variant.id]) == (0, 1, 0)
    assert families_of(MANUAL.tasks) == ()


def test_copies_of_a_task_under_personas_add_no_certainty(admin_client, store):
    task_set = make(admin_client, "personas", personas=["None", "Easy", "Hard"], **ON_AIRLINE)
    weak = store(played(task_set, lambda index, _: index < 12, model="weak"), task_set=task_set)
    strong = store(played(task_set, model="strong"), task_set=task_set)
    once = [Tally(0, 1)] * 4 + [Tally(1, 1)] * 16
    assert weak.scores.estimates[1] == pytest.approx(estimate(once))
    paired = admin_client.get(f"/api/v1/compare/?a={strong.pk}&b={weak.pk}").json()
    assert (paired["won"], paired["tasks"], paired["p_value"]) == (12, 60, pytest.approx(2 / 2**4))
    expected = compare((Tally(1, 1), tally) for tally in once)
    assert [paired["difference"], *paired["interval"]] == pytest.approx([0.2, *expected.interval])
    assert "intervals count those as one" in admin_client.get(task_set.board_page).text


def test_families_of_unequal_size_leave_the_score_as_it_is():
    tallies, families = [Tally(1, 1), Tally(1, 1), Tally(1, 1), Tally(0, 1)], [0, 0, 0, 1]
    assert estimate(tallies, 1, families).value == 0.75
    assert compare([(tally, Tally(0, 1)) for tally in tallies], 1, families).difference == 0.75


def test_what_cannot_be_a_persona_set_is_refused(admin_client):
    assert "has no split small" in refusal(admin_client, "personas", personas="Hard", **ON_AIRLINE | {"split": "small"})
    page = admin_client.post("/admin/leaderboard/persona/add/", {"name": "a]b", "text": CURT})
    assert "Use letters" in page.text
