import copy
import json
import re

import pytest
from django.test import Client

from harness.audit.findings import AUDIT_VERSION
from harness.results import formats
from leaderboard.models import Run, Trace
from leaderboard.queries.runs.transcripts import exported
from leaderboard.services.runs import publishing, signs
from leaderboard.services.runs.reverifying import reverify
from leaderboard.services.runs.storing import audit_run, create_run
from leaderboard.services.runs.upgrading import audit_outdated_runs
from tests import scripted
from tests.harness import forging
from tests.harness.forging import passed, real, reworded, spaced, tidied
from tests.site.boards import rows
from tests.site.rerunning import rerun
from tests.site.sending import Person, as_file

pytestmark = pytest.mark.django_db


def forged():
    content = scripted.whole_run()
    for simulation in content["simulations"]:
        simulation["messages"][1]["content"] = "Hi"
    return content


def signs_of(run):
    return set(run.findings.filter(code="implausible_play").values_list("sign", flat=True))


def sent(person, content, *, public=False):
    [run] = person.submit(as_file(content)).runs
    if public:
        publishing.publish(run)
    return run


def test_a_doubtful_run_is_ranked_only_while_staff_give_a_public_reason(store):
    run, staff = store(forged()), Person("staff", is_staff=True, is_superuser=True)
    assert (run.status, rows("boards/ranking")) == ("doubtful", [])
    assert [each["id"] for each in rows("runs", status="doubtful")] == [run.pk]
    assert "doubtful runs" in Client().get("/?domain=airline&edition=2025&split=test").text
    assert "Clear this run" in staff.page(run)
    assert "Clear this run" not in Client().get(run.get_absolute_url()).text

    def clear(reason):
        fields = {"model_name": run.model_name, "model": run.model_id, "simulator": run.simulator, "clearance": reason}
        assert staff.browser.post(f"/admin/leaderboard/run/{run.pk}/change/", fields).status_code == 302

    clear("We watched <it> being played.")
    reverify(run)
    assert [(each["rank"], each["status"]) for each in rows("boards/ranking")] == [(1, "doubtful")]
    assert "We watched &lt;it&gt; being played." in Client().get(run.get_absolute_url()).text
    assert Client().get(f"/api/v1/runs/{run.pk}/").json()["clearance"] == "We watched <it> being played."
    clear("")
    assert rows("boards/ranking") == []


def test_a_doubtful_run_is_ranked_while_a_rerun_reproduces_it_and_not_once_one_fails_it(store, admin_client):
    content = scripted.whole_run(split="base", trials=2)
    for simulation in content["simulations"]:
        simulation["messages"][1]["content"] = "Hi"
    run = store(content)
    outcome = rerun(run, trials=4)
    reverify(run)
    assert [(each["rank"], each["status"]) for each in rows("boards/ranking")] == [(1, "doubtful")]
    assert Client().get(f"/api/v1/runs/{run.pk}/").json()["rerun"] == "reproduced"
    admin_client.post(f"/admin/leaderboard/rerun/{outcome.rerun.pk}/delete/", {"post": "yes"})
    assert rows("boards/ranking") == []
    run.refresh_from_db()
    signs.clear(run, "Seen.")
    assert [each["rank"] for each in rows("boards/ranking")] == [1]
    rerun(run, 0.2, trials=4)
    assert not [each for each in rows("boards/ranking") if each["rank"]]


def test_a_clearance_lapses_when_a_new_kind_of_sign_is_found(store):
    run = store(forged())
    signs.clear(run, "Seen.")
    run.findings.filter(sign="unseen_id").delete()
    reverify(run)
    assert not Run.objects.get().ranks


def test_the_reviewer_sees_each_kind_of_sign_before_approving():
    submission = Person("sender").submit(as_file(forged()))
    page = Person("staff", is_staff=True, is_superuser=True).page(submission)
    assert all(each in page for each in ("doubtful", "had not been shown", "in all.", "#turn-2"))


@pytest.mark.parametrize(
    ("origin", "agent", "status"),
    [("harness", "llm_agent", "verified"), ("harness", "mine:agent", "doubtful"), ("import", "llm_agent", "doubtful")],
)
def test_only_a_run_whose_both_sides_the_site_called_is_exempt(tmp_path, origin, agent, status):
    content = forged()
    content["info"]["agent_info"]["implementation"] = agent
    [results] = formats.read(scripted.write(tmp_path / "run.json", content))
    run, _ = create_run(Run(origin=origin), audit_run(results))
    assert (run.status, reverify(run)) == (status, [])


def test_a_sign_in_a_field_that_is_not_kept_survives_reverify(store, shared):
    content = real(shared, "airline-gpt-4o")
    for simulation in filter(passed, content["simulations"]):
        forging.spoken(simulation, "user")[0]["raw_data"]["message"]["content"] = "Something else."
    run = store(content)
    assert (signs_of(run), reverify(run)) == ({"edited_reply"}, [])


def test_older_runs_are_audited_again_and_keep_their_addresses_and_labels(store):
    run = store(forged())
    trials = list(run.trials.values_list("pk", flat=True))
    run.findings.all().delete()
    Trace.objects.all().delete()
    Run.objects.update(status="verified", audit_version=0, model_name="Renamed")
    audit_outdated_runs()
    run.refresh_from_db()
    assert (run.status, run.audit_version, run.model_name, run.is_public) == (
        "doubtful",
        AUDIT_VERSION,
        "Renamed",
        True,
    )
    assert list(run.trials.values_list("pk", flat=True)) == trials


@pytest.mark.parametrize("edit", [spaced, lambda each: tidied(each, 1), lambda each: reworded(tidied(each, 1), "So,")])
def test_passes_spliced_from_a_published_run_are_doubtful_even_once_it_is_deleted(store, shared, edit):
    source = store(real(shared, "airline-gpt-4o"))
    content = forging.passes_spliced(real(shared, "airline-qwen2.5-7b"), real(shared, "airline-gpt-4o"), edit)
    run = sent(Person("thief"), content, public=True)
    assert run.status == "doubtful"
    assert all(f"in run {source.pk}" in each.message for each in run.findings.filter(code="implausible_play"))
    assert (source.status, reverify(source)) == ("verified", [])
    source.delete()
    assert reverify(run) == []


def test_a_few_passes_under_new_ids_are_doubtful_where_they_are_out_of_place(store, shared):
    original = real(shared, "airline-claude-opus-4-6")
    store(original)
    content = forging.passes_spliced(real(shared, "airline-gpt-4.1-test-split"), original, lambda each: tidied(each, 1))
    assert signs_of(store(content)) == {"spliced_trial"}


def test_a_later_file_casts_no_doubt_on_a_witnessed_run_whatever_its_call_ids(store, shared):
    original = real(shared, "airline-claude-sonnet-4-5")
    witnessed = store(forging.passes_spliced(real(shared, "airline-gpt-4o"), original, spaced), origin="hosted")
    later = sent(Person("rival"), original, public=True)
    assert (signs_of(later), signs_of(witnessed), reverify(witnessed)) == ({"spliced_trial"}, set(), [])


def test_two_accounts_can_have_one_agent_witnessed(store):
    content = scripted.whole_run(fails=lambda index, trial: index < 5)
    for name in "first", "second":
        content["info"]["agent_info"]["llm"] = f"The {name} agent"
        assert signs_of(store(copy.deepcopy(content), origin="hosted", owner=Person(name).user)) == set()


def test_a_private_source_is_not_named_until_it_is_public(shared):
    source = sent(Person("first"), real(shared, "airline-gpt-4o"))
    content = forging.passes_spliced(real(shared, "airline-qwen2.5-7b"), real(shared, "airline-gpt-4o"), spaced)
    for simulation in content["simulations"]:
        for message in simulation["messages"]:
            message["raw_data"] = None
    run = sent(Person("thief"), content)
    assert run.status == "verified"
    publishing.publish(source)
    publishing.publish(run)
    assert (run.status, signs_of(run)) == ("doubtful", {"spliced_trial"})


def in_the_same_style(simulation):
    return json.loads(re.sub(r"toolu_(\w{24})", r"call_\1", json.dumps(spaced(simulation))))


@pytest.mark.parametrize("edit", [spaced, in_the_same_style])
def test_a_copier_that_came_first_gets_the_sign_once_the_original_is_public(store, shared, edit):
    original = real(shared, "airline-claude-sonnet-4-5")
    copier = store(forging.passes_spliced(real(shared, "airline-gpt-4o"), original, edit))
    run = sent(Person("owner"), original)
    assert list(Run.objects.values_list("status", flat=True)) == ["verified"] * 2
    publishing.publish(run)
    assert (signs_of(copier), run.status, reverify(run)) == ({"spliced_trial"}, "verified", [])


def test_an_upgrade_finds_a_copier_that_came_first(store, shared):
    original = real(shared, "airline-claude-sonnet-4-5")
    copier, source = store(forging.passes_spliced(real(shared, "airline-gpt-4o"), original, spaced)), store(original)
    copier.findings.all().delete()
    Trace.objects.all().delete()
    Run.objects.update(status="verified", audit_version=0)
    audit_outdated_runs()
    assert (signs_of(copier), signs_of(source)) == ({"spliced_trial"}, set())


def test_a_copier_does_not_pass_for_the_original_by_restyling_its_call_ids(store, shared):
    original = real(shared, "airline-claude-sonnet-4-5")
    source = store(original)
    content = forging.passes_spliced(real(shared, "airline-gpt-4o"), original, in_the_same_style)
    assert (signs_of(sent(Person("thief"), content, public=True)), signs_of(source)) == ({"spliced_trial"}, set())


def test_a_run_that_is_extended_or_exported_and_sent_again_is_not_accused(shared):
    owner, whole = Person("owner"), real(shared, "v1-airline-grok-4-fast-2-trials")
    sent(owner, [each for each in whole if each["trial"] == 0], public=True)
    extended = sent(owner, whole, public=True)
    again = sent(Person("reader"), b"".join(exported(extended).pieces))
    assert [(run.status, run.findings.count()) for run in (extended, again)] == [("verified", 0)] * 2


def test_passes_spliced_from_a_run_of_the_same_sender_are_doubtful(store, shared):
    original = real(shared, "airline-claude-sonnet-4-5")
    store(original)
    assert signs_of(store(forging.passes_spliced(real(shared, "airline-gpt-4o"), original, spaced))) == {
        "spliced_trial"
    }


def test_a_run_that_is_sent_again_with_its_ids_scrubbed_is_not_accused(store, shared):
    content = real(shared, "airline-gpt-4.1-test-split")
    content["info"]["user_info"]["llm_args"] = {}
    store(content)
    content["simulations"] = [tidied(each, 1) for each in content["simulations"]]
    assert store(content).findings.count() == 0


def fitted(content):
    """Every trial tidied alike, so that no id or timestamp is out of place."""
    return content | {"simulations": [tidied(each, 1) for each in content["simulations"]]}


@pytest.mark.parametrize("order", [list, reversed])
def test_tidied_copies_are_told_by_their_wording_whichever_run_came_first(store, shared, order):
    original = real(shared, "airline-claude-sonnet-4-5")
    copied = fitted(forging.passes_spliced(real(shared, "airline-gpt-4o"), original, spaced))
    source, copier = order([store(each) for each in order([original, copied])])
    assert (signs_of(copier), source.findings.count()) == ({"spliced_trial"}, 0)
    assert "worded like the rest of that run" in copier.findings.first().message


@pytest.mark.parametrize("edit", [copy.deepcopy, fitted])
def test_a_published_run_that_is_sent_under_another_models_name_is_doubtful(store, shared, edit):
    original = real(shared, "airline-gpt-4o")
    copied = edit(copy.deepcopy(original))
    copied["info"]["agent_info"]["llm"] = scripted.MODEL
    source, copier = store(original), sent(Person("thief"), copied, public=True)
    assert (copier.status, Run.objects.get(pk=source.pk).status, source.findings.count()) == ("doubtful", "verified", 0)
    assert "reached this site first in that run" in copier.findings.first().message


@pytest.mark.parametrize("proof", [{"origin": "harness"}, {"created": "2024-12-01T00:00Z"}])
def test_a_copy_of_what_the_site_played_or_had_before_the_copys_date_is_doubtful(store, shared, proof):
    content = real(shared, "airline-gpt-4o")
    store(copy.deepcopy(content))
    Run.objects.update(**proof)
    content["info"]["agent_info"]["llm"] = scripted.MODEL
    assert signs_of(sent(Person("thief"), fitted(content))) >= {"spliced_words"}
    assert not Run.objects.filter(findings__message__contains="reached this site first").exists()
